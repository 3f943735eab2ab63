"""A write fails: the message names the file, what was finished stays, and a resume works."""

import errno
import json
import os
import re

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from checkers_env import read_pdn
from checkers_env.saving import append_whole, discard_drafts, replacing, write_atomically
from checkers_experiments.cli.main import main
from checkers_experiments.tournament import play_tournament
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import rows, stop_after, tiny
from tests.faults.processes import before_sync, limit_files, needs_fork, run
from tests.faults.works import WORKS, file_names

pytestmark = needs_fork


def no_space():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_each_save_of_a_run_may_fail(undisturbed, tmp_path, capsys):
    work, expected = WORKS["two_iterations"], undisturbed("two_iterations")
    with before_sync(None, None) as waits:
        work.complete(tmp_path / "counted")
    named = set()
    for number in range(1, len(waits) + 1):
        folder = tmp_path / str(number)
        with before_sync(number, no_space):
            status = main([str(argument) for argument in work.arguments(folder)])
        if status:  # not every system can sync a folder, so that failure is passed over
            complaint = r"error: .*could not write \S+/(\w+)\S*: No space left on device\n"
            named.add(re.search(complaint, capsys.readouterr().err)[1])
            assert status == 2 and not list(folder.rglob("*.draft"))
            work.finished_parts(folder)
            work.complete(folder)
        assert work.result(folder) == work.result(expected)
    assert named == {"state", "model", "config", "versions", "step", "metrics", "events"}


@pytest.mark.parametrize(
    ("name", "limit", "file"),
    [
        ("training", 5000, "state.safetensors"),
        ("suite", 5000, "state.safetensors"),
        ("tables", 500_000, ".partial"),
    ],
)
def test_files_that_cannot_grow(name, limit, file, undisturbed, tmp_path):
    work, folder, expected = WORKS[name], tmp_path / "out", undisturbed(name)

    def prepare():
        work.prepare(folder, pytest.MonkeyPatch())
        limit_files(limit)()

    status, printed = run(work.arguments(folder), prepare)
    assert status > 0 and f"{file}: File too large" in printed and "Traceback" not in printed
    work.complete(folder)
    assert work.result(folder) == work.result(expected)


@pytest.mark.parametrize("log", ["metrics.jsonl", "tfevents"])
def test_the_disk_fills_in_the_middle_of_a_log_entry(log, undisturbed, tmp_path, monkeypatch):
    work, folder, expected = WORKS["training"], tmp_path / "out", undisturbed("training")

    def append(file, contents):
        if log in file.name and file.tell() > 2000:
            limit_files(file.tell() + 10)()
        append_whole(file, contents)

    with monkeypatch.context() as patch:
        patch.setattr("checkers_experiments.training.metrics.append_whole", append)
        status, printed = run(work.arguments(folder))
    assert status == 2 and "Traceback" not in printed
    assert re.search(rf"could not write \S+{log}\S*: File too large\n$", printed)
    assert 0 < len(rows(folder)) < len(rows(expected))  # and each of them is whole
    work.complete(folder)
    assert work.result(folder) == work.result(expected)


def test_a_log_that_was_cut_short_goes_on_with_whole_rows(tmp_path):
    train(tiny(steps=1024), tmp_path, stop_after(2))
    for log in (tmp_path / "metrics.jsonl", *(tmp_path / "tensorboard").iterdir()):
        os.truncate(log, log.stat().st_size - 20)
    resume(tmp_path)
    assert [row["iterations"] for row in rows(tmp_path)] == [1, 3, 4]
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("charts/SPS")
    assert [event.step for event in events] == [row["steps"] for row in rows(tmp_path)]


def test_a_tournament_keeps_the_matches_that_it_could_store(tmp_path, capsys):
    field = ["random", "greedy", "alphabeta:depth=1"]
    command = ["tournament", *field, "--pairs", "2", "--workers", "0", "--out", str(tmp_path)]
    with before_sync(3, no_space):  # of the second match's file
        assert main(command) == 2
    assert ".json: No space left on device" in capsys.readouterr().err
    (kept,) = file_names(tmp_path)
    stored = (tmp_path / kept).stat().st_ino
    assert main([*command, "--json"]) == 0
    expected = play_tournament(field, pairs=2, workers=0)
    assert json.loads(capsys.readouterr().out) | {"reused": []} == expected.to_dict()
    assert (tmp_path / kept).stat().st_ino == stored

    (plot := tmp_path / "plot.svg").write_text("older")
    with before_sync(1, no_space), pytest.raises(OSError, match=r"plot\.svg: No space left"):
        expected.plot(plot)
    assert plot.read_text() == "older"


@pytest.mark.parametrize("older", [None, "older"])
def test_a_match_on_a_full_disk_leaves_only_whole_games(older, tmp_path):
    command, path = ["match", "random", "random", "--pairs", "5", "--pdn"], tmp_path / "games.pdn"
    assert main([*command, str(tmp_path / "all.pdn")]) == 0
    if older:
        path.write_text(older)
    status, printed = run([*command, path, "--overwrite"], limit_files(2000))
    assert status == 2 and re.search(r"could not write \S+games\S+: File too large\n$", printed)
    (kept,) = tmp_path.glob("games.partial-*" if older else "games*")
    games = [game.text() for game in read_pdn(kept)]
    assert games and games == [game.text() for game in read_pdn(tmp_path / "all.pdn")][: len(games)]
    assert not older or path.read_text() == older


def test_a_dataset_on_a_full_disk_leaves_nothing(tmp_path):
    command = ["dataset", "random", "--positions", "2000", "--out"]
    assert main([*command, str(tmp_path / "all.npz")]) == 0
    for limit in (2000, (tmp_path / "all.npz").stat().st_size - 10):
        status, printed = run([*command, tmp_path / "cut.npz"], limit_files(limit))
        assert status == 2 and printed.endswith("cut.npz: File too large\n")
        assert [file.name for file in tmp_path.iterdir()] == ["all.npz"]


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    path = tmp_path / ("\N{BLACK DRAUGHTS KING}" * 85)  # the longest name that a system takes
    with replacing(path) as first:
        first.write(b"the first")
        write_atomically(path, b"second")
        assert path.read_bytes() == b"second"
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"the first"]


def test_only_the_drafts_of_the_named_files_are_discarded(tmp_path):
    (tmp_path / ".my.json.draft").touch()
    with replacing(tmp_path / "games.pdn"), pytest.raises(FileNotFoundError):  # noqa: SIM117
        with replacing(tmp_path / "a.json"):
            discard_drafts(tmp_path, "*.json")
    assert {file.name for file in tmp_path.iterdir()} == {".my.json.draft", "games.pdn"}
