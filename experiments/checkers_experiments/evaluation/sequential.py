"""A sequential test between two claims about a match, which stops once the games favour one.

It is Wald's probability ratio test, generalised: each claim fixes only the mean score, and is given
the likeliest chances of the five results of a pair that have this mean.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from checkers_env.engine.records import Array
from checkers_experiments.evaluation.statistics import EMPTY_CELL, PAIR_SCORES

Verdict = Literal["H0", "H1"]

MAX_ELO = 1000
_FIRST_ROUND = 16  # pairs


@dataclass(frozen=True)
class Sprt:
    """H0 says that A leads by at most `elo0`, and H1 by at least `elo1`.

    `alpha` is the chance of accepting H1 at a true lead of `elo0`, and `beta` that of accepting H0
    at `elo1`. Between the two, either verdict may come.
    """

    elo0: float = 0.0
    elo1: float = 20.0
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        if not -MAX_ELO <= self.elo0 < self.elo1 <= MAX_ELO:
            raise ValueError(
                f"a sequential test needs two Elo leads within {MAX_ELO:,} of 0, the lower first, "
                f"not {self.elo0:g} and {self.elo1:g}"
            )
        for name, chance in (("alpha", self.alpha), ("beta", self.beta)):
            if not 0 < chance < 0.5:
                raise ValueError(f"{name} must lie between 0 and 0.5, not {chance:g}")

    @property
    def bounds(self) -> tuple[float, float]:
        """The log-likelihood ratios at which H0 and H1 are accepted."""
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def log_ratio(self, pair_counts: ArrayLike) -> float:
        """How far the numbers of pairs that scored 0, 1/4, ... 1 favour H1 over H0."""
        counts = np.asarray(pair_counts, float)
        counts = np.where(counts > 0, counts, EMPTY_CELL)
        return _misfit(counts, self.elo0) - _misfit(counts, self.elo1)

    def verdict(self, pair_counts: ArrayLike) -> Verdict | None:
        """The claim that is accepted, or None if more games are needed."""
        ratio, (lower, upper) = self.log_ratio(pair_counts), self.bounds
        return "H0" if ratio <= lower else "H1" if ratio >= upper else None


def next_look(pairs: int) -> int:
    """The number of pairs at which the test next looks. Rounds grow, since batches play faster."""
    return pairs + max(_FIRST_ROUND, pairs // 4)


def _misfit(counts: Array, elo: float) -> float:
    """The log-likelihood that is lost by holding the mean to the score of this lead."""
    gaps = PAIR_SCORES - 1 / (1 + 10 ** (-elo / 400))
    # The likeliest chances are shares / (1 + pull * gaps), and none of them can exceed 1.
    shares = counts / counts.sum()
    least, most = (shares[[-1, 0]] / 2 - 1) / gaps[[-1, 0]]
    pull = brentq(lambda at: (shares * gaps / (1 + at * gaps)).sum(), least, most, xtol=1e-14)
    return float(counts @ np.log1p(pull * gaps))
