import json
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
import torch

from checkers_env import VARIANTS
from checkers_experiments.cli.main import main
from checkers_experiments.speed import SpeedReport, measure_speed
from checkers_experiments.speed.plan import OURS
from checkers_experiments.speed.report import Figure, Growth, as_markdown, for_terminal, short


@pytest.fixture(autouse=True)
def one_round(monkeypatch):
    monkeypatch.setattr("checkers_experiments.speed.plan.ROUNDS", 1)


@pytest.fixture
def report():
    def figure(measure, variant, subject, rate):
        return Figure(measure, measure.title(), variant, subject, "steps", rate, rate, rate)

    return SpeedReport(
        "A [bold] chip",
        1.0,
        {"numba": "9"},
        {"Ludax": "it is away"},
        [
            figure("batch", "american", "checkers-env", 2e7),
            figure("batch", "turkish", "checkers-env", 5e6),
            figure("batch", "american", "OpenSpiel", 125_000),
            figure("selfplay", "american", "checkers-env", 900),
            figure("selfplay", "american", "network alone", 1000),
            figure("selfplay", "turkish", "checkers-env", 400),
            figure("selfplay", "turkish", "network alone", 800),
        ],
        [Growth("Games", "american", 100, 1000, 11.0, 9.5, 4096)],
    )


def test_markdown(report):
    assert as_markdown(report).splitlines() == [
        "| Per second | american | turkish |",
        "| --- | ---: | ---: |",
        "| Batch: steps | 20.0M | 5.00M |",
        "| Selfplay: steps | 900 | 400 |",
        "| ... share of inference only | 90% | 50% |",
        "",
        "| Beside a peer, per second | Ours | Peer | Its rate | Ratio |",
        "| --- | ---: | ---: | ---: | ---: |",
        "| Batch: steps | 20.0M | OpenSpiel | 125k | 160x |",
        "",
        "| Ten times the | From | To | Time | Memory |",
        "| --- | ---: | ---: | ---: | ---: |",
        "| Games, american | 100 | 1,000 | 11.0x | 9.50x |",
        "",
        "- Slowest beside American: turkish, at 25% (Batch).",
        "- Ludax was not measured: it is away.",
        "- A [bold] chip; 1 s a figure; numba 9.",
    ]


def test_a_narrow_terminal_gets_names_above_figures(report):
    wide, narrow = (for_terminal(report, width).plain.splitlines() for width in (80, 40))
    assert wide[1] == "Batch: steps                    20.0M    5.00M"
    assert narrow[1:4] == ["  american  turkish", "Batch: steps", "     20.0M    5.00M"]
    assert wide[-1].startswith("A [bold] chip")


@pytest.mark.parametrize(
    ("number", "text"), [(0.5, "0.500"), (42, "42.0"), (999_999, "1.00M"), (1.6e9, "1.60G")]
)
def test_short(number, text):
    assert short(number) == text


def test_json_has_each_chosen_figure_for_derived_rules_too(capsys):
    variants = ["american6", "american6:ply_limit=20"]
    measures = ["perft", "board", "aec", "batch", "alphabeta", "match", "dataset"]
    sizes = ["--games", "8", "64", "--threads", "1", "2"]
    chosen = ["--measures", *measures, "--variants", *variants, *sizes]
    assert main(["speed", *chosen, "--seconds", "0.001", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    for variant in variants:
        figures = [figure for figure in found["figures"] if figure["variant"] == variant]
        assert [f["unit"] for f in figures] == [
            "leaves",
            "turns",
            *["steps"] * 5,
            "nodes",
            "games",
            "rows",
        ]
        assert all(0 < f["low"] <= f["rate"] <= f["high"] for f in figures)
    assert found["comparisons"] == []  # no peer plays these rules
    assert found["missing"] == {}


def test_selfplay_is_set_beside_its_network_and_leaves_torch_as_it_was():
    threads = torch.get_num_threads()
    found = measure_speed("selfplay", "american6", 0.001, threads=[1])
    assert [comparison.other for comparison in found.comparisons] == ["network alone"] * 4
    assert torch.get_num_threads() == threads


def test_openspiel_runs_beside_ours_unless_it_is_left_out():
    pytest.importorskip("pyspiel")
    assert measure_speed("aec", "american", 0.001, peers=False).comparisons == []
    found = measure_speed("aec", "american", 0.001)
    (comparison,), (ours, theirs) = found.comparisons, found.figures
    assert (comparison.other, comparison.ratio) == ("OpenSpiel", ours.rate / theirs.rate)
    assert "open-spiel" in found.versions


def test_missing_peers_are_named_and_environments_need_no_torch():
    script = """
import sys
sys.modules.update(pyspiel=None, jax=None)  # importing these now fails
from checkers_env import VARIANTS
from checkers_experiments.cli.main import main
options = "--measures batch --variants american --games 8 --seconds 0.001 --markdown"
assert main(["speed", *options.split()]) == 0
assert "torch" not in sys.modules
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "OpenSpiel was not measured" in run.stdout
    assert "pip install ludax" in run.stdout


@pytest.mark.slow
def test_memory_grows_with_the_size_and_a_first_move_is_timed():
    found = measure_speed(["scaling", "startup"], "american", 0.001)
    assert [growth.large / growth.small for growth in found.scaling] == [10] * 4
    assert all(1 < growth.memory <= 12 for growth in found.scaling)
    assert found.first_move_seconds > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--measures prft", "did you mean 'perft'"),
        ("--measures", "at least one measure"),
        ("--variants", "at least one rule set"),
        ("--variants rusian", "did you mean 'russian'"),
        ("--seconds 0", "seconds must be above 0"),
        ("--seconds nan", "seconds must be above 0"),
        ("--games 0", "games must be from 1"),
        ("--threads 5000", "threads must be from 1"),
        ("--device tpu", "not on 'tpu'"),
        ("--json --markdown", "cannot be combined"),
    ],
)
def test_bad_options_are_refused_with_their_cause(options, cause, capsys):
    assert main(["speed", *options.split()]) == 2
    assert cause in capsys.readouterr().err


def test_batches_too_large_for_the_machine_are_refused_at_once(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2**30))
    with pytest.raises(ValueError, match="batches of 1,000,000 games would take"):
        measure_speed(games=[1_000_000], on_measure=pytest.fail)


def test_all_rule_sets_fit_an_ordinary_terminal():
    figures = [Figure("perft", "Perft", name, OURS, "leaves", 1e7, 1e7, 1e7) for name in VARIANTS]
    text = for_terminal(SpeedReport("A CPU", 1, figures=figures), 80).plain
    assert max(map(len, text.splitlines())) <= 80 and text.count("10.0M") == len(VARIANTS)
