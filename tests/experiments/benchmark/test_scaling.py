"""Ratings in suites, swept budgets, and the laws that are fitted to them."""

import csv
import json
import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from matplotlib.text import Text

from checkers_agents import load_network
from checkers_experiments.benchmark import Suite, load_suite, run_suite, scaling_plots
from checkers_experiments.benchmark.omissions import omissions
from checkers_experiments.benchmark.plan import plan_runs
from checkers_experiments.benchmark.rows import select
from checkers_experiments.benchmark.scaling import frontier, slopes, tradeoff
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import evaluate

STUDY = """
variants = ["american6"]
seeds = [4]
sweep = { network.width = [8, 16], steps = [256, 2048] }
settings.learner = { games = 16, rollout = 8, batch_size = 64 }
algorithms = ["ppo"]

[evaluation]
rating = true
rating_pairs = 3
opponents = []
sims = [0, 2]
curve_points = 2
exam_positions = 0
head_to_head_pairs = 0
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "study.toml").write_text(STUDY)
    return folder / "out", run_suite(folder / "study.toml", folder / "out", workers=0)


def test_each_checkpoint_has_the_rating_that_evaluate_gives(study):
    out, result = study
    assert not result.failures and len(result.ratings) == 4 * 2 * 2
    (run,) = select(result.runs, algorithm="ppo, network.width=16, steps=2048")
    checkpoints = sorted((out / run["folder"]).glob("checkpoints/*"))
    for (point, path), sims in product(enumerate(checkpoints, 1), (0, 2)):
        (row,) = select(result.ratings, algorithm=run["algorithm"], point=point, sims=sims)
        rated, (network, card) = (
            evaluate(f"{path}:sims={sims}", pairs=3, seed=4),
            load_network(path),
        )
        assert (row["rating"], row["rating_low"]) == (rated.rating, rated.rating_low)
        assert row["parameters"] == sum(weight.numel() for weight in network.parameters())
        assert (row["steps"], row["training_flops"]) == (1024 * point, card["training_flops"])
    (final,) = select(result.scores, algorithm=run["algorithm"], sims=2)
    assert (final["measure"], final["value"]) == ("rating", row["rating"])


def test_a_curve_joins_the_final_networks_of_one_size(study):
    out, result = study
    points = [(row["curve"], row["steps"]) for row in select(result.rating_curves, sims=0)]
    assert points == [(f"ppo, network.width={w}", steps) for w in (8, 16) for steps in (256, 2048)]
    with (out / "ratings.csv").open() as file:
        assert {"rating", "parameters", "training_flops", "sims"} <= set(next(csv.reader(file)))
    assert all((out / f"{name}.pdf").is_file() for name in ("scaling", "search", "scores"))
    assert not (out / "curves.pdf").exists()
    assert "256 to 2,048 steps" in (out / "report.html").read_text()
    assert "Rating (Elo)" in (out / "tables.tex").read_text()


def test_no_tick_is_labelled_in_tex(study, monkeypatch):
    labels = []

    def note(figure):
        figure.draw_without_rendering()
        labels.extend(text.get_text() for text in figure.findobj(Text))

    monkeypatch.setattr(scaling_plots, "as_files", note)
    traded = [{"variant": "american6"} | row for row in tradeoff(lawful())]
    scaling_plots.draw_scaling(study[1])
    scaling_plots.draw_search(study[1])
    scaling_plots.draw_tradeoff(replace(study[1], tradeoff=traded))
    assert "10k" in labels and any(label.endswith("0M") for label in labels)
    assert not any("$" in label for label in labels)


def test_the_command_reuses_the_ratings_and_shows_the_slopes(study, capsys):
    out, result = study
    assert main(["benchmark", str(out.with_name("study.toml")), f"--out={out}", "--workers=0"]) == 0
    printed = capsys.readouterr()
    assert "Runs: 0 to do" in printed.err and "Elo per doubling" in printed.out
    why = "No `size` slope: it needs at least three network sizes, and the runs have 2."
    assert why in " ".join(printed.out.split()) and why in (out / "report.html").read_text()
    assert json.loads((out / "results.json").read_text())["ratings"] == result.ratings


def point(curve, flops, rating, sims=0, seed=0, parameters=1):
    figures = {"training_flops": flops, "rating": rating, "parameters": parameters}
    return {"curve": curve, "sims": sims, "seed": seed} | figures


def test_the_frontier_leaves_out_what_another_size_does_better():
    small = [point("small", 10**x, rating) for x, rating in ((0, 0), (2, 400), (4, 500), (6, 490))]
    large = [point("large", 10**x, rating) for x, rating in ((1, 150), (3, 420), (5, 700))]
    assert frontier(small + large) == [small[0], small[1], large[2]]


def lawful(seed=0, gain=300.0, noise=lambda: 0):
    """The best size grows as the root of the FLOPs, and twice the search is worth 50 Elo."""
    return [
        point(
            f"size {size}",
            10**x,
            gain * x - 90 * abs(x - 2 * size) + 50 * math.log2(1 + sims) + noise(),
            sims,
            seed,
            10**size,
        )
        for size, x, sims in product(range(4), range(0, 7, 2), (0, 3, 15))
    ]


def test_the_fits_find_a_known_law():
    found = slopes(lawful())
    for fit, slope, count in (("compute", 300, 3), ("search", 50, 4)):
        assert [row["slope"] for row in select(found, fit=fit)] == pytest.approx([slope] * count)
    (trade,) = select(found, fit="tradeoff")
    assert trade["slope"] == pytest.approx(-50 / math.log10(2) / 300) and trade["low"] is None
    at_900 = [row["training_flops"] for row in select(tradeoff(lawful()), rating=900)]
    assert at_900 == pytest.approx([10 ** ((900 - gained) / 300) for gained in (0, 100, 200)])


def missing_from(result, sims=(0, 3, 15), **variants):
    """The omissions of a study with these points in each rule set."""
    measures = result.suite.evaluation.model_copy(update={"sims": sims})
    makers = {"ratings": list, "rating_curves": list, "tradeoff": tradeoff, "slopes": slopes}
    tables = {
        name: [
            {"variant": variant, "point": 2} | row
            for variant, points in variants.items()
            for row in make([p for p in points if p["sims"] in sims])
        ]
        for name, make in makers.items()
    }
    suite = result.suite.model_copy(update={"evaluation": measures})
    return omissions(replace(result, suite=suite, **tables))


def test_each_missing_figure_and_slope_has_a_reason(study):
    def missing(**given):
        return [line.split(":")[0] for line in missing_from(study[1], **given)]

    assert missing(a=lawful()) == []
    assert missing(sims=(0,), a=lawful()) == ["No `search` or `tradeoff` figures, tables or slopes"]
    apart = [p | {"rating": p["rating"] + 10_000 * p["sims"]} for p in lawful()]
    assert missing(a=lawful(), b=apart) == ["No `tradeoff` figure, table or slope in b"]
    one_budget = [p for p in lawful() if p["sims"] or p["training_flops"] == 100]
    assert missing(a=one_budget) == [f"No `{f}` slope for raw policy" for f in ("compute", "size")]
    largest_wins = [p | {"rating": p["rating"] + 100 * p["parameters"]} for p in lawful()]
    assert missing_from(study[1], a=largest_wins)[0].startswith("No `size` slope: the best size")


def test_a_tradeoff_that_only_the_seeds_or_only_their_mean_shows_is_explained(study):
    whole = [{"variant": "american6"} | row for row in slopes(lawful())]
    traded = [{"variant": "american6"} | row for row in tradeoff(lawful())]
    no_figure = omissions(replace(study[1], slopes=whole, tradeoff=[]))[-1]
    assert no_figure.startswith("No `tradeoff` figure or table:") and "averaged" in no_figure
    no_slope = omissions(replace(study[1], slopes=[], tradeoff=traded))[-1]
    assert no_slope.startswith("No `tradeoff` slope:") and "any single seed" in no_slope
    uncounted = [row | {"training_flops": None} for row in study[1].ratings]
    (line,) = omissions(replace(study[1], ratings=uncounted, rating_curves=[]))
    assert "no count of their FLOPs" in line


@pytest.mark.parametrize("exponent", [0.2, 0.5, 0.8])
def test_the_size_exponent_does_not_follow_the_grid(exponent):
    """Each size has the same budgets in steps, so larger ones begin and end with more FLOPs."""
    points = []
    for size, steps in product(np.linspace(-1, 1, 6), np.linspace(-1, 1, 9)):
        rating = 300 * (size + steps) - 400 * (size - exponent * (size + steps)) ** 2
        points.append(point(f"size {size}", 10 ** (size + steps), rating, parameters=10**size))
    (fit,) = select(slopes(points), fit="size")
    assert fit["slope"] == pytest.approx(exponent, abs=0.02)


def test_runs_that_overshoot_one_budget_in_flops_have_the_same_compute():
    def runs(*budgets):
        return [
            point(f"size {n}", 10**x * (1 + n / 1000), 300 * x + 100 * n, parameters=10**n)
            for n, x in product(range(3), budgets)
        ]

    assert frontier(runs(9)) == runs(9)[-1:] and not slopes(runs(9))
    (fit,) = slopes(runs(9, 10, 11))
    assert (fit["fit"], fit["slope"]) == ("compute", pytest.approx(300))


def test_a_slopes_interval_covers_the_truth_with_three_seeds():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        runs = [lawful(seed, rng.normal(300, 20), lambda: rng.normal(0, 18)) for seed in range(3)]
        (fit,) = select(slopes([p for run in runs for p in select(run, sims=0)]), fit="compute")
        covered.append(fit["low"] < 300 < fit["high"])
    assert 0.92 <= np.mean(covered) < 1


def test_a_budget_may_be_swept_for_one_algorithm_and_given_in_flops():
    algorithms = {"ppo": {}, "dqn": {"sweep.flops": [1e9, 2.5e12]}}
    runs = plan_runs(Suite(algorithms=algorithms, flops=1e10, seeds=1))
    assert [(run.algorithm, run.curve, run.budget) for run in runs] == [
        ("ppo", "ppo", {"flops": 1e10}),
        ("dqn, flops=1000000000", "dqn", {"flops": 1e9}),
        ("dqn, flops=2.5e+12", "dqn", {"flops": 2.5e12}),
    ]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"steps": 5, "sweep": {"steps": [1, 2]}}, "steps is both set and swept"),
        ({"minutes": 5, "sweep": {"steps": [1, 2]}}, "needs one budget"),
        ({"sweep": {"steps": [*range(1, 22)]}}, "at most 20 budgets"),
        ({"sweep": {"steps": 5}}, "must be a list"),
        ({"sweep": {"steps": [5, None]}}, "must be above 0"),
        ({"algorithms": {"ppo": {"sweep.steps": [1]}, "dqn": {}}}, "dqn has no budget"),
        ({"steps": 5, "evaluation": {"opponents": []}}, "unless rating is true"),
        ({"steps": 5, "evaluation": {"rating_pairs": 8}}, "no effect without rating"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(ValueError, match=cause):
        plan_runs(Suite(**{"algorithms": ["ppo"]} | given))


def test_the_shipped_study_has_four_widths_in_two_rule_sets():
    runs = plan_runs(load_suite("scaling"))
    assert len({run.settings["network"]["width"] for run in runs}) >= 4
    assert {(run.variant, run.seed) for run in runs} == {
        *product(["american6", "american"], range(3))
    }
