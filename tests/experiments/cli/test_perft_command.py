import pytest

from checkers_experiments.cli.main import main

RING = "B:W14,15,22,23,32:BK10"


def tables(capsys, *arguments):
    """The first two columns of each table that the command prints."""
    assert main(["perft", *arguments]) == 0
    _heading, *blocks = capsys.readouterr().out.strip().split("\n\n")
    return [dict(row.split()[:2] for row in block.splitlines()[1:]) for block in blocks]


def test_leaves_by_depth(capsys):
    assert tables(capsys, "4", "--variant", "international") == [
        {"1": "9", "2": "81", "3": "658", "4": "4,265"}
    ]


def test_the_default_is_american_to_depth_8(capsys):
    assert list(tables(capsys)[0].items())[-1] == ("8", "845,931")


def test_divide_splits_the_last_count(capsys):
    assert tables(capsys, "2", "--fen", RING, "--divide") == [
        {"1": "2", "2": "4"},
        {"10x17x26x19x10": "2", "10x19x26x17x10": "2"},
    ]


def test_merged_routes_are_listed_once(capsys):
    assert tables(capsys, "2", "--fen", RING, "--divide", "--merge-routes") == [
        {"1": "1", "2": "2"},
        {"10x17x26x19x10": "2"},
    ]


def test_a_lost_position_has_nothing_to_divide(capsys):
    assert tables(capsys, "1", "--fen", "B:W18", "--divide") == [{"1": "0"}, {}]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["0"], "depth must be from 1 to 64"),
        (["65"], "depth must be from 1 to 64"),
        (["--variant", "rusian"], "did you mean 'russian'?"),
        (["--fen", "B:W33"], "square 33 is off the board"),
        (["--fen", ""], "bad FEN"),
    ],
)
def test_bad_input_is_refused_before_any_count(capsys, arguments, cause):
    assert main(["perft", *arguments]) == 2
    printed = capsys.readouterr()
    assert (printed.out, cause in printed.err) == ("", True)
