import io
import re
from pathlib import Path

import pytest
from rich.console import Console

from checkers_experiments.cli.main import main
from checkers_experiments.cli.training_progress import live_progress
from checkers_experiments.training.loop import IterationMetrics
from checkers_experiments.training.monitor import playing_style
from checkers_experiments.training.state import Counters
from tests.experiments.training.tiny import flags, rows

MINE = """
from checkers_agents.learners import PPO

class Mine(PPO):
    def loss(self, batch, output):
        return super().loss(batch, output) | {"my_term": 1 + 0 * output.values.mean()}
"""


def test_a_run_shows_a_users_loss_term_and_how_the_network_played(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    monitor = {"checks": 1, "pairs": 1, "rating_pairs": 0, "final_pairs": 1, "final_sims": 2}
    given = flags(steps=256, **{f"monitor__{key}": value for key, value in monitor.items()})
    assert main(["train", "learner.name=mine.py", *given]) == 0
    printed, (row,) = capsys.readouterr().out, rows(tmp_path / "runs/ppo")
    assert f"weighted_value {row['losses/weighted_value']:.3f}" in printed
    assert "my_term 1.000" in printed and "approx_kl" not in printed
    assert f"raw policy: score {row['eval/random/score']:.2f} vs random, " in printed
    assert "with its 2-simulation search.\nThe checks used its raw policy" in printed


def test_a_run_with_no_checks_ends_with_its_final_steps(tmp_path, capsys):
    assert main(["train", "ppo", f"--run-dir={tmp_path}", *flags(steps=768)]) == 0
    *_, first, last, saved = capsys.readouterr().out.replace("\n      ", "  ").splitlines()
    assert " 256 steps" in first and saved.startswith("Saved ")
    assert last.startswith("100%") and " 768 steps" in last
    assert main(["train", "--resume", f"--run-dir={tmp_path}"]) == 0
    assert "already spent its budget, in 768 steps\nSaved " in capsys.readouterr().out


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("checked", [False, True])
def test_a_stopped_run_leaves_its_last_line_once(terminal, checked):
    console = Console(file=io.StringIO(), force_terminal=terminal, highlight=False)
    metrics = IterationMetrics({"charts/SPS": 1})
    with pytest.raises(KeyboardInterrupt), live_progress(console) as show:
        show(Counters(steps=100), 0.1, metrics)
        metrics.played_with = "raw policy" if checked else None
        show(Counters(steps=200), 0.2, metrics)
        raise KeyboardInterrupt
    assert console.file.getvalue().count(" 20%  0:00:00          200 steps\n") == 1


def shown(metrics, width=80):
    console = Console(file=io.StringIO(), width=width, markup=False, soft_wrap=True)
    with live_progress(console) as show:
        show(Counters(steps=123_456_789, seconds=3661), 0.5, metrics)
    return console.file.getvalue()


@pytest.mark.parametrize(("columns", "widest"), [(80, 80), (200, 100)])
def test_long_lines_are_wrapped_between_figures(columns, widest):
    metrics = IterationMetrics({f"losses/term_{n}": n / 10 for n in range(12)})
    metrics.loss_terms, metrics.played_with = tuple(metrics), "raw policy"
    metrics.update({f"eval/alphabeta:depth={n}/score": 0.25 for n in range(6)})
    metrics.update({"eval/rating": 312.4, "charts/SPS": 1})
    text = shown(metrics, columns)
    assert widest - 30 < max(map(len, text.splitlines())) <= widest
    assert len(re.findall(r"term_\d+ \d\.\d{3}", text)) == 12
    assert text.count("0.25 vs alphabeta") == 6
    assert "\n      raw policy: rating 312, score 0.25 vs" in text


def test_a_learner_with_no_terms_shows_the_losses_that_it_reports():
    text = shown(IterationMetrics({"losses/a": 2e-5, "charts/b": 1, "charts/SPS": 1}))
    assert text == " 50%  1:01:01  123,456,789 steps  a 2.0e-05\n"


@pytest.mark.parametrize(
    ("description", "style"),
    [
        ("network:sims=0", "raw policy"),
        ("network:sims=16,rule=gumbel", "16-simulation search"),
        ("nnue:nodes=1000", "1000-node search"),
        ("mine: a=1, or so", "custom agent"),
    ],
)
def test_the_playing_style_is_that_of_the_agent(description, style):
    assert playing_style(type("Agent", (), {"description": description})()) == style
