"""What an agent can count on wherever it plays: ids, `end_games`, forced moves and resigning."""

import copy
import json
import time
from collections import Counter

import gymnasium
import numpy as np
import pytest

from checkers_agents import AgentError, load_agent
from checkers_env import (
    RESIGN,
    VARIANTS,
    BatchAgent,
    BatchEnv,
    Board,
    Games,
    choose_moves,
    read_pdn,
)
from checkers_experiments.cli.main import main
from checkers_experiments.dataset import write_dataset
from checkers_experiments.evaluation import evaluate, play_match, standard_openings
from checkers_experiments.exam import take_exam
from checkers_experiments.tournament import play_tournament
from checkers_experiments.training import load_config, train

AMERICAN = "checkers_env/American-v0"


class Counting(BatchAgent):
    """Its move depends on how often it has been asked about that game."""

    def __init__(self):
        self.asked, self.pieces, self.ended = Counter(), {}, []
        self.largest_batch = self.forced = 0

    def choose_actions(self, games):
        assert games.ids.dtype == np.int64 and len(set(games.ids)) == len(games)
        assert set(self.ended).isdisjoint(games.ids.tolist())
        observations, masks = games.observe()
        self.largest_batch = max(self.largest_batch, len(games))
        self.forced += int((masks.sum(axis=1) == 1).sum())
        actions = []
        for game, planes, mask in zip(games.ids.tolist(), observations, masks, strict=True):
            pieces = planes[..., :4].sum()
            assert pieces <= self.pieces.setdefault(game, pieces)  # so it is still the same game
            self.asked[game] += 1
            self.pieces[game], legal = pieces, np.flatnonzero(mask)
            actions.append(legal[self.asked[game] % len(legal)])
        return np.array(actions)

    def end_games(self, ids):
        self.ended += ids.tolist()


def step_vector(agent, _folder, **options):
    envs = gymnasium.make_vec(AMERICAN, 12, opponent=[agent, None], max_episode_steps=30, **options)
    observations, _ = envs.reset(seed=0)
    for step in range(90):
        observations = envs.step(observations["action_mask"].argmax(axis=1))[0]
        if step == 40:
            envs.set_opponent([None, agent])
            observations, _ = envs.reset(options={"reset_mask": np.arange(12) < 5})
    envs.close()


def step_single(agent, _folder):
    env = gymnasium.make(AMERICAN, opponent=agent, max_episode_steps=30)
    observation, _ = env.reset(seed=0)
    for _ in range(150):
        observation, _, terminated, truncated, _ = env.step(observation["action_mask"].argmax())
        if terminated or truncated:
            observation, _ = env.reset()
    env.close()


def train_against(agent, folder):
    Counting.latest = agent
    (folder / "counting.py").write_text(
        f"import sys\ndef make_agent():\n    return sys.modules[{__name__!r}].Counting.latest\n"
    )
    settings = {"minutes": None, "steps": 1500, "learner.games": 16, "network.width": 16}
    settings |= {"monitor.checks": 0, "monitor.final_pairs": 0, "starts.endgame_share": 0}
    config = load_config("ppo", settings | {"opponents.agents": [str(folder / "counting.py")]})
    return train(config, folder / "run")


USES = {
    "match": lambda agent, _: play_match(agent, "random", pairs=6, max_plies=40),
    "match with itself": lambda agent, _: play_match(agent, agent, pairs=3),
    "rating": lambda agent, _: evaluate(agent, pairs=1, bots_only=True),
    "tournament": lambda agent, _: play_tournament([agent, "random", "greedy"], pairs=2, workers=0),
    "exam": lambda agent, _: take_exam(agent, positions=5, pieces=3),
    "dataset": lambda agent, folder: write_dataset(agent, folder / "rows.npz", 300),
    "boards": lambda agent, _: choose_moves(agent, standard_openings("american", 9)),
    "vector": step_vector,
    "vector, same step": lambda agent, _: step_vector(agent, _, autoreset_mode="SameStep"),
    "single": step_single,
    "league": train_against,
}


@pytest.mark.parametrize("use", USES)
def test_each_game_that_was_asked_about_ends_once_and_forced_moves_are_not_asked(use, tmp_path):
    USES[use](agent := Counting(), tmp_path)
    assert len(agent.asked) > 3 and sorted(agent.ended) == sorted(agent.asked)
    assert max(agent.asked.values()) > 1 or use == "boards"
    assert agent.forced == 0


@pytest.mark.parametrize("use", ["match", "exam", "dataset", "vector", "single", "league"])
def test_an_agent_may_ask_for_forced_moves(use, tmp_path):
    agent = Counting()
    agent.wants_forced_moves = True
    USES[use](agent, tmp_path)
    assert agent.forced > 0


def test_an_agent_with_state_plays_hundreds_of_games_as_it_plays_each_alone():
    agent, openings = Counting(), standard_openings("american", 150)
    together = play_match(agent, "alphabeta:depth=1", openings=openings, max_plies=30).played
    assert agent.largest_batch >= 200
    for pair in (0, 77, 149):
        alone = play_match(agent, "alphabeta:depth=1", openings=[openings[pair]], max_plies=30)
        assert [g.moves for g in alone.played] == [g.moves for g in together[2 * pair :][:2]]


def test_a_failed_match_still_ends_its_games():
    class Fails:
        def choose(self, board):
            raise RuntimeError("out of ideas")

    with pytest.raises(AgentError, match="out of ideas"):
        play_match(agent := Counting(), Fails(), pairs=4)
    assert agent.ended and sorted(agent.ended) == sorted(agent.asked)


def test_copies_keep_their_ids_and_new_games_get_new_ones():
    games = Games.from_boards([Board()] * 3)
    assert len({*games.ids, *Games.from_boards([Board()]).ids}) == 4
    joined = Games.concatenate([games.select([2]), games.copy()])
    assert joined.ids.tolist() == [games.ids[2], *games.ids]

    env, seen = BatchEnv(20, "american6", seed=0), set()
    env.reset()
    for _ in range(80):
        seen |= set(before := env.games().ids)
        ended, after = env.step(env.sample_actions()).terminated, env.games().ids
        assert ((after != before) == ended).all() and seen.isdisjoint(after[ended])
    env.reset()
    assert len(seen) > 40 and seen.isdisjoint(env.games().ids)


class ResignsOnBoards:
    def choose(self, board):
        return "resign"


class ResignsInBatches(BatchAgent):
    def choose_actions(self, games):
        return np.full(len(games), RESIGN)


@pytest.mark.parametrize("kind", [ResignsOnBoards, ResignsInBatches])
@pytest.mark.parametrize("variant", ["american", "american:giveaway=true"])
def test_a_resignation_loses_the_game(kind, variant, tmp_path):
    match = play_match(kind(), "random", variant, pairs=3, pdn=tmp_path / "games.pdn")
    assert (match.losses, match.endings, match.illegal_a) == (6, {"resignation": 6}, 0)
    for record in read_pdn(tmp_path / "games.pdn"):
        assert record.tags[record.result.title()] == "random:version=1"
        assert record.tags["Termination"] == "resignation"

    env = gymnasium.make(AMERICAN, variant=variant, opponent=kind(), seat=0)
    mask = env.reset(seed=0)[0]["action_mask"]
    observation, reward, terminated, *_ = env.step(mask.argmax())
    assert (reward, terminated, observation["action_mask"].any()) == (1, True, False)
    assert str(env.unwrapped.board().outcome()) == "Black wins: White resigned"

    envs = gymnasium.make_vec(AMERICAN, 3, variant=variant, opponent=kind(), seat=0)
    masks = envs.reset(seed=0)[0]["action_mask"]
    observations, rewards, terminated, *_ = envs.step(masks.argmax(axis=1))
    assert rewards.tolist() == [1] * 3 and terminated.all()
    assert (observations["observation"] == observation["observation"]).all()


@pytest.mark.parametrize("kind", [ResignsOnBoards, ResignsInBatches])
def test_a_resignation_fails_the_exam_and_is_a_loss_in_a_dataset(kind, tmp_path):
    exam = take_exam(kind(), positions=10, pieces=3)
    assert exam.wins_converted.value == exam.draws_held.value == 0

    class ResignsAsSecond(BatchAgent):
        def choose_actions(self, games):
            return np.where(games.to_play == 1, RESIGN, games.observe()[1].argmax(axis=1))

    write_dataset(ResignsAsSecond(), tmp_path / "rows.npz", 5, random_plies=0)
    rows = np.load(tmp_path / "rows.npz")
    assert rows["result"].tolist() == [1] * 5 and rows["to_play"].tolist() == [0] * 5


def test_a_learner_is_paid_for_its_opponents_resignation(tmp_path):
    train_against(ResignsInBatches(), tmp_path)
    metrics = json.loads((tmp_path / "run/metrics.jsonl").read_text().splitlines()[-1])
    assert metrics["opponents/counting.py/mean_score"] == 1


@pytest.mark.parametrize(
    "answer",
    ["'1-32'", "'I would rather not say'", "None", "board.parse_move('1-32')", "np.array([-1])"],
)
def test_an_illegal_move_stops_the_match_or_forfeits_its_game(answer, tmp_path, capsys):
    method = "choose_actions(self, games)" if "np." in answer else "choose(self, board)"
    (file := tmp_path / "sloppy.py").write_text(
        "import numpy as np\nfrom checkers_env import BatchAgent\n"
        f"class Sloppy({'BatchAgent' * ('np.' in answer)}):\n    def {method}:\n"
        f"        return {answer.replace('[-1]', '[-1] * len(games)')}\nmake_agent = Sloppy\n"
    )
    command = ["match", "random", str(file), "--pairs", "3", "--move-timeout", "inf", "--json"]
    assert main(command) != 0
    assert "sloppy.py failed in" in capsys.readouterr().err
    assert main([*command, "--illegal", "forfeit"]) == 0
    result = json.loads(capsys.readouterr().out)
    expected = {"wins": 6, "illegal_a": 0, "illegal_b": 6, "endings": {"forfeit": 6}}
    assert result.items() >= expected.items()


def test_a_forfeit_touches_no_other_game_and_hides_no_bug():
    class SlipsWithKings(BatchAgent):
        def choose_actions(self, games):
            observations, masks = games.observe()
            return np.where(observations[..., 1].any(axis=(1, 2)), -1, masks.argmax(axis=1))

    class Sound(BatchAgent):
        def choose_actions(self, games):
            return games.observe()[1].argmax(axis=1)

    class Buggy:
        def choose(self, board):
            return board.legal_moves()[99]

    slips, sound = (
        play_match(kind(), "alphabeta:depth=1", pairs=20, illegal="forfeit")
        for kind in (SlipsWithKings, Sound)
    )
    assert 0 < slips.illegal_a == slips.endings["forfeit"] < 40
    for cut, whole in zip(slips.played, sound.played, strict=True):
        assert cut.moves == whole.moves[: len(cut.moves) if cut.ending == "forfeit" else None]
    with pytest.raises(AgentError, match="IndexError"):
        play_match(Buggy(), "random", pairs=1, illegal="forfeit")


def test_ratings_and_tournaments_can_count_forfeits():
    class Babbles:
        def choose(self, board):
            return "pass"

    rungs = evaluate(Babbles(), pairs=1, bots_only=True, illegal="forfeit").rungs
    assert all(rung.match.illegal_a == rung.match.games for rung in rungs)
    result = play_tournament([Babbles(), "random"], pairs=2, workers=0, illegal="forfeit")
    assert result.matches[0]["illegal_a"] == 4


def test_a_copied_environment_ends_only_the_games_that_its_agent_file_knows(tmp_path):
    (tmp_path / "strict.py").write_text(
        f"import sys\ndef make_agent():\n    return sys.modules[{__name__!r}].Counting()\n"
    )
    agent = load_agent(tmp_path / "strict.py")
    env = gymnasium.make(AMERICAN, opponent=agent, seat=1).unwrapped
    env.reset(seed=0)
    twin, reloaded = copy.deepcopy([env, agent])
    twin.close()
    env.close()
    assert (len(reloaded.ended), len(agent.ended)) == (0, 1)


def test_a_wrapper_is_not_taken_for_the_agent_that_it_holds(tmp_path):
    class Wrapper(BatchAgent):
        wrapped = load_agent("alphabeta:depth=1")

        def choose_actions(self, games):
            return self.wrapped.choose_actions(games)

    write_dataset(Wrapper(), tmp_path / "rows.npz", 20)
    assert np.isnan(np.load(tmp_path / "rows.npz")["value"]).all()


def test_waiting_is_wall_time_and_not_cpu_time():
    class Sleeps:
        def choose(self, board):
            time.sleep(0.02)
            return board.legal_moves()[0]

    class Works:
        def choose(self, board):
            began = time.process_time()
            while time.process_time() < began + 0.02:
                pass
            return board.legal_moves()[0]

    times = play_match(Sleeps(), Works(), pairs=2, max_plies=4).to_dict()
    assert times["cpu_seconds_a"] < 0.01 < 0.02 <= times["seconds_a"]
    assert times["cpu_seconds_b"] >= 0.02


@pytest.mark.parametrize("variant", VARIANTS)
def test_moves_from_the_log_are_those_that_a_board_gives(variant):
    for game in play_match("random", load_agent("random", 5), variant, pairs=2).played:
        board, actions = game.opening.copy(), []
        for move in game.moves:
            actions += board.actions(move)
            board.push(move)
        assert tuple(actions) == game.actions and board.outcome() == game.outcome
        assert board.fen() == game.board().fen() and len(game.seconds) == len(game.moves)
