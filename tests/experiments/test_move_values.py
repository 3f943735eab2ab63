"""`checkers dataset --move-values`."""

import json

import numpy as np
import pytest

from checkers_agents import AlphaBeta, Tablebase
from checkers_agents.learners import DatasetReader
from checkers_env import BatchAgent, Board
from checkers_env.playing.player import Player
from checkers_experiments.cli.main import main
from checkers_experiments.dataset import write_dataset
from checkers_experiments.move_values import MoveValuer

WON_AT_LENGTH = "W:WK18,K19:BK1"  # two kings against one in the double corner


class CountsMen(BatchAgent):
    """Its value is a tenth of the mover's lead. It notes the games that it is asked about."""

    def __init__(self):
        self.open_games = set()

    def choose_actions(self, games):
        return self.decide(games)[0]

    def decide(self, games):
        self.open_games.update(games.ids.tolist())
        seen, masks = games.observe()
        lead = seen[..., :2].sum(axis=(1, 2, 3)) - seen[..., 2:4].sum(axis=(1, 2, 3))
        return masks.argmax(axis=1), masks / masks.sum(axis=1, keepdims=True), lead / 10

    def end_games(self, ids):
        self.open_games -= set(ids.tolist())


@pytest.fixture
def values_in(tmp_path):
    """By move, in the last position of a record."""

    def values(fen, moves, variant="american", **options):
        (tmp_path / "a.pdn").write_text(f'[FEN "{fen}"]\n{moves} *')
        options = {"valued_by": CountsMen(), "tables": 3, "overwrite": True} | options
        write_dataset(
            tmp_path / "a.pdn", tmp_path / "a.npz", variant=variant, move_values=True, **options
        )
        board, (*earlier, last) = Board.from_fen(fen, variant), moves.split()
        for move in earlier:
            board.push(move)
        with np.load(tmp_path / "a.npz") as file:
            q = file["q"][-len(board.actions(last))]
        return {
            str(move): round(float(q[board.actions(move)[0]]), 3) for move in board.legal_moves()
        }

    return values


def test_each_legal_action_has_the_tables_value_or_else_a_search(tmp_path):
    options = "--variant=american6 --positions=300 --skip-forced --move-values --tables=3"
    assert main(["dataset", "alphabeta:depth=2", f"--out={tmp_path}/a.npz", *options.split()]) == 0
    plain = write_dataset(
        AlphaBeta(2), tmp_path / "b.npz", 300, variant="american6", skip_forced=True
    )
    with np.load(tmp_path / "a.npz") as file, np.load(plain.path) as without:
        q, legal, facts = file["q"], file["action_mask"] != 0, json.loads(file.zip.comment)
        assert all(np.array_equal(file[name], without[name]) for name in without.files)
    assert q.dtype == np.float32 and np.array_equal(np.abs(q) <= 1, legal)
    assert (facts["valued_by"], facts["tables"]) == ("alphabeta:depth=2,version=1", 3)
    batch = DatasetReader(tmp_path / "a.npz").load()
    np.testing.assert_allclose(batch.q, np.nan_to_num(q), atol=1e-3)

    games = batch.games()
    covered, results, plies = Tablebase.open("american6", 3).probe_batch(games)
    sure = covered & (games.records["plies_left"] > np.maximum(plies, 1)) & (plies > 0)
    assert sure.sum() > 5 and np.array_equal(np.nanmax(q[sure], axis=1), results[sure])
    first = games.select([0] * legal[0].sum())
    first.step(np.flatnonzero(legal[0]))
    choosing = first.observe()[1].sum(axis=1) > 1
    expected = -AlphaBeta(2).decide(first).value
    assert choosing.any() and np.array_equal(q[0, legal[0]][choosing], expected[choosing])


def test_a_value_is_the_movers_through_captures_and_forced_replies(values_in):
    start = Board().fen()
    values = values_in(start, "11-15 22-18 15x22 25x18 12-16", valued_by=(agent := CountsMen()))
    assert (values["12-16"], values["10-15"]) == (0, -0.1) and not agent.open_games
    assert values_in("B:W10,11,18,30,31,32:B1,7", "7x16") == {"7x14x23": -0.2, "7x16": -0.3}


def test_a_win_that_the_count_would_cut_short_is_left_to_the_search(values_in):
    assert set(values_in(WON_AT_LENGTH, "18-14").values()) == {1}
    assert set(values_in(WON_AT_LENGTH, "18-14", "american:ply_limit=6").values()) == {0.1}
    assert set(values_in(WON_AT_LENGTH, "18-14", tables=0).values()) == {0.1}


def test_a_move_that_draws_by_repetition_is_worth_a_draw(values_in):
    fen, there_and_back = "B:WK18,K19:BK1", "1-5 18-22 5-1 22-18"
    values = values_in(fen, f"{there_and_back} {there_and_back}")
    assert values.pop("22-18") == 0 and set(values.values()) == {1}
    assert values_in(fen, f"{there_and_back} {there_and_back} 1-6")["1-6"] == -1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--move-values --tables=0", "gives moves but no values; name an agent that does"),
        ("--valued-by=champion", "have no effect without --move-values"),
        ("--move-values --valued-by=champion --variant=american:ply_limit=9", "was made for"),
    ],
)
def test_values_that_cannot_be_had_are_refused(options, cause, tmp_path, capsys):
    command = ["dataset", "random", f"--out={tmp_path}/a.npz", "--positions=9", *options.split()]
    assert main(command) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_win_of_unknown_length_that_comes_too_late_is_left_to_the_search(tmp_path):
    board = Board.from_fen(WON_AT_LENGTH, "american:ply_limit=6")
    tables = Tablebase.open(board.rules, 3, distances=2, folder=tmp_path)
    assert tables.probe(board).result == "win"
    assert max(MoveValuer(Player(AlphaBeta(2)), tables).of_moves(board).values()) < 1


def test_an_agent_that_only_has_values_can_value_moves():
    class Gloomy(BatchAgent):
        def choose_actions(self, games):
            return games.observe()[1].argmax(axis=1)

        def values(self, games):
            return np.full(len(games), -0.25)

    assert set(MoveValuer(Player(Gloomy()), None).of_moves(Board()).values()) == {0.25}
