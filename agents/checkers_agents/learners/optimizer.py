"""AdamW and Muon, with a schedule, clipping, and gradients averaged over ranks."""

import torch
from pydantic import Field
from torch import Tensor, distributed, nn

from checkers_agents.hardware import Hardware
from checkers_agents.learners.muon import Muon
from checkers_agents.networks.tensor_files import misfit
from checkers_agents.settings import Settings


class OptimizerConfig(Settings):
    learning_rate: float = Field(default=4e-3, gt=0)
    """The peak rate. It rises for `warmup` of the budget, and falls in a line to `final_share`."""
    muon: bool = False
    """Update the matrices of the network's blocks by Muon, and only the rest by AdamW."""
    warmup: float = Field(default=0.02, ge=0, lt=1)
    """The share of the budget over which the rate rises."""
    final_share: float = Field(default=0.02, ge=0, le=1)
    """The rate at the end, as a share of the peak."""
    weight_decay: float = Field(default=0.05, ge=0, le=10)
    """AdamW's decoupled decay."""
    max_gradient_norm: float = Field(default=1.0, gt=0)
    """Longer gradients are scaled down to this length."""


class Optimizer:
    def __init__(self, network: nn.Module, config: OptimizerConfig, hardware: Hardware) -> None:
        self._config, self._parameters = config, list(network.parameters())
        # A tensor, so that a CUDA graph of `step` follows the schedule.
        self._rate = torch.tensor(config.learning_rate, device=hardware.network)
        self._network, self._hardware = network, hardware
        matrices: list[Tensor] = []
        self._adam_parameters: list[Tensor] = []
        for name, weight in network.named_parameters():
            by_muon = config.muon and name.startswith("blocks.") and weight.dim() > 1
            (matrices if by_muon else self._adam_parameters).append(weight)
        self._muon = Muon(matrices, self._rate, config.weight_decay) if matrices else None
        self._adam = torch.optim.AdamW(
            self._adam_parameters,
            self._rate,
            betas=(0.9, 0.99),
            weight_decay=config.weight_decay,
            fused=True,
        )

    def follow_schedule(self, progress: float) -> float:
        """Set the learning rate for this share of the budget, and return it."""
        config = self._config
        rise = min(1.0, 0.1 + progress / config.warmup) if config.warmup else 1.0
        fall = 1 - (1 - config.final_share) * min(progress, 1.0)
        rate = config.learning_rate * rise * fall
        self._rate.fill_(rate)
        return rate

    def step(self, loss: Tensor) -> None:
        """With several ranks, all of them must call this equally often."""
        self._network.zero_grad()
        loss.backward()
        if distributed.is_initialized():
            _average(
                [parameter.grad for parameter in self._parameters if parameter.grad is not None]
            )
        nn.utils.clip_grad_norm_(self._parameters, self._config.max_gradient_norm)
        if self._rate.is_cuda:  # the fused step is the same either way, but torch checks the flag
            self._adam.param_groups[0]["capturable"] = torch.cuda.is_current_stream_capturing()
        self._adam.step()
        if self._muon:
            with self._hardware.autocast():
                self._muon.step()

    def state_dict(self) -> dict[str, Tensor]:
        state = {
            f"{index}.{name}": tensor
            for index, moments in self._adam.state_dict()["state"].items()
            for name, tensor in moments.items()
        }
        return state | ({"muon": self._muon.momenta} if self._muon else {})

    def load_state_dict(self, saved: dict[str, Tensor]) -> None:
        expected = {"muon": self._muon.momenta} if self._muon else {}
        for number, weight in enumerate(self._adam_parameters):
            moments = {"step": torch.zeros(()), "exp_avg": weight, "exp_avg_sq": weight}
            if f"{number}.step" in saved:  # a weight has none until its first gradient
                expected |= {f"{number}.{name}": like for name, like in moments.items()}
        if (wrong := misfit(saved, expected)) is not None:  # the fused step checks no sizes
            raise ValueError(f"the saved optimizer's {wrong!r} does not fit this network")
        for key, tensor in saved.items():
            if self._muon and key == "muon":
                self._muon.momenta.copy_(tensor)
                continue
            index, name = key.split(".")
            parameter = self._adam_parameters[int(index)]
            self._adam.state[parameter][name] = tensor.to(parameter.device)


def _average(gradients: list[Tensor]) -> None:
    """One message for all the gradients, since latency is most of its cost."""
    flat = torch.cat([gradient.reshape(-1) for gradient in gradients])
    distributed.all_reduce(flat)
    flat /= distributed.get_world_size()
    for gradient, mean in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
        gradient.copy_(mean.view_as(gradient))
