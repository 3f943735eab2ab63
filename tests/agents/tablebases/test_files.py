"""Tables on disk: sharing, interruption, damage, rivals and refusals."""

import pickle
import re
import shutil
import subprocess
import sys
import weakref
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from filelock import FileLock

from checkers_agents.tablebases import Probe, Tablebase, generate, random_endgames
from checkers_agents.tablebases.files import (
    _RARE_SWITCHES,
    _SWITCHES,
    FOLDER_VARIABLE,
    stored_tables,
)
from checkers_env import Board, Rules

FIXTURES = Path(__file__).parent / "version1"
PAIRS = 9  # of a material and its mirror: 3 with two pieces, and 6 with three


@pytest.fixture
def solved(monkeypatch):
    """The materials that get solved, each standing for its mirror too."""
    materials, solve = [], generate.solve

    def spy(file, entries, lookup, material):
        materials.append(material)
        return solve(file, entries, lookup, material)

    monkeypatch.setattr(generate, "solve", spy)
    return materials


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    return build(tmp_path_factory.mktemp("intact")).path.read_bytes()


def build(folder, pieces=3, **options):
    return Tablebase.open("american6", pieces, folder=folder, **options)


def test_a_second_use_builds_nothing_and_says_nothing(tmp_path, solved, capsys):
    build(tmp_path)
    assert len(solved) == PAIRS
    assert "building 3-piece american6 tables" in capsys.readouterr().err
    tables = build(tmp_path)
    assert len(solved) == PAIRS
    assert capsys.readouterr() == ("", "")
    scores = tables.reader.lookup.scores
    assert not scores.flags.writeable and not scores.flags.owndata


@pytest.mark.parametrize("threads", [1, 5])
def test_threads_change_nothing(tmp_path, intact, threads):
    assert build(tmp_path, threads=threads).path.read_bytes() == intact


def test_tables_of_another_size_are_reused(tmp_path, solved, intact):
    small = build(tmp_path, 2).path
    assert build(tmp_path, 3).path.read_bytes() == intact
    small.unlink()
    build(tmp_path, 2)
    assert len(solved) == PAIRS


def test_dropped_tables_let_go_of_their_file_at_once(tmp_path):
    """Windows neither deletes nor mends a file that is mapped."""
    mapped = weakref.ref(build(tmp_path, 2).reader.lookup.scores)
    assert mapped() is None


def test_rules_share_tables_unless_their_moves_differ(tmp_path):
    def path(variant):
        return Tablebase.open(variant, 2, folder=tmp_path).path

    assert path("american") == path("american:ply_limit=none,repetition_limit=2,first=white,rows=2")
    assert path("russian") == path("russian:endings=none,progress=crowning")
    assert path("german") != path("german:crowning=ends_turn")
    assert len(stored_tables(tmp_path)) == 4


def test_a_new_switch_cannot_share_tables_unnoticed():
    starts_and_counts = {"name", "rows", "first", "progress", "ply_limit", "repetition_limit"}
    shared = {*starts_and_counts, "mirrored", "numbered_from"}
    assert {field.name for field in fields(Rules)} == {*_SWITCHES, *_RARE_SWITCHES, *shared}


def test_the_environment_names_the_folder(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "new" / "folder"))
    assert Tablebase.open("american6", 2).path.parent == tmp_path / "new" / "folder"


@pytest.mark.parametrize("threads", [1, 3])
def test_an_interrupted_build_resumes(tmp_path, monkeypatch, solved, intact, threads):
    spy = generate.solve

    def interrupted(file, entries, lookup, material):
        if material.stage == (3, 2):
            entries[-100:] = 7
            raise KeyboardInterrupt
        return spy(file, entries, lookup, material)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(generate, "solve", interrupted)
        build(tmp_path, threads=threads)
    assert not stored_tables(tmp_path)
    assert 0 < len(solved) < PAIRS
    assert build(tmp_path).path.read_bytes() == intact
    assert len(solved) == PAIRS
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize(
    ("damage", "redone"),
    [
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), 1),
        (lambda data: data[:512] + bytes(8) + data[520:], 1),
        (lambda data: data[:-10], PAIRS),
        (lambda data: data + b"\n", PAIRS),
        (lambda data: b"", PAIRS),
        (lambda data: data.replace(b"tablebase 1", b"tablebase 2"), PAIRS),
        (lambda data: data[:512] + bytes(len(data) - 512), PAIRS),
    ],
    ids=["one bit", "checksum", "cut short", "too long", "empty", "version", "zeroed"],
)
def test_damage_is_noticed_and_mended(tmp_path, intact, solved, capsys, damage, redone):
    path = build(tmp_path).path
    path.write_bytes(damage(intact))
    solved.clear()
    assert build(tmp_path).path.read_bytes() == intact
    assert len(solved) == redone
    assert "rebuilding the damaged" in capsys.readouterr().err


def test_two_processes_build_once(tmp_path, intact):
    path = build(tmp_path).path
    path.unlink()
    script = (
        "import sys; from checkers_agents.tablebases import Tablebase; "
        "print(Tablebase.open('american6', 3, folder=sys.argv[1]).longest_win())"
    )
    command, pipe = [sys.executable, "-c", script, str(tmp_path)], subprocess.PIPE
    with FileLock(path.with_suffix(".lock")):  # so that both have found nothing before one starts
        rivals = [subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) for _ in range(2)]
        assert all("waiting for another process" in rival.stderr.readline() for rival in rivals)
    answers, notes = zip(*(rival.communicate() for rival in rivals), strict=True)
    assert answers == (f"{build(tmp_path).longest_win()}\n",) * 2
    assert "".join(notes).count("building 3-piece") == 1
    assert path.read_bytes() == intact


def test_a_file_of_version_1_is_read_and_is_what_a_build_gives(tmp_path, solved):
    stored = Tablebase.open("american6", 2, folder=shutil.copytree(FIXTURES, tmp_path / "old"))
    assert solved == []
    assert stored.probe(Board.from_fen("W:WK8:B5", "american6")) == Probe("win", 1)
    assert build(tmp_path, 2).path.read_bytes() == stored.path.read_bytes()


def test_a_file_of_version_2_is_read(tmp_path, solved):
    for version in (FIXTURES, FIXTURES.with_name("version2")):
        shutil.copytree(version, tmp_path / "old", dirs_exist_ok=True)
    stored, boards = build(tmp_path / "old", 4, distances=2), random_endgames("american6", 1000)
    assert solved == []
    expected = Tablebase.open("american6", 4).probe_batch(boards).values
    assert stored.probe_batch(boards).values.tolist() == expected.tolist()


def test_a_build_of_results_resumes_after_a_write_that_was_cut_short(tmp_path, monkeypatch, solved):
    whole = build(tmp_path / "whole", distances=2, threads=1).path.read_bytes()
    build(tmp_path, 2)
    solved.clear()
    spy = generate.solve

    def interrupted(file, entries, lookup, material):
        if material.stage == (3, 2):
            raise KeyboardInterrupt
        return spy(file, entries, lookup, material)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(generate, "solve", interrupted)
        build(tmp_path, distances=2, threads=1)
    (partial,) = tmp_path.glob("*.partial")
    partial.write_bytes(partial.read_bytes()[:-3])
    assert build(tmp_path, distances=2, threads=1).path.read_bytes() == whole
    assert len(solved) == PAIRS + 1


@pytest.mark.parametrize(
    ("damage", "redone"),
    [
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), 1),
        (lambda data: data[:536] + b"\xff" * 16 + data[552:], 1),
        (lambda data: data[:536] + data[512:536] + data[560:], 1),
        (lambda data: data[:528] + bytes(8) + data[536:], PAIRS),
        (lambda data: data[:-10], 1),
        (lambda data: data[:600], PAIRS),
        (lambda data: data.replace(b"tablebase 2", b"tablebase 3"), PAIRS),
    ],
    ids=["one bit", "place", "other record", "dictionary", "cut short", "no slices", "version"],
)
def test_damaged_results_are_mended(tmp_path, solved, damage, redone):
    path = build(tmp_path, distances=2).path
    path.write_bytes(damage(whole := path.read_bytes()))
    solved.clear()
    assert build(tmp_path, distances=2, threads=3).path.read_bytes() == whole
    assert len(solved) == redone


def test_a_long_build_logs_its_progress(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(generate, "_ENTRIES_PER_NOTE", 5000)
    build(tmp_path, distances=2)
    shares = [int(share) for share in re.findall(r"(\d+)% solved", capsys.readouterr().err)]
    assert len(shares) > 2 and shares == sorted(shares) and shares[-1] > 75


@pytest.mark.parametrize("distances", [3, 2])
def test_a_copy_maps_the_same_file(tmp_path, distances):
    tables = build(tmp_path, distances=distances)
    pickled = pickle.dumps(tables)
    assert len(pickled) < 2000
    assert pickle.loads(pickled).path == tables.path


@pytest.mark.parametrize(
    ("variant", "pieces", "message"),
    [
        ("american", 7, "too much memory and disk; the most for american is 6"),
        ("international", 6, "the most for international is 5"),
        ("turkish", 5, "the most for turkish is 4"),
        ("american6", 10**9, "the most for american6 is 6"),
        *(("american", bad, "whole number from 2 to 6") for bad in (1, -3, 2.5, "4", True)),
    ],
)
def test_impossible_sizes_are_refused(tmp_path, variant, pieces, message):
    with pytest.raises(ValueError, match=message):
        Tablebase.open(variant, pieces, folder=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("pieces", "distances", "most"), [(6, 6, 5), (3, 4, 3), (3, 1, 3)])
def test_impossible_distances_are_refused(tmp_path, pieces, distances, most):
    with pytest.raises(ValueError, match=f"distances must be a whole number from 2 to {most}"):
        Tablebase.open("american", pieces, distances=distances, folder=tmp_path)


def test_a_build_that_cannot_fit_does_not_start(tmp_path, monkeypatch, solved):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=200_000_000))
    with pytest.raises(
        ValueError, match=r"tables would take 0\.\d GiB, and this device has only 0\.2 GiB"
    ):
        Tablebase.open("american", 5, folder=tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000_000))
    with pytest.raises(OSError, match=r"need 303 MB in .* where 100 MB are free"):
        Tablebase.open("american", 5, folder=tmp_path)
    assert solved == [] and not list(tmp_path.glob("*.partial"))


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=f"cannot keep tables in .*file.*{FOLDER_VARIABLE}"):
        build(tmp_path / "file" / "tables")
