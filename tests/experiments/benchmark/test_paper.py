"""What a suite gives for a paper: profiles, curves of logged metrics and LaTeX tables."""

import re
from statistics import fmean

import pytest

from checkers_experiments.benchmark import Suite, load_suite, run_suite
from checkers_experiments.benchmark.logged import logged_points
from checkers_experiments.benchmark.plan import plan_runs
from checkers_experiments.benchmark.rows import select
from checkers_experiments.benchmark.statistics import performance_profile
from tests.experiments.benchmark.support import ODD_NAME
from tests.experiments.training.tiny import rows


def test_a_profile_is_the_share_of_scores_above_each_threshold():
    profile = performance_profile([[0.1, 0.5], [0.3, 0.9], [0.3, 0.7]])
    shares = [profile[threshold].value for threshold in (0, 0.2, 0.3, 0.6, 1)]
    assert shares == pytest.approx([1, 5 / 6, 3 / 6, 2 / 6, 0])
    assert performance_profile([[0.4]])[0.2] == (1, None, None)


def test_a_metrics_curve_is_what_the_runs_logged(baseline):
    _, out, result = baseline
    runs = select(result.runs, algorithm="zero")
    logged = [[row["losses/entropy"] for row in rows(out / run["folder"])] for run in runs]
    curve = select(result.metric_curves, algorithm="zero", metric="losses/entropy")
    assert [point["iqm"] for point in curve] == pytest.approx(
        list(map(fmean, zip(*logged, strict=True)))
    )
    assert {r["algorithm"] for r in select(result.metric_curves, metric="losses/clipfrac")} == {
        ODD_NAME
    }
    assert all((out / f"{name}.pdf").stat().st_size for name in ("metrics", "profiles"))


def test_a_misspelt_metric_costs_only_its_curve(baseline):
    file, out, _ = baseline
    suite = load_suite(file)
    measures = suite.evaluation.model_copy(update={"metrics": ("losses/entorpy", "SPS")})
    points, (note,) = logged_points(
        suite.model_copy(update={"evaluation": measures}), out, plan_runs(suite)
    )
    assert "did you mean 'losses/entropy'" in note
    assert {point["metric"] for point in points} == {"charts/SPS"}


def test_latex_tables_hold_the_figures_and_keep_names_as_text(baseline):
    _, out, result = baseline
    text = (out / "tables.tex").read_text()
    assert text.count(r"\begin{table}") == 3
    assert (
        r"=\textless{}i\textgreater{}mine\textless{}/i\textgreater{} \$x\textasciicircum{}\$"
        in text
    )
    assert not re.search(r"(?<!\\)[$^_#%]", text.partition("\n")[2])
    figures = [f"{row['iqm']:.3f}" for row in select(result.summary, sims=0, measure="panel")]
    assert re.search(rf"Panel score & {figures[0]} & {figures[1]} ", text)


def test_two_seeds_claim_no_interval_and_the_tables_name_the_aids(baseline):
    _, out, result = baseline
    text = (out / "tables.tex").read_text()
    assert "interval" not in text and r"\tiny" not in text
    assert text.count("(2 simulations per move): search with 2 simulations") >= 3
    assert all(
        row["low"] is None for rows in result.tables.values() for row in rows if "low" in row
    )


@pytest.mark.slow
def test_an_nnue_is_not_called_a_raw_policy(tmp_path):
    suite = Suite(
        algorithms=["nnue"],
        variants=["american6"],
        seeds=5,
        steps=64,
        settings={"learner.games": 8, "learner.rollout": 8, "learner.batch_size": 32},
        evaluation={"opponents": ["greedy"], "sims": [0], "pairs": 8, "exam_positions": 0},
    )
    assert not run_suite(suite, tmp_path, workers=0).failures
    tables, page = ((tmp_path / name).read_text() for name in ("tables.tex", "report.html"))
    assert "raw policy" not in (tables + page).lower()
    assert "Aids of nnue (depth-1 search): alpha-beta" in tables
    assert r"95\% interval" in tables and r"\tiny" in tables
