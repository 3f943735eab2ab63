"""Comparing algorithms, where the sample is the training seed and there are few of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, ndtri, stdtrit

ENOUGH_SEEDS = 5  # with fewer, these intervals cover as little as 86% of the time

_ENOUGH_FOR_A_MEAN = 3
_THRESHOLDS = np.arange(51) / 50
_Z = float(ndtri(0.975))


class Estimate(NamedTuple):
    """A figure and its 95% interval, which is None where the seeds cannot support one."""

    value: float
    low: float | None = None
    high: float | None = None


def interquartile_mean(
    values: Sequence[float], bounds: tuple[float, float] = (-math.inf, math.inf)
) -> Estimate:
    """The mean without the lowest and the highest quarter (rounded down), as in rliable.

    The interval is the wider of Yuen's for a trimmed mean and Student's, within `bounds`. Yuen's
    alone is too narrow when the middle seeds happen to agree. Equal values show no spread, and so
    get no interval.
    """
    sample, count = np.sort(values), len(values)
    middle = sample[count // 4 : count - count // 4]
    value, kept = float(middle.mean()), len(middle)
    if count < ENOUGH_SEEDS or math.isclose(sample[0], sample[-1]):
        return Estimate(value)
    winsorized = sample.clip(middle[0], middle[-1])
    yuen = stdtrit(kept - 1, 0.975) * math.sqrt(winsorized.var() * count / (kept * (kept - 1)))
    margin = float(max(yuen, _student_margin(values)))
    return Estimate(value, max(value - margin, bounds[0]), min(value + margin, bounds[1]))


def mean_of_seeds(values: Sequence[float]) -> Estimate:
    """With Student's interval, for a figure such as a slope, which averages many ratings."""
    mean = float(np.mean(values))
    if len(values) < _ENOUGH_FOR_A_MEAN or math.isclose(min(values), max(values)):
        return Estimate(mean)
    margin = _student_margin(values)
    return Estimate(mean, mean - margin, mean + margin)


def _student_margin(values: Sequence[float]) -> float:
    count = len(values)
    return float(stdtrit(count - 1, 0.975) * math.sqrt(np.var(values, ddof=1) / count))


def performance_profile(scores: Sequence[Sequence[float]]) -> dict[float, Estimate]:
    """The share of the (seeds, opponents) scores above each threshold (Agarwal et al., 2021).

    The interval is Clopper and Pearson's with one trial for each seed, since one run's scores
    against several opponents are not independent.
    """
    shares = (np.array(scores)[..., None] > _THRESHOLDS).mean(axis=(0, 1))
    return {
        threshold: _share_of_seeds(share, len(scores))
        for threshold, share in zip(_THRESHOLDS.tolist(), shares.tolist(), strict=True)
    }


def _share_of_seeds(share: float, seeds: int) -> Estimate:
    def least(observed: float) -> float:
        above = observed * seeds
        return float(betaincinv(above, seeds - above + 1, 0.025)) if above else 0.0

    if seeds < ENOUGH_SEEDS:
        return Estimate(share)
    return Estimate(share, least(share), 1 - least(1 - share))


def probability_of_improvement(a: Sequence[float], b: Sequence[float]) -> Estimate:
    """The chance that a run of A scores above a run of B, with a tie counting half.

    The interval is Newcombe's score interval for the Mann-Whitney statistic. Unlike a bootstrap,
    it does not shrink to nothing when all of A's few runs lie above all of B's.
    """
    # Scores that are means of the same games in another order may differ in their last bit.
    leads = np.subtract.outer(a, b).round(12)
    chance = float((np.sign(leads).mean() + 1) / 2)
    if min(len(a), len(b)) < ENOUGH_SEEDS:
        return Estimate(chance)
    return Estimate(chance, _least(chance, len(a), len(b)), 1 - _least(1 - chance, len(a), len(b)))


def _least(observed: float, m: int, n: int) -> float:
    def excess(chance: float) -> float:
        shared = ((m + n) / 2 - 1) * ((1 - chance) / (2 - chance) + chance / (1 + chance))
        return observed - chance - _Z * math.sqrt(chance * (1 - chance) * (1 + shared) / (m * n))

    return float(brentq(excess, 0, observed - 1e-9)) if observed else 0.0
