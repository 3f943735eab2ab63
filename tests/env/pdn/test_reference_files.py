import io
import re

import pytest

from checkers_env import read_openings, read_pdn, write_pdn


@pytest.mark.parametrize(
    ("name", "variant", "count", "bad"),
    [
        ("tinsley.pdn", "american", 724, [541]),
        ("russian_1998.pdn", "russian", 460, []),
        ("valid/OCA_2.0.pdn", "american", 43, []),
        ("valid/inferno.pdn", "american", 68, []),
        ("valid/ussr1947.pdn", "russian", 153, []),
        ("valid/wk2003.pdn", "international", 23, []),
        ("valid/mrcd2000kval.pdn", "czech", 40, []),
        ("valid/mrcd2006.pdn", "czech", 44, []),
        ("valid/mrcd2007.pdn", "czech", 102, []),
        ("malformed/mrdrcd07.pdn", "czech", 72, []),
        ("malformed/mrdrcd08.pdn", "czech", 40, []),
    ],
)
def test_collections_replay(reference, name, variant, count, bad):
    games = list(read_pdn(reference / "pdn" / name))
    assert len(games) == count
    assert [game.number for game in games if game.error] == bad
    assert {game.rules.name for game in games} == {variant}
    assert all(game.result for game in games)
    for game in games[::20]:  # Board agrees with the replay, captured squares and all
        board = game.start()
        assert [board.push(str(move)) for move in game.moves] == game.moves
        assert game.end().fen() == board.fen()


def test_tinsleys_bad_game(reference):
    game = list(read_pdn(reference / "pdn" / "tinsley.pdn"))[540]
    assert game.error.startswith("game 541, line 5588: ply 123: '32-28' is illegal")
    assert len(game.moves) == 122


def test_the_italian_championship_replays_but_for_one_last_move(reference):
    """That move is written by its ends, and two captures of three men each share them."""
    games = list(read_pdn(reference / "pdn" / "valid" / "Campionato Assoluto 2005.pdn"))
    assert len(games) == 53 and {game.rules.name for game in games} == {"italian"}
    (bad,) = [game for game in games if game.error]
    assert "ply 26: '3x26' is ambiguous" in bad.error and "3x10x17x26 or 3x10x19x26" in bad.error
    assert len(bad.moves) == 25 and "3x26 {Nero Vince} 0-1" in bad.source


def test_valid_files_parse(reference):
    paths = sorted((reference / "pdn" / "valid").iterdir())
    assert paths
    for path in paths:
        games = list(read_pdn(path))
        assert games, path.name
        if events := len(re.findall(rb"\[(?:Event|Dati) ", path.read_bytes())):
            assert len(games) == events, path.name
        for game in games:  # what fails is the play, never the grammar
            assert not game.error or re.search("is illegal|is ambiguous|bad FEN", game.error), (
                path.name
            )


@pytest.mark.parametrize("folder", ["valid", "malformed"])
def test_files_survive_a_round_trip(reference, folder):
    def contents(games):
        return [(g.rules, g.fen, effects(g), g.notes, g.result, bool(g.error)) for g in games]

    def effects(game):  # where a king lands between two victims on one line is not written
        return [(move.path[0], move.captures, move.path[-1]) for move in game.moves]

    for path in sorted((reference / "pdn" / folder).iterdir()):
        games, written = list(read_pdn(path)), io.StringIO()
        assert write_pdn(written, games) > 0
        assert contents(read_pdn(io.StringIO(written.getvalue()))) == contents(games), path.name


def test_the_table_of_three_move_openings(reference):
    boards = read_openings(reference / "three_move_openings.tsv")
    assert [len(board.moves) for board in boards] == [3] * 174
