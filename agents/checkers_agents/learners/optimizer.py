"""AdamW and Muon, with a schedule, clipping, and gradients averaged over ranks."""

from collections.abc import Sequence

import torch
from torch import Tensor, distributed, nn

from checkers_agents.learners.configs import OptimizerConfig
from checkers_agents.learners.muon import Muon, gradient
from checkers_agents.networks.tensor_files import shape_mismatch
from checkers_agents.networks.tracing import weights_behind
from checkers_agents.runtime.hardware import Hardware


class Optimizer:
    """`hidden` are the weights that Muon takes, if it is on."""

    def __init__(
        self,
        network: nn.Module,
        hidden: Sequence[Tensor],
        config: OptimizerConfig,
        hardware: Hardware,
    ) -> None:
        self._config, self._hardware = config, hardware
        self.parameters = list(network.parameters())
        self.reached: set[Tensor] = set()  # by the first loss since this was last cleared
        # A tensor, so that a CUDA graph of `step` follows the schedule.
        self._rate = torch.tensor(config.learning_rate, device=hardware.network_device)
        by_muon = dict.fromkeys(hidden if config.muon else ())
        self._muons = [
            Muon([w for w in by_muon if w.shape == shape], self._rate, config.weight_decay)
            for shape in dict.fromkeys(weight.shape for weight in by_muon)
        ]
        self._adam_parameters = [weight for weight in self.parameters if weight not in by_muon]
        self._adam = torch.optim.AdamW(
            self._adam_parameters,
            self._rate,
            betas=(0.9, 0.99),
            weight_decay=config.weight_decay,
            fused=True,
        )

    def include(self, module: nn.Module) -> None:
        """Train a further module too, by AdamW. Call this while the learner is being made."""
        weights = list(module.parameters())
        self.parameters += weights
        self._adam_parameters += weights
        self._adam.add_param_group({"params": weights})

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
        self.reached = self.reached or weights_behind(loss)
        for weight in self.parameters:
            weight.grad = None
        loss.backward()
        if in_process_group():
            _average([weight for weight in self.parameters if weight.requires_grad])
        nn.utils.clip_grad_norm_(self.parameters, self._config.max_gradient_norm)
        if self._rate.is_cuda:  # the fused step is the same either way, but torch checks the flag
            self._adam.param_groups[0]["capturable"] = torch.cuda.is_current_stream_capturing()
        self._adam.step()
        with self._hardware.autocast():
            for muon in self._muons:
                muon.step()

    def state_dict(self) -> dict[str, Tensor]:
        state = {
            f"{index}.{name}": tensor
            for index, moments in self._adam.state_dict()["state"].items()
            for name, tensor in moments.items()
        }
        return state | self._momenta()

    def load_state_dict(self, saved: dict[str, Tensor]) -> None:
        expected = self._momenta()
        for number, weight in enumerate(self._adam_parameters):
            moments = {"step": torch.zeros(()), "exp_avg": weight, "exp_avg_sq": weight}
            if f"{number}.step" in saved:  # a weight has none until its first gradient
                expected |= {f"{number}.{name}": like for name, like in moments.items()}
        if (wrong := shape_mismatch(saved, expected)) is not None:  # the fused step checks no sizes
            raise ValueError(f"the saved optimizer's {wrong!r} does not fit this network")
        for key, tensor in saved.items():
            if key.startswith("muon."):
                expected[key].copy_(tensor)
                continue
            index, name = key.split(".")
            parameter = self._adam_parameters[int(index)]
            # The fused step takes a moment to lie in memory as its weight does.
            like = parameter if name != "step" else tensor
            moment = torch.empty_like(like, device=parameter.device)
            self._adam.state[parameter][name] = moment.copy_(tensor)

    def _momenta(self) -> dict[str, Tensor]:
        return {f"muon.{number}": muon.momenta for number, muon in enumerate(self._muons)}


def in_process_group() -> bool:
    """Some builds of torch have no distributed support, and then no `is_initialized` either."""
    return distributed.is_available() and distributed.is_initialized()


def on_all_ranks(holds: bool, hardware: Hardware) -> bool:
    """Whether something holds on every rank. All of them must ask."""
    if not in_process_group():
        return holds
    flag = torch.tensor(
        int(holds), device=hardware.network_device if hardware.all_on_gpu else "cpu"
    )
    distributed.all_reduce(flag, distributed.ReduceOp.MIN)
    return bool(flag)


def _average(weights: Sequence[Tensor]) -> None:
    """One message for all the gradients, since latency is most of its cost.

    A weight that this rank's loss did not reach counts as zero, since another rank's may have.
    """
    flat = torch.cat([gradient(weight).reshape(-1) for weight in weights])
    distributed.all_reduce(flat)
    flat /= distributed.get_world_size()
    for weight, mean in zip(weights, flat.split([w.numel() for w in weights]), strict=True):
        weight.grad = torch.empty_like(weight).copy_(mean.view(weight.shape))
