import numpy as np
import pytest
from scipy import stats

from checkers_experiments.benchmark.statistics import (
    interquartile_mean,
    performance_profile,
    probability_of_improvement,
)


@pytest.mark.parametrize("count", [1, 2, 4, 5, 8, 11])
def test_estimates_agree_with_their_definitions(count):
    a, b = np.random.default_rng(count).integers(0, 6, (2, count)) / 8
    middle = sorted(a)[count // 4 : count - count // 4]
    assert interquartile_mean(a).value == pytest.approx(np.mean(middle))
    assert interquartile_mean(a) == interquartile_mean(a[::-1])
    assert probability_of_improvement(a, b).value == pytest.approx(
        stats.mannwhitneyu(a, b).statistic / count**2
    )


SPREADS = {  # how seeds' figures are drawn, and the least coverage
    "normal": (lambda rng, size: rng.normal(size=size), 0.94),
    "skewed": (lambda rng, size: rng.exponential(size=size), 0.94),
    "near-perfect": (lambda rng, size: rng.binomial(64, rng.beta(30, 2, size)) / 64, 0.94),
    "some fail": (
        lambda rng, size: rng.normal(0.2, 0.05, size) + (rng.random(size) < 0.7) / 2,
        0.9,
    ),
}


@pytest.mark.parametrize("seeds", [5, 6, 8, 20])
@pytest.mark.parametrize("spread", SPREADS)
def test_the_interval_covers_the_true_interquartile_mean(spread, seeds):
    (draw, least), rng = SPREADS[spread], np.random.default_rng(0)
    truth = stats.trim_mean(draw(rng, 200_000), 0.25)
    estimates = [e for e in map(interquartile_mean, draw(rng, (2000, seeds))) if e.low is not None]
    assert len(estimates) > 1980
    assert least <= np.mean([low <= truth <= high for _, low, high in estimates]) <= 0.99


@pytest.mark.parametrize("opponents", [1, 4])
def test_a_profiles_band_covers_the_true_share(opponents):
    rng, levels = np.random.default_rng(0), (0.3, 0.4, 0.5, 0.64)
    scores = rng.normal(0.5, 0.08, (300, 5, 1)) + rng.normal(0, 0.06, (300, 5, opponents))
    profiles = list(map(performance_profile, scores))
    for level in levels:
        truth = stats.norm.sf(level, 0.5, 0.1)
        assert np.mean([p[level].low <= truth <= p[level].high for p in profiles]) >= 0.95


@pytest.mark.parametrize("lead", [0, 1, 2.5])
def test_five_seeds_cover_the_true_chance(lead):
    truth, samples = (
        stats.norm.cdf(lead / 2**0.5),
        np.random.default_rng(0).normal(size=(500, 2, 5)),
    )
    estimates = [probability_of_improvement(a + lead, b) for a, b in samples]
    assert 0.92 <= np.mean([low <= truth <= high for _, low, high in estimates]) <= 0.99


@pytest.mark.parametrize("seeds", [1, 2, 3, 4])
def test_fewer_than_five_seeds_give_no_interval(seeds):
    scores = np.linspace(0.2, 0.8, seeds)
    assert interquartile_mean(scores)[1:] == (None, None)
    assert probability_of_improvement(scores, [0.5] * 9)[1:] == (None, None)
    assert performance_profile(scores[:, None])[0.5][1:] == (None, None)


def test_seeds_that_agree_leave_doubt():
    assert interquartile_mean([1.0] * 8) == (1, None, None)
    assert interquartile_mean([0.9, 1, 1, 1, 1], (0, 1))[1:] == (pytest.approx(0.9445, abs=1e-4), 1)
    exact = stats.binomtest(5, 5).proportion_ci()
    assert performance_profile([[0.9]] * 5)[0.5] == pytest.approx((1, exact.low, 1))
    chance, low, high = probability_of_improvement([6, 7, 8, 9, 10], [1, 2, 3, 4, 5])
    assert chance == high == 1 and 0.5 < low < 0.75
    assert probability_of_improvement([0.1 + 0.2], [0.3]).value == 0.5
