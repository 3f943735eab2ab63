"""`checkers dataset`."""

import json
import os
import struct
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import pairwise

import numpy as np
import pytest

from checkers_agents import AgentError, AlphaBeta, Random, load_agent
from checkers_env import RESIGN, Board, Games, games_to_arrays, read_pdn
from checkers_env.playing.player import Player
from checkers_experiments.cli.main import main
from checkers_experiments.dataset import write_dataset

GAMES = """[Result "1-0"]
1. 11-15 22-18 2. 15x22 25x18 1-0

[Result "0-1"]
1. 11-20 0-1

[Result "*"]
1. 11-15 22-17 *
"""


@pytest.fixture
def written(tmp_path):
    def write(source, *arguments, **options):
        write_dataset(source, tmp_path / "rows.npz", *arguments, overwrite=True, **options)
        with np.load(tmp_path / "rows.npz") as file:
            return dict(file)

    return write


def test_a_file_gives_the_rows_of_games_to_arrays_and_a_split_with_no_shared_position(
    written, reference
):
    file = reference / "pdn" / "tinsley.pdn"
    rows = written(file, 6000)
    games = [game for game, _ in zip(read_pdn(file), range(200), strict=False)]
    sound = games_to_arrays(game for game in games if not game.error)
    for name in ("observation", "action_mask", "action", "to_play", "result"):
        np.testing.assert_array_equal(rows[name], getattr(sound, name)[:6000], strict=True)
    seen = [planes.tobytes() for planes in rows["observation"][..., :6]]
    pairs = set(zip(seen, rows["key"].tolist(), rows["test"].tolist(), strict=True))
    assert len(pairs) == len(set(seen)) == len(set(rows["key"])) < 6000
    assert np.mean([test for _, _, test in pairs]) == pytest.approx(0.1, abs=0.02)
    assert 0.2 < rows["forced"].mean() < 0.3


def test_a_faulty_game_is_left_out_and_named(tmp_path, capsys):
    (tmp_path / "games.pdn").write_text(GAMES)
    out = tmp_path / "a.npz"
    assert main(["dataset", str(tmp_path / "games.pdn"), "--out", str(out), "--skip-forced"]) == 0
    assert "Games left out: 1" in capsys.readouterr().err
    with np.load(out) as file:
        assert file["game"].tolist() == [0, 0, 0, 2, 2]
        np.testing.assert_array_equal(file["result"], [1, -1, -1, np.nan, np.nan])
        facts = {"format": 2, "encoding": 0, "variant": "american", "source": "games.pdn"}
        assert json.loads(file.zip.comment).items() >= facts.items()


@pytest.mark.parametrize(
    ("agent", "variant", "spread"),
    [
        ("pretrained:sims=8", "american", True),
        ("pretrained:sims=4,rule=gumbel,temperature=1", "american", True),
        ("champion:nodes=50", "russian", False),
        ("mcts:sims=20", "american6", True),
    ],
)
def test_self_play_has_the_searchs_policy_and_value(written, agent, variant, spread):
    rows = written(agent, 400, variant=variant, random_plies=0)
    policy, chose = rows["policy"], ~rows["forced"]
    assert {len(column) for column in rows.values()} == {400}
    assert policy.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert not policy[rows["action_mask"] == 0].any()
    assert (policy.max(axis=1) < 0.9).any() == spread
    assert np.abs(rows["value"][chose]).max() <= 1 and rows["value"][chose].std() > 0.01
    game, own = Games.from_boards([Board(variant)]), np.flatnonzero(rows["game"] == 0)
    for row in own:
        assert (game.observe()[0] == rows["observation"][row]).all()
        game.step([rows["action"][row]])
    assert game.finished[0] and (rows["result"][own] == game.rewards[0, rows["to_play"][own]]).all()


@pytest.mark.parametrize("skip_forced", [False, True])
def test_each_row_is_a_transition_to_the_next(written, skip_forced):
    rows = written("random", 301, variant="american6", random_plies=0, skip_forced=skip_forced)
    for row, action in enumerate(rows["action"]):
        if row == 0 or rows["terminated"][row - 1]:
            game = Games.from_boards([Board("american6")])
        (observation,), (mover,) = game.observe()[0], game.to_play
        game.step([action])
        while skip_forced and game.observe()[1].sum() == 1:
            game.step(game.observe()[1].argmax(axis=1))
        expected = {
            "observation": observation,
            "next_observation": game.observe()[0][0],
            "next_action_mask": game.observe()[1][0],
            "next_to_play": game.to_play[0],
            "reward": game.rewards[0, mover],
            "discount": 0 if game.finished[0] else 1 if game.to_play[0] == mover else -1,
            "terminated": game.finished[0],
            "truncated": row == 300 and not game.finished[0],
        }
        assert [name for name in expected if (rows[name][row] != expected[name]).any()] == []
    assert set(rows["discount"]) == {-1, 0, 1} and rows["truncated"].any()


def test_a_record_ends_by_its_result_or_by_the_board_or_is_truncated(written, tmp_path):
    resigned, drawn = '[Result "0-1"]\n1. 11-15 0-1', '[Result "1/2-1/2"]\n1. 11-15 1/2-1/2'
    taken = '[Result "*"]\n[FEN "W:W18:B14"]\n1... 18x9 *'
    (tmp_path / "games.pdn").write_text("\n\n".join([GAMES, resigned, drawn, taken]))
    rows = written(tmp_path / "games.pdn", variant="american")
    last = rows["terminated"] | rows["truncated"]
    assert rows["game"][last].tolist() == [0, 2, 3, 4, 5] and not rows["reward"][~last].any()
    assert rows["reward"][last].tolist() == [-1, 0, -1, 0, 1]
    assert rows["discount"][last].tolist() == [0, -1, 0, 0, 0]
    unfinished = Games.from_boards([list(read_pdn(tmp_path / "games.pdn"))[2].end()])
    assert (rows["next_observation"][rows["truncated"]] == unfinished.observe()[0]).all()
    assert rows["next_action_mask"][last].any(axis=1).tolist() == [0, 1, 0, 0, 0]


def test_values_are_the_movers(written):
    rows = written("alphabeta:depth=2", 3000)
    assert np.corrcoef(rows["value"], rows["result"])[0, 1] > 0.5


def test_an_agent_that_only_chooses_moves_has_no_value(written):
    class WholeTurns:
        choose = load_agent("greedy").choose

    rows = written(WholeTurns(), 300, variant="international")
    assert np.isnan(rows["value"]).all()
    assert (rows["policy"].argmax(axis=1) == rows["action"]).all()
    assert any(a == b for a, b in pairwise(rows["to_play"][rows["game"] == 0]))  # a multi-jump


@pytest.mark.parametrize("base", [AlphaBeta, Random])
def test_a_subclass_that_plays_otherwise_is_recorded_as_it_plays(base, written):
    class First(base):
        def choose_actions(self, games):
            return games.observe()[1].argmax(axis=1)

    rows = written(First(), 200)
    assert (rows["action"] == rows["action_mask"].argmax(axis=1)).all()
    assert (rows["policy"].max(axis=1) == 1).all() and np.isnan(rows["value"]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"value": None}, "must give actions"),
        ({"policy": 7}, "sum to 1"),
        ({"value": 50}, "-1 to 1"),
    ],
)
def test_a_faulty_decision_is_blamed_on_its_agent(change, cause, written):
    class Faulty(AlphaBeta):
        def decide(self, games):
            found = super().decide(games)
            return found._replace(**{k: v and getattr(found, k) + v for k, v in change.items()})

    with pytest.raises(AgentError, match=cause):
        written(Faulty(1), 10)


@pytest.mark.parametrize("keeps_state", [False, True])
def test_an_agent_may_use_one_buffer_for_all_its_policies(written, keeps_state):
    class Frugal(Random):
        buffer = np.empty((20_000, 128), np.float32)
        end_games = (lambda self, ids: None) if keeps_state else None

        def policy(self, games):
            self.buffer[: len(games)] = super().policy(games)
            return self.buffer[: len(games)]

    rows = written(Frugal(), 9000)
    assert np.array_equal(rows["policy"] > 0, rows["action_mask"] > 0)


def test_an_agent_that_is_asked_in_several_batches_may_use_one_buffer_too():
    class OneByOne(Player):
        def _batch_size(self, count):
            return 1

    class Frugal(Random):
        chances, worth = np.empty((1, 128), np.float32), np.empty(1)

        def policy(self, games):
            self.chances[:] = super().policy(games)
            return self.chances

        def values(self, games):
            self.worth[:] = games.to_play
            return self.worth

    player, games = OneByOne(Frugal()), Games.from_boards([Board(), Board.from_fen("W:W30:B1")])
    assert np.array_equal(player.policy(games) > 0, games.observe()[1])
    assert player.values(games).tolist() == [0, 1]


@pytest.mark.parametrize("cut", [np.s_[:1], np.s_[:, :5]])
def test_a_policy_of_another_shape_is_blamed_on_its_agent(cut, written):
    class Faulty(Random):
        def policy(self, games):
            return super().policy(games)[cut]

    with pytest.raises(AgentError, match=r"policy\(games\) must give an array of shape"):
        written(Faulty(), 100)


@pytest.mark.parametrize("samples", [False, True])
def test_an_agent_that_resigns_at_once_gives_no_positions(samples, written):
    class Quitter:
        wants_forced_moves, temperature = True, samples
        policy = staticmethod(Random().policy)

        def choose_actions(self, games):
            return np.full(len(games), RESIGN)

    with pytest.raises(ValueError, match="gives no positions"):
        written(Quitter(), 100)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_pipe_gets_the_same_bytes_as_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.npz")
    with ThreadPoolExecutor(1) as reader:
        piped = reader.submit(pipe.read_bytes)
        write_dataset("random", pipe, 500)
    assert piped.result() == write_dataset("random", tmp_path / "file.npz", 500).path.read_bytes()


def test_the_seed_decides_the_rows(written):
    first, again, other = (written("random", 500, seed=seed)["key"] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def test_a_seed_gives_the_rows_of_release_0_2(written):
    rows = written("random", 10_000)
    columns = (
        rows[name].tobytes() for name in ("observation", "action", "policy", "result", "key")
    )
    assert sha256(b"".join(columns)).hexdigest()[:12] == "ecebcec093b7"


def test_each_entry_is_described_alike_before_its_data_and_in_the_directory(tmp_path):
    path = write_dataset("random", tmp_path / "rows.npz", 9000).path
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
        for info in archive.infolist():
            local = struct.unpack_from("<8xH4xI", path.read_bytes(), info.header_offset)
            assert local == (zipfile.ZIP_DEFLATED, info.CRC)


def test_memory_does_not_grow_with_the_rows(tmp_path):
    peaks = []
    for positions in (100, 10_000, 60_000):  # the first only warms up
        tracemalloc.start()
        write_dataset("random", tmp_path / f"{positions}.npz", positions)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("random --out kept.npz", "--overwrite"),
        ("random --out a.csv", "must end in .npz"),
        ("random --out no/a.npz", "existing folder"),
        ("random --out a.npz --positions 0", "positions must be"),
        ("random --out a.npz --test-share 2", "test_share must be"),
        ("missing.pdn --out a.npz", "missing.pdn"),
        ("empty.pdn --out a.npz", "gives no positions"),
        ("rnadom --out a.npz", "did you mean 'random'"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(
    arguments, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.npz").write_text("mine")
    (tmp_path / "empty.pdn").touch()
    assert main(["dataset", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert sorted(file.name for file in tmp_path.iterdir()) == ["empty.pdn", "kept.npz"]
