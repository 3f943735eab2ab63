import csv
import json
import re
import shutil
from base64 import b64decode
from statistics import fmean

import pytest
from filelock import FileLock
from PIL import Image

from checkers_experiments.benchmark import run_suite
from checkers_experiments.benchmark.rows import select
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from checkers_experiments.exam import take_exam
from tests.experiments.benchmark.support import ODD_NAME, SUITE, timeless, write_suite


def model(out, result, algorithm, seed, sims):
    (run,) = select(result.runs, algorithm=algorithm, seed=seed)
    return f"{out / run['folder']}:sims={sims}"


def tally(row):
    return row["wins"], row["draws"], row["losses"]


def test_figures_are_those_of_plain_matches_and_exams(baseline):
    _, out, result = baseline
    ours, theirs = (model(out, result, name, 5, sims=2) for name in ("zero", ODD_NAME))
    rows = {r["measure"]: r for r in select(result.scores, algorithm="zero", seed=5, sims=2)}
    panel = [play_match(ours, name, pairs=3, seed=5) for name in ("random", "alphabeta:depth=1")]
    assert tally(rows["against random"]) == tally(panel[0].to_dict())
    assert tally(rows["against alphabeta:depth=1"]) == tally(panel[1].to_dict())
    assert rows["panel"]["value"] == pytest.approx(fmean(match.score for match in panel))
    for name, value in take_exam(ours, positions=4, pieces=3).metrics().items():
        assert rows[f"exam {name}"]["value"] == pytest.approx(value)
    (duel,) = select(result.matches, seed=5, sims=2)
    assert (duel["algorithm"], duel["opponent"]) == ("zero", ODD_NAME)
    assert tally(duel) == tally(play_match(ours, theirs, pairs=2, seed=5).to_dict())


def test_summaries_are_over_the_seeds(baseline):
    result = baseline[2]
    assert len(result.runs) == 4 and not result.failures
    for row in result.summary:
        own = select(result.scores, **{key: row[key] for key in ("algorithm", "sims", "measure")})
        values = [run["value"] for run in own]
        assert row["seeds"] == len(values) == 2
        assert row["iqm"] == pytest.approx(fmean(values))  # nothing is trimmed from two
        assert (row["low"], row["high"]) == (None, None)
    assert [row["steps"] for row in select(result.curves, algorithm="zero")] == [512, 1024]
    ours, theirs = select(result.head_to_head, sims=0)
    assert ours["iqm"] + theirs["iqm"] == 1 and tally(ours) == tally(theirs)[::-1]
    assert sum(tally(ours)) == 8


def test_the_report_stands_alone_and_names_stay_text(baseline):
    _, out, result = baseline
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;small" in page and "=&lt;i&gt;mine&lt;/i&gt; $x^$" in page
    assert "<script" not in page and "<i>" not in page and "href" not in page
    assert "fewer than five seeds" in page and "incomplete" not in page
    assert 'class="ahead"' not in page.partition("Head to head")[2]
    assert all(f"<b>{row['iqm']:.3f}</b>" in page for row in result.summary)
    names = "curves", "scores", "profiles", "metrics"
    for source, name in zip(re.findall(r'src="(.*?)"', page), names, strict=True):
        picture = out / f"{name}.png"
        assert b64decode(source.removeprefix("data:image/png;base64,")) == picture.read_bytes()
        assert Image.open(picture).width > 1000
    assert json.loads((out / "results.json").read_text()) == result.to_dict()
    of_ratings = {"ratings", "rating_curves", "tradeoff", "slopes"}
    assert not any(result.tables[name] or (out / f"{name}.csv").exists() for name in of_ratings)
    for name in result.tables.keys() - of_ratings:
        rows = result.tables[name]
        with (out / f"{name}.csv").open(newline="") as file:
            written = list(csv.DictReader(file))
        assert len(written) == len(rows) and list(written[0]) == list(rows[0])
        assert {row["algorithm"] for row in written} <= {"zero", f"'{ODD_NAME}"}


def test_after_a_failure_and_an_interruption_the_rest_is_completed(baseline, tmp_path, capsys):
    suite, out = write_suite(tmp_path), tmp_path / "out"
    command = ["benchmark", str(suite), "--out", str(out), "--workers", "0"]

    def interrupt(line):
        if "1/4" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_suite(suite, out, workers=0, log=interrupt)
    (first,) = out.glob("runs/*/*/*/model.safetensors")
    saved_at = first.stat().st_mtime_ns

    (tmp_path / "fail").touch()
    assert main(command) == 1
    complaint = capsys.readouterr().err.splitlines()[-1]
    assert complaint.startswith(f"error: {ODD_NAME} on american6, seed 3: ")
    assert complaint.endswith("RuntimeError: out of <luck>")
    page = (out / "report.html").read_text()
    assert "incomplete" in page and "out of &lt;luck&gt;" in page and "3 finished runs" in page
    (error_file,) = out.glob("runs/*/*/*/error.txt")
    assert "trapped.py" in error_file.read_text()

    lines = []
    result = run_suite(suite, out, workers=0, log=lines.append)
    assert "Runs: 1 to do, 3 already done" in lines
    assert "Head-to-head: 1 to do, 1 already done" in lines
    assert first.stat().st_mtime_ns == saved_at and not error_file.exists()
    assert timeless(result, out) == timeless(baseline[2], baseline[1])


def test_new_measures_keep_the_training(baseline, tmp_path, capsys):
    suite, old, before = baseline
    out = shutil.copytree(old, tmp_path / "moved")
    changed = suite.with_name("changed.toml")
    changed.write_text(
        SUITE.replace("\npairs = 3", "\npairs = 1").replace("head_pairs = 2", "head_pairs = 0")
    )
    assert main(["benchmark", str(changed), "--out", str(out), "--workers", "0", "--json"]) == 0
    after = json.loads(capsys.readouterr().out)
    assert after["runs"] == before.runs  # down to their seconds
    assert {sum(tally(row)) for row in select(after["scores"], measure="panel")} == {4}
    assert not after["matches"] and not (out / "matches.csv").exists()


def test_other_training_is_refused_and_nothing_is_touched(baseline):
    suite, out, _ = baseline
    changed = suite.with_name("longer.toml")
    changed.write_text(SUITE.replace("steps = 1024", "steps = 2048"))
    report = (out / "report.html").read_bytes()
    with pytest.raises(
        ValueError, match=r"trained with steps = 1024, and the suite now asks for 2048"
    ):
        run_suite(changed, out, workers=0)
    assert (out / "report.html").read_bytes() == report


def test_a_folder_in_use_or_with_other_files_is_refused(baseline, tmp_path):
    suite, out, _ = baseline
    (tmp_path / "report.html").write_text("my own")
    with pytest.raises(FileExistsError, match="not a suite's"):
        run_suite(suite, tmp_path, workers=0)
    with FileLock(out / ".lock"), pytest.raises(ValueError, match="another process"):
        run_suite(suite, out, workers=0)


@pytest.mark.parametrize("budget", ["minutes = 0.0005", "evaluations = 300"])
def test_other_budgets_end_the_curve_at_the_final_network(budget, tmp_path):
    suite = tmp_path / "one.toml"
    suite.write_text(
        f"""{budget}
        algorithms = ["ppo"]
        variants = ["american6:ply_limit=20"]
        seeds = 1
        settings = {{ network.width = 8, learner.games = 16, learner.rollout = 8 }}
        [evaluation]
        opponents = ["greedy"]
        sims = [0]
        pairs = 1
        curve_pairs = 1
        exam_positions = 0
        """
    )
    result = run_suite(suite, tmp_path / "out", workers=0)
    (run,) = result.runs
    assert run["seconds"] >= 0.03 if "minutes" in budget else run["evaluations"] >= 300
    assert [row["point"] for row in result.curves] == list(range(1, 9))
    last = result.curves[-1]
    assert (last["steps"], last["iqm"], last["low"]) == (
        run["steps"],
        result.scores[0]["value"],
        None,
    )


def test_a_suite_whose_only_run_fails_still_says_why(tmp_path):
    suite = write_suite(tmp_path)
    suite.write_text(SUITE.replace("[3, 5]", "[3]").replace("zero.learner", "# "))
    (tmp_path / "fail").touch()
    result = run_suite(suite, tmp_path / "out", workers=0)
    assert not result.runs and len(result.failures) == 1
    page = (tmp_path / "out" / "report.html").read_text()
    assert "out of &lt;luck&gt;" in page and "<img" not in page


@pytest.mark.slow
def test_two_local_workers_get_the_same_results(baseline, tmp_path):
    result = run_suite(write_suite(tmp_path), tmp_path / "out", workers=2)
    assert timeless(result, tmp_path / "out") == timeless(baseline[2], baseline[1])
