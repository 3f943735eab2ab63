"""A search's settings, for people and for kernels."""

from typing import Literal

import numpy as np
from pydantic import Field

from checkers_agents.runtime.settings import Settings
from checkers_env.engine.records import Array, Float32, dtype_of

MAX_SIMULATIONS = 1_000_000
MAX_FORCED = 64  # hops played through at once; with the draw rules off, some cycles are endless
GUMBEL, PUCT = range(2)
KEYS_OF_THE_RULES = ("skip_forced", "cycles_draw")  # a learned model leaves them idle


class SearchConfig(Settings):
    simulations: int = Field(default=16, ge=0, le=MAX_SIMULATIONS)
    """The number of simulations per decision. Forced moves are played without a search."""
    rule: Literal["gumbel", "puct"] = "gumbel"
    """The search rule: Gumbel AlphaZero, or classic PUCT with Dirichlet noise."""
    candidates: int = Field(default=8, ge=2, le=64)
    """The number of root actions that Gumbel's sequential halving starts with."""
    value_scale: float = Field(default=0.5, gt=0, le=100)
    """Gumbel's c_scale: the weight of a Q-value relative to a logit."""
    prior_weight: float = Field(default=1.0, gt=0, le=1)
    """The inverse temperature of the prior policy. Below 1, the learned policy stays softer."""
    lean: float = Field(default=0.0, ge=0, le=1000)
    """The inverse temperature of a softmax backup. With 0, a node's value is the usual mean.
    Larger numbers bring it closer to minimax."""
    exploration: float = Field(default=0.5, gt=0, le=100)
    """PUCT's c_puct: the weight of the exploration term."""
    exploration_base: float | None = Field(default=None, ge=1)
    """PUCT's pb_c_base. If it is set, c_puct grows with the logarithm of the visit count."""
    fpu_reduction: float = Field(default=0.1, ge=0, le=2)
    """PUCT's first-play urgency: an unvisited action is valued this much below its parent."""
    dirichlet_alpha: float = Field(default=1.0, ge=0.01, le=100)
    """The concentration of the Dirichlet noise that PUCT adds at the root."""
    dirichlet_share: float = Field(default=0.25, ge=0, le=1)
    """The weight of that noise in the prior at the root."""
    rescale_values: bool = False
    """Min-max normalise each node's Q-values, as mctx does. Otherwise they run from -1 to 1."""
    skip_forced: bool = True
    """Play through forced moves inside the tree, so that every node offers a choice."""
    cycles_draw: bool = True
    """Score a position as a draw as soon as it repeats along the search path."""


class Options:
    """A `SearchConfig` as kernels read it."""

    simulations: int
    rule: int
    noisy: int
    rescale_values: int
    max_forced: int
    cycles_draw: int
    value_scale: Float32
    prior_weight: Float32
    lean: Float32
    exploration: Float32
    exploration_base: Float32  # 0 for none
    fpu_reduction: Float32
    dirichlet_alpha: Float32
    dirichlet_share: Float32


OPTIONS = dtype_of(Options)


def kernel_options(config: SearchConfig, noisy: bool = False) -> Array:
    """An array of one `Options`. `noisy` adds the rule's noise at the root."""
    values = config.model_dump() | {
        "rule": PUCT if config.rule == "puct" else GUMBEL,
        "noisy": noisy,
        "max_forced": MAX_FORCED if config.skip_forced else 0,
        "exploration_base": config.exploration_base or 0,
    }
    return np.array([tuple(values[name] for name in OPTIONS.names or ())], OPTIONS)
