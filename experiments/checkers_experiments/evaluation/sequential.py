"""A sequential test between two hypotheses about the Elo difference in a match.

It is Wald's probability ratio test, generalised. Each hypothesis fixes only the mean score, and
uses the maximum-likelihood distribution over a pair's five results that has this mean.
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
    """A sequential probability ratio test (SPRT), which stops a match once the result is clear.

    If A's true lead is between `elo0` and `elo1`, either hypothesis may be accepted.

    Attributes:
        elo0: The hypothesis H0 is that A leads by at most this many Elo points.
        elo1: The hypothesis H1 is that A leads by at least this many.
        alpha: The probability of accepting H1 when the true lead is `elo0`.
        beta: The probability of accepting H0 when the true lead is `elo1`.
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
        """Return the log-likelihood ratio of H1 to H0, given `MatchResult.pair_counts`."""
        counts = np.asarray(pair_counts, float)
        counts = np.where(counts > 0, counts, EMPTY_CELL)
        return _misfit(counts, self.elo0) - _misfit(counts, self.elo1)

    def verdict(self, pair_counts: ArrayLike) -> Verdict | None:
        """Return the accepted hypothesis, "H0" or "H1", or None if more games are needed."""
        ratio, (lower, upper) = self.log_ratio(pair_counts), self.bounds
        return "H0" if ratio <= lower else "H1" if ratio >= upper else None


def next_look(pairs: int) -> int:
    """The number of pairs at the next test. Rounds grow, since large batches play faster."""
    return pairs + max(_FIRST_ROUND, pairs // 4)


def _misfit(counts: Array, elo: float) -> float:
    """The log-likelihood that is lost by holding the mean to the score of this lead."""
    gaps = PAIR_SCORES - 1 / (1 + 10 ** (-elo / 400))
    # The likeliest chances are shares / (1 + pull * gaps), and none of them can exceed 1.
    shares = counts / counts.sum()
    least, most = (shares[[-1, 0]] / 2 - 1) / gaps[[-1, 0]]
    pull = brentq(lambda at: (shares * gaps / (1 + at * gaps)).sum(), least, most, xtol=1e-14)
    return float(counts @ np.log1p(pull * gaps))
