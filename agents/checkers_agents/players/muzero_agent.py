"""MuZero's player."""

from typing import Any, Literal

from checkers_agents.networks.dynamics import dynamics_of
from checkers_agents.networks.evaluator import device_of
from checkers_agents.networks.network import Network
from checkers_agents.players.model_agent import ModelAgent
from checkers_env.options import unknown_name

_RULES = ("gumbel", "puct")
_LEAN = 15  # so that a refuted line hardly counts in its parent's value


class MuZeroAgent(ModelAgent):
    """Searches its network's learned model. The rules only give it the root's legal actions.

    Its options are those of `ModelAgent`, without the solver, which searches the rules.
    """

    analyze = None  # type: ignore[assignment]

    def __init__(
        self,
        network: Network,
        *,
        sims: int | None = None,
        rule: Literal["gumbel", "puct"] = "gumbel",
        temperature: float = 0.0,
        seed: int = 0,
    ) -> None:
        if rule not in _RULES:
            raise ValueError(unknown_name("rule for a learned model", str(rule), _RULES))
        self._dynamics, device = dynamics_of(network), str(device_of(network))
        super().__init__(network, sims, rule, temperature=temperature, seed=seed, device=device)

    @property
    def aids(self) -> tuple[str, ...]:
        return tuple(aid.replace("search", "search of a learned model") for aid in super().aids)

    def _search_options(self) -> dict[str, Any]:
        return {"recurrent_fn": self._dynamics, "lean": _LEAN}
