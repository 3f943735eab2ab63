import numpy as np
import pytest
from scipy import stats

from checkers_experiments.benchmark.statistics import interquartile_mean, probability_of_improvement


@pytest.mark.parametrize("count", [1, 2, 4, 5, 8, 11])
def test_estimates_agree_with_their_definitions(count):
    a, b = np.random.default_rng(count).integers(0, 6, (2, count)) / 8
    middle = sorted(a)[count // 4 : count - count // 4]
    assert interquartile_mean(a).value == pytest.approx(np.mean(middle))
    assert interquartile_mean(a) == interquartile_mean(a[::-1])
    assert probability_of_improvement(a, b).value == pytest.approx(
        stats.mannwhitneyu(a, b).statistic / count**2
    )


@pytest.mark.parametrize("spread", [stats.norm(), stats.expon()], ids=["normal", "skewed"])
def test_five_seeds_cover_the_true_interquartile_mean(spread):
    truth = spread.ppf(np.linspace(0.25, 0.75, 10_001)).mean()
    estimates = map(interquartile_mean, spread.rvs((500, 5), random_state=0))
    assert 0.9 <= np.mean([low <= truth <= high for _, low, high in estimates]) <= 0.98


@pytest.mark.parametrize("lead", [0, 1, 2.5])
def test_five_seeds_cover_the_true_chance(lead):
    truth, samples = (
        stats.norm.cdf(lead / 2**0.5),
        np.random.default_rng(0).normal(size=(500, 2, 5)),
    )
    estimates = [probability_of_improvement(a + lead, b) for a, b in samples]
    assert 0.92 <= np.mean([low <= truth <= high for _, low, high in estimates]) <= 0.99


def test_few_seeds_leave_doubt():
    assert interquartile_mean([0.7]) == (0.7, None, None)
    chance, low, high = probability_of_improvement([6, 7, 8, 9, 10], [1, 2, 3, 4, 5])
    assert chance == high == 1 and 0.5 < low < 0.75
    # One run each is a single coin toss, for which this is Wilson's interval.
    wilson = stats.binomtest(1, 1).proportion_ci(method="wilson")
    assert probability_of_improvement([1], [0]).low == pytest.approx(wilson.low)
    assert probability_of_improvement([0.1 + 0.2], [0.3]).value == 0.5
