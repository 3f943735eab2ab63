import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from checkers_experiments.cli.main import main
from checkers_experiments.curves import plot_runs
from checkers_experiments.curves.reading import read_runs

STORED_RUN = Path(__file__).parents[1] / "training" / "run_format_1"
SCORES = {"random": [0.6, 0.9, 1.0], "alphabeta:depth=2": [0.0, 0.2, 0.55]}


def write_run(folder, opponents=SCORES):
    """Ninety iterations, with a check after every thirty."""
    folder.mkdir(parents=True)
    with (folder / "metrics.jsonl").open("w") as file:
        for n in range(1, 91):
            row = {"iterations": n, "steps": 100 * n, "evaluations": 900 * n, "seconds": n / 2}
            row |= {"losses/value_loss": n + (-1) ** n, "losses/policy_loss": 1 / n}
            if n % 30 == 0:
                row |= {f"eval/{name}/score": SCORES[name][n // 30 - 1] for name in opponents}
            print(json.dumps(row), file=file)
    return folder


def titles(figure):
    return [axes.get_title("left") for axes in figure.axes]


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_one_run_has_a_line_for_each_opponent(tmp_path):
    figure = plot_runs(write_run(tmp_path / "a"), x="seconds")
    assert titles(figure) == ["Score against each opponent"] and legend(figure) == list(SCORES)
    for line, scores in zip(figure.axes[0].lines, SCORES.values(), strict=False):
        assert line.get_xydata().T.tolist() == [[15, 30, 45], scores]


def test_several_runs_have_a_panel_for_each_opponent(tmp_path):
    a, b = write_run(tmp_path / "x" / "a"), write_run(tmp_path / "y" / "$a$", ["random"])
    figure = plot_runs([a, b, a / "metrics.jsonl"])
    assert titles(figure) == [f"Score against {name}" for name in SCORES]
    assert legend(figure) == ["x/a", "y/$a$"]
    assert [len(line.get_xdata()) for line in figure.axes[1].lines[:2]] == [3, 0]


def test_a_folder_is_searched_and_seeds_share_a_colour(tmp_path):
    for name in ("dqn/seed-0", "dqn/seed-1", "ppo/seed-0"):
        write_run(tmp_path / "runs" / name)
    figure = plot_runs(tmp_path)
    first, second, third, _ = (line.get_color() for line in figure.axes[0].lines)
    assert legend(figure) == ["dqn", "ppo"] and first == second != third


def test_a_dense_curve_is_smoothed_without_lag(tmp_path):
    figure = plot_runs(write_run(tmp_path / "a"), metrics="VALUE")
    raw, smooth = (line.get_ydata() for line in figure.axes[0].lines)
    trend = np.arange(1, 91)
    assert titles(figure) == ["Value loss"]
    assert (abs(raw - trend) == 1).all() and abs(smooth - trend)[1:-1].max() < 0.34


def test_a_stored_run_without_checks_shows_its_losses():
    assert titles(plot_runs(STORED_RUN)) == ["Policy loss", "Value loss", "Entropy"]


def test_a_line_that_is_being_written_is_passed_over(tmp_path):
    log = write_run(tmp_path / "a") / "metrics.jsonl"
    log.write_text(log.read_text() + '{"iterations": 91, "ste')
    assert len(read_runs(log)[0].rows) == 90
    log.write_text(log.read_text() + "\n")
    with pytest.raises(ValueError, match="line 91"):
        read_runs(log)


@pytest.mark.parametrize("value", ["NaN", "Infinity", "9" * 400], ids=["nan", "infinite", "huge"])
def test_a_value_that_cannot_be_drawn_is_left_out(tmp_path, value):
    log = write_run(tmp_path / "a") / "metrics.jsonl"
    log.write_text(log.read_text().replace('value_loss": 3,', f'value_loss": {value},'), "utf-16")
    smooth = plot_runs(log, metrics="value").axes[0].lines[1].get_ydata()
    assert len(smooth) == 89 and np.isfinite(smooth).all()


def test_control_characters_reach_no_picture_and_no_terminal(tmp_path, capsys):
    log = write_run(tmp_path / "a") / "metrics.jsonl"
    log.write_text(log.read_text().replace("random", r"\u001b[2J\udc80<b>"))
    figure = plot_runs(log, tmp_path / "a.svg", title="\x07")
    assert legend(figure)[0] == " [2J <b>" and ElementTree.parse(tmp_path / "a.svg")
    assert main(["plot", str(log), "--names"]) == 0 and "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize(("kind", "mark"), [("png", b"PNG"), ("svg", b"<svg"), ("PDF", b"%PDF")])
def test_the_command_writes_each_kind_of_file(tmp_path, kind, mark):
    run, out = write_run(tmp_path / "a"), tmp_path / f"curves.{kind}"
    assert (
        main(["plot", str(run), "--metric", "value", "--metric", "policy", "--out", str(out)]) == 0
    )
    assert mark in out.read_bytes()[:300] and b"/Type3" not in out.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing", "no run folder missing"),
        ("~missing", "no run folder ~missing"),
        ("empty", "holds no run"),
        ("new --names", "no metrics yet"),
        ("new", "no metrics yet"),
        ("a --metric losses/valeu_loss", "did you mean 'losses/value_loss'"),
        ("a --out a.jpg", ".png, .svg or .pdf"),
        ("a --out missing/a.png", "missing/a.png"),
    ],
)
def test_refusals_name_the_cause(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "a")
    (tmp_path / "empty").mkdir()
    (write_run(tmp_path / "new") / "metrics.jsonl").write_text("")
    assert main(["plot", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err and len(list(tmp_path.iterdir())) == 3


def test_names_are_listed_without_loading_torch():
    code = (
        "import sys; from checkers_experiments.cli.main import main; "
        "main(['plot', sys.argv[1], '--names']); sys.exit('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, STORED_RUN], capture_output=True, text=True)
    assert done.returncode == 0 and "charts/SPS" in done.stdout.split()


def test_a_loss_is_not_drawn_again_with_its_weight(tmp_path):
    row = {"iterations": 1, "steps": 1, "evaluations": 1, "seconds": 1}
    row |= {f"losses/{name}": 1 for name in ("td_loss", "weighted_value", "entropy_bonus", "own")}
    (tmp_path / "metrics.jsonl").write_text(json.dumps(row))
    assert titles(plot_runs(tmp_path)) == ["TD loss", "Own"]
    assert titles(plot_runs(tmp_path, metrics="weighted")) == ["Weighted value"]


def test_a_suites_superseded_runs_are_drawn_only_by_name(tmp_path):
    write_run(tmp_path / "runs" / "new")
    write_run(tmp_path / "superseded" / "1" / "runs" / "old")
    assert [run.name for run in read_runs(tmp_path)] == ["new"]
    assert [run.name for run in read_runs(tmp_path / "superseded")] == ["old"]
