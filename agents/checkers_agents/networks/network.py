"""The networks that can be trained and saved: built in, or made by a user's file."""

import copy
import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from checkers_agents.networks.bodies import BODIES, Shape
from checkers_agents.networks.config import NetworkConfig
from checkers_agents.networks.dynamics import Dynamics
from checkers_agents.networks.encoding import Encoding
from checkers_agents.networks.evaluator import (
    device_of,
    first_state,
    forward,
    inference,
    is_recurrent,
)
from checkers_agents.networks.features import BEST_MARK_GAIN
from checkers_agents.networks.model import Output, checked_answer, masked, value_of
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.options import require_known
from checkers_agents.runtime.paths import full_path
from checkers_agents.runtime.user_code import run_file
from checkers_env import Board, Games, Rules, variant_name
from checkers_env.devices.eager import eager

MAX_WEIGHTS = 2**29
_SQUARES_IN_A_BLOCK = {"gated": 3, "mlp": 2, "conv": 18}  # its weights, over the width squared
EXPOSURE_GAIN = 4  # Adam moves each weight equally fast, and this one has further to go
_ROWS_AT_ONCE = 4096


class Network(nn.Module):
    """A model with the rules that it plays and the settings that make it again."""

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__()
        self.rules, self.config = rules, config
        self.transfer = False  # whether it may play other rules on the same board

    @property
    def module(self) -> nn.Module:
        """What holds the weights: a user's own module, or else the network itself."""
        return getattr(self, "user", self)

    def hidden_weights(self) -> list[Tensor] | None:
        """The matrices that Muon trains, or None if a trace of the forward pass must find them."""
        return None

    def inputs(self, observations: Any) -> tuple[Tensor, ...]:
        """The arguments of `forward` for arrays or tensors, in float32 on the network's device.

        They are the observations, and then the exposure marks if the network reads those.
        """
        shape, device = self.rules.observation_shape, device_of(self)
        return (_tensor("observations", observations, shape, self.rules).to(device).float(),)

    def predict(
        self, observations: Any, masks: Any = None, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits and values for arrays or tensors, in eval mode and with no gradients.

        With `masks`, the logits of illegal actions are so low that a softmax gives them nothing.
        A recurrent network needs a `state` for each row.
        """
        shape, device = self.rules.observation_shape, device_of(self)
        observations = _tensor("observations", observations, shape, self.rules)
        with inference(self):
            answers = []
            for part in torch.arange(len(observations)).split(_ROWS_AT_ONCE):
                inputs = self.inputs(observations[part])
                if state is not None and is_recurrent(self):
                    inputs += (state[part],)
                answers.append(checked_answer(self(*inputs), self.rules, len(part))[:2])
        logits, values = map(torch.cat, zip(*answers, strict=True))
        if masks is None:
            return logits, values
        masks = _tensor("masks", masks, (self.rules.num_actions,), self.rules)
        if len(masks) != len(logits):
            raise ValueError(f"there are {len(logits)} observations, and {len(masks)} masks")
        return masked(logits, masks.to(device)), values


def _tensor(name: str, given: Any, row: tuple[int, ...], rules: Rules) -> Tensor:
    tensor = given if isinstance(given, Tensor) else torch.from_numpy(np.array(given))
    if tensor.shape[1:] != row:
        raise ValueError(
            f"{name} in {variant_name(rules)} have the shape (N, {', '.join(map(str, row))}), "
            f"not {tuple(tensor.shape)}"
        )
    return tensor


def _is_being_traced() -> bool:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")  # of make_fx; slow to import
    by_fx = proxies is not None and proxies.get_proxy_mode() is not None
    return by_fx or torch.jit.is_tracing() or torch.compiler.is_compiling()


class PlainNetwork(Network):
    """One of our own. `forward` is plain torch, and `evaluate_packed` is a shortcut for it."""

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__(rules, config)
        self.encoding = Encoding(rules)
        self._observation_shape, self._num_actions = rules.observation_shape, rules.num_actions

    @eager
    def inputs(self, observations: Any) -> tuple[Tensor, ...]:
        """Only the engine knows which hops are exposed, and which positions are possible."""
        if _is_being_traced():
            raise ValueError(
                "a trace or an export cannot hold the engine, which checks positions and finds "
                "their exposure marks: trace the network itself, with the arguments that "
                "network.inputs(observations) returns"
            )
        (observations,) = super().inputs(observations)
        positions = Positions.of_observations(self.rules, observations)
        if not self.config.exposure:
            return (observations,)
        marks = self.features(positions)[:, -self.encoding.slot_count :]
        return observations, positions.by_action(marks)

    def features(self, positions: Positions) -> Tensor:
        return positions.features(self.config.exposure, self.config.exchanges)

    def _checked(self, name: str, given: Tensor, *row: int) -> Tensor:
        """In the type of the weights."""
        if not torch.jit.is_tracing():  # which warns of any test of a shape
            given = _tensor(name, given, row, self.rules)
        return given.to(next(self.parameters()).dtype)


class BuiltInNetwork(PlainNetwork):
    """A residual network. Inside, it reads compact features and has one logit a slot."""

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__(rules, config)
        weights = _SQUARES_IN_A_BLOCK[config.body] * config.blocks * config.width**2
        weights += _SQUARES_IN_A_BLOCK["gated"] * config.dynamics_blocks * config.width**2
        if weights > MAX_WEIGHTS:
            raise ValueError(f"a network has at most {MAX_WEIGHTS:,} weights, not {weights:,}")
        outcomes = 3 if config.wdl else 1
        shape = Shape(
            rules, config.exposure, config.exchanges, config.width, config.blocks, outcomes
        )
        body = BODIES[config.body](shape)
        self.stem = body.stem
        self.blocks = nn.ModuleList(body.blocks)
        self.neck, self.policy, self.value = body.neck, body.policy, body.value
        # One weight for all slots, so that what exposure means is learned once and not for each.
        self.exposure = nn.Parameter(torch.zeros(1)) if config.exposure else None
        self.action_values = _ActionValues(body.policy) if config.action_values else None
        depth = config.dynamics_blocks
        self.dynamics = Dynamics(rules, config.width, depth) if depth else None

    def forward(self, observations: Tensor, exposure: Tensor | None = None) -> tuple[Any, ...]:
        """`exposure` has the shape of the action masks. If it is left out, the engine finds it."""
        observations = self._checked("observations", observations, *self._observation_shape)
        features, slots = self.encoding.features(observations), self.encoding.slots(observations)
        if self.config.exposure:
            exposure = self.inputs(observations)[1] if exposure is None else exposure
            exposure = self._checked("exposure marks", exposure, self._num_actions)
            marks = self.encoding.by_slot(exposure, slots)
            if self.config.exchanges:
                best = (BEST_MARK_GAIN * marks).amax(dim=1, keepdim=True)  # an illegal slot holds 0
                marks = torch.cat([best, marks], dim=1)
            features = torch.cat([features, marks], dim=1)
        elif exposure is not None:
            raise ValueError("this network reads no exposure marks")
        by_action = partial(torch.gather, dim=1, index=slots)
        logits, values, extras = self._answer(features, by_action)
        return (by_action(logits), values, extras)[: 3 if extras else 2]

    def evaluate_packed(self, positions: Positions) -> Output:
        return self.evaluate_features(positions, self.features(positions))

    def hidden_weights(self) -> list[Tensor]:
        own = [weight for weight in self.blocks.parameters() if weight.dim() > 1]
        return own + (self.dynamics.hidden_weights() if self.dynamics else [])

    def evaluate_features(self, positions: Positions, features: Tensor) -> Output:
        return Output(positions, *self._answer(features, positions.by_action), by_slot=True)

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of the policy head and of the value head, and the layer that they read."""
        hidden = self.stem(features)
        for block in self.blocks:
            hidden = block(hidden)
        hidden = self.neck(hidden)
        return self.policy(hidden).to(features.dtype), self.value(hidden).to(features.dtype), hidden

    def _answer(
        self, features: Tensor, by_action: Callable[[Tensor], Tensor]
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Logits by slot, values and extras, in the type of the features even under autocast."""
        logits, value_logits, hidden = self.heads(features)
        marks = features[:, -self.encoding.slot_count :] if self.config.exposure else None
        if marks is not None and self.exposure is not None:
            logits = logits.addcmul(marks, EXPOSURE_GAIN * self.exposure)
        values = value_of(value_logits) if self.config.wdl else value_logits.tanh().squeeze(1)
        extras = {"value_logits": value_logits} if self.config.wdl else {}
        if self.action_values is not None:
            extras["action_values"] = by_action(self.action_values(hidden, marks))
        if self.dynamics is not None:
            extras["embedding"] = self.dynamics.embed(hidden)
        return logits, values, extras


class _ActionValues(nn.Module):
    """A head with the policy's shape, and its own weight for the exposure marks."""

    def __init__(self, policy: nn.Module) -> None:
        super().__init__()
        self.head, self.exposure = copy.deepcopy(policy), nn.Parameter(torch.zeros(1))

    def forward(self, hidden: Tensor, marks: Tensor | None) -> Tensor:
        sums = self.head(hidden).to(self.exposure.dtype)
        return (sums if marks is None else sums.addcmul(marks, self.exposure)).tanh()


class UserNetwork(Network):
    """The module that `make_network` returns in the file `config.name`, which this runs."""

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__(rules, config)
        path = full_path(str(config.name))
        if path.suffix.lower() != ".py" or not path.is_file():
            raise FileNotFoundError(f"there is no Python file at {path} to make the network")
        if not callable(make := getattr(run_file(path), "make_network", None)):
            raise ValueError(f"{path} must define make_network(rules, **options)")
        if inspect.signature(make).parameters:  # or it cannot take the rules, as `bind` will say
            require_known(partial(make, rules), f"make_network in {path}", config.options)
        try:
            inspect.signature(make).bind(rules, **config.options)
        except TypeError as error:
            raise ValueError(
                f"network.options do not fit make_network in {path}: {error}"
            ) from None
        module = make(rules, **config.options)
        if not isinstance(module, nn.Module):
            raise ValueError(
                f"make_network in {path} must return a torch module, not {type(module).__name__}"
            )
        self.user = module
        if is_recurrent(module):
            self.initial_state = module.initial_state
        # Lazy layers take their shapes here. A single row shows a `squeeze` that takes too much.
        observation = Games.from_boards([Board(rules)]).observe()[0]
        for rows in (3, 1):
            self.predict(observation.repeat(rows, axis=0), state=first_state(self, rows))
        for name, entry in module.state_dict().items():
            if not isinstance(entry, Tensor):
                raise ValueError(f"{path}: only tensors can be saved, and {name} is not one")

    def forward(self, observations: Tensor, state: Tensor | None = None) -> Any:
        return forward(self.user, observations, state)


def make_network(rules: Rules, config: NetworkConfig, seed: int = 0) -> Network:
    """A new network. The seed alone decides its weights, so every rank gets the same."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if config.body == "nnue":
            from checkers_agents.nnue.network import NnueNetwork  # which builds on this module

            return NnueNetwork(rules, config)
        return (UserNetwork if config.name else BuiltInNetwork)(rules, config)
