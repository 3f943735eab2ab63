import copy
import pickle
import warnings
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from checkers_env import ENV_IDS, VARIANTS, BatchAgent, IllegalMoveError
from tests.env.envs.playing import hop, legal, random_actions, same, started

AMERICAN, SMALL = ENV_IDS["american"], ENV_IDS["american6"]
BAIT = "B:WK25:B18"  # after 18-22, White takes the last man


class FirstMove:
    def __init__(self):
        self.asked = 0

    def choose(self, board):
        self.asked += 1
        return str(board.legal_moves()[0])


class FirstAction(BatchAgent):
    def __init__(self):
        self.batches = []

    def choose_actions(self, games):
        self.batches.append(len(games))
        return games.observe()[1].argmax(1)


class Dice:
    def __init__(self):
        self.reseed(None)

    def reseed(self, seed):
        self.rng = np.random.default_rng(seed)

    def choose(self, board):
        moves = board.legal_moves()
        return moves[self.rng.integers(len(moves))]


class Cheat(BatchAgent):
    def choose_actions(self, games):
        return np.zeros(len(games), int)


def make(env_id=AMERICAN, vector=False, **options):
    if vector:
        return gymnasium.make_vec(env_id, 1, **options)
    return gymnasium.make(env_id, **options).unwrapped


def act(env, action):
    """One step of a single game or of a vector of one."""
    if isinstance(env, gymnasium.Env):
        return env.step(action)
    observation, *results, info = env.step([action])
    return {key: value[0] for key, value in observation.items()}, *np.ravel(results), info


both_kinds = pytest.mark.parametrize("vector", [False, True])


@pytest.mark.filterwarnings("error", "ignore:An illegal action forfeited")
@pytest.mark.parametrize("variant", VARIANTS)
def test_gymnasium_accepts_each_id(variant):
    env = make(ENV_IDS[variant])
    assert env.rules == VARIANTS[variant]
    check_env(env)


@pytest.mark.filterwarnings("error", "ignore:An illegal action forfeited")
def test_gymnasium_accepts_an_opponent_that_can_be_reseeded():
    check_env(make(opponent=[Dice(), FirstAction()], seat=1), skip_render_check=True)


@both_kinds
def test_the_loser_is_paid_and_sees_the_end_from_its_own_side(vector):
    env = make(vector=vector)
    env.reset(seed=0, options={"fen": BAIT})
    observation, *results, _ = act(env, hop(started(BAIT), "18-22"))
    assert results == [-1, True, False]
    assert np.argwhere(observation["observation"]).tolist() == [[3, 4, 3]]  # the king on 18
    assert legal(observation) == []


@both_kinds
def test_the_winner_is_paid_after_its_last_hop(vector):
    env, names = make(vector=vector, opponent=(opponent := FirstMove())), started("W:W18:B6,14")
    env.reset(seed=0, options={"fen": "W:W18:B6,14"})
    assert list(act(env, hop(names, "18x9"))[1:4]) == [0, False, False]
    observation, *results, _ = act(env, hop(names, "9x2"))
    assert results == [1, True, False]
    assert np.argwhere(observation["observation"]).tolist() == [[0, 3, 1]]
    assert opponent.asked == 0


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_learner_sees_what_its_aec_agent_would(variant, seat):
    env, aec = make(ENV_IDS[variant], opponent=FirstAction(), seat=seat), started(None, variant)
    rng, learner = np.random.default_rng(seat), f"player_{seat}"
    observation, info = env.reset(seed=0)
    reward, ended = 0, False
    while True:
        while aec.agent_selection != learner and not aec.terminations[learner]:
            aec.step(legal(aec.last()[0])[0])
        assert same(observation, aec.observe(learner))
        assert (env.action_masks() == observation["action_mask"]).all()
        assert (reward, ended) == (aec.rewards[learner], aec.terminations[learner])
        assert info == {"seat": seat, "opponent": 0}
        if ended:
            break
        action = random_actions(observation["action_mask"], rng)
        observation, reward, ended, _, info = env.step(action)
        aec.step(action)
    assert env.board().moves == aec.board().moves


@pytest.mark.parametrize(
    ("variant", "opponent", "mode", "cap"),
    [
        *((variant, FirstAction, AutoresetMode.NEXT_STEP, None) for variant in VARIANTS),
        ("american6", FirstMove, AutoresetMode.NEXT_STEP, 12),
        ("russian", FirstMove, AutoresetMode.SAME_STEP, None),
        ("american6", FirstAction, AutoresetMode.SAME_STEP, 12),
        ("american6", FirstAction, AutoresetMode.DISABLED, 12),
    ],
)
def test_the_native_vector_equals_gymnasiums_own(variant, opponent, mode, cap):
    env_id, options = (
        ENV_IDS[variant],
        {"opponent": opponent(), "seat": 1, "max_episode_steps": cap},
    )
    native = gymnasium.make_vec(env_id, 3, autoreset_mode=mode, **options)
    plain = gymnasium.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **options)
    assert native.observation_space == plain.observation_space
    assert native.action_space == plain.action_space
    results, rng, ends = native.reset(seed=0), np.random.default_rng(0), 0
    assert data_equivalence(results, plain.reset(seed=0), exact=True)
    while ends < 7:
        assert native.observation_space.contains(results[0])
        actions = random_actions(native.action_masks(), rng)
        results, expected = native.step(actions), plain.step(actions)
        ended = results[2] | results[3]
        if "final_info" in results[4]:  # Gymnasium leaves the other games' entries at 0
            results[4]["final_info"]["seat"] *= ended
        assert data_equivalence(results, expected, exact=True)
        ends += ended.sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            with pytest.raises(RuntimeError, match="reset_mask"):
                native.step(actions)
            results, expected = (v.reset(options={"reset_mask": ended}) for v in (native, plain))
            assert same(results[0], expected[0])


def test_after_a_partial_reset_only_those_games_have_info():
    env, chosen = gymnasium.make_vec(ENV_IDS["american"], 3), np.array([False, True, False])
    env.reset(seed=0)
    _, info = env.reset(options={"reset_mask": chosen})
    assert info["_seat"].tolist() == info["_opponent"].tolist() == chosen.tolist()


@both_kinds
def test_illegal_actions_forfeit_with_one_warning(vector):
    env = make(vector=vector)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for seed in range(3):
            env.reset(seed=seed)
            observation, *results, _ = act(env, 0)
            assert results == [-1, True, False]
            assert legal(observation) == []
    assert ["forfeited" in str(warning.message) for warning in caught] == [True]


def test_illegal_actions_raise_when_asked_and_change_no_game():
    single, many = make(illegal="raise"), gymnasium.make_vec(AMERICAN, 3, illegal="raise", seat=0)
    for env, action, cause in ((single, 0, "the learner"), (many, [85, 85, 0], "in game 2")):
        env.reset(seed=0)
        before = env.action_masks()
        with pytest.raises(IllegalMoveError, match=cause):
            env.step(action)
        assert (env.action_masks() == before).all()


@both_kinds
@pytest.mark.parametrize("cheat", [Cheat(), SimpleNamespace(choose=lambda board: "9-13")])
def test_a_cheating_opponent_is_named_and_the_learner_never_plays_for_it(vector, cheat):
    env = make(vector=vector, opponent=cheat, seat=0)
    env.reset(seed=0)
    with pytest.raises(IllegalMoveError, match="the opponent"):
        act(env, 85)
    with pytest.raises(RuntimeError, match="reset"):
        act(env, 85)


@both_kinds
def test_a_game_that_ends_before_the_learner_moves_is_replaced(vector):
    env = make(vector=vector, starts=["W:W18:B14", "B:W21-32:B1-12"], seat=0)
    for seed in range(8):
        assert env.reset(seed=seed)[0]["action_mask"].sum() == 7
    with pytest.raises(ValueError, match="before the learner's first move"):
        env.reset(options={"fen": "W:W18:B14"})


def test_seats_and_opponents_are_drawn_evenly():
    pool = [FirstAction(), FirstAction(), None]
    single = make(opponent=pool)
    infos = [single.reset(seed=seed)[1] for seed in range(300)]
    drawn = {key: [info[key] for info in infos] for key in infos[0]}
    for info in (drawn, gymnasium.make_vec(AMERICAN, 300, opponent=pool).reset(seed=0)[1]):
        assert np.bincount(info["seat"]) == pytest.approx([150, 150], abs=35)
        assert np.bincount(info["opponent"]) == pytest.approx([100, 100, 100], abs=35)


def test_each_opponent_answers_for_all_its_games_at_once():
    pool = [FirstAction(), FirstAction()]
    _, info = gymnasium.make_vec(AMERICAN, 40, opponent=pool, seat=1).reset(seed=0)
    assert [agent.batches for agent in pool] == [[n] for n in np.bincount(info["opponent"])]


@pytest.mark.parametrize("in_place", [False, True])
@both_kinds
def test_a_change_of_pool_waits_for_the_next_game(vector, in_place):
    old, new = FirstMove(), FirstMove()
    env = make(vector=vector, opponent=(pool := [old]), seat=0)
    env.reset(seed=0)
    if in_place:
        pool[0] = new
    else:
        env.set_opponent(new)
    act(env, 85)
    assert (old.asked, new.asked) == (1, 0)
    env.reset()
    act(env, 85)
    assert (old.asked, new.asked) == (1, 1)


def test_running_games_keep_their_opponent_while_others_restart():
    agents = [FirstMove() for _ in range(3)]
    env = gymnasium.make_vec(AMERICAN, 6, opponent=agents[0], seat=0)
    env.reset(seed=0)
    for agent, first in ((agents[1], 1), (agents[2], 3)):
        env.set_opponent([agent])
        env.reset(options={"reset_mask": np.arange(6) >= first})
    env.step([85] * 6)
    assert [agent.asked for agent in agents] == [1, 2, 3]


def rollout(env, steps=60):
    seen = [env.reset(seed=3)]
    for _ in range(steps):
        seen.append(env.step(seen[-1][0]["action_mask"].argmax(1)))
    return tuple(seen)


def test_a_seed_repeats_a_vector_of_mixed_opponents():
    env = gymnasium.make_vec(SMALL, 8, opponent=[None, Dice(), FirstAction()], random_plies=(0, 3))
    first = rollout(env)
    assert {-1, 1} <= set(np.ravel([step[1] for step in first[1:]]))
    assert data_equivalence(first, rollout(env), exact=True)


def test_the_default_opponent_plays_every_move():
    single = make(seat=1)
    replies = {single.reset(seed=seed)[0]["observation"].tobytes() for seed in range(60)}
    many = gymnasium.make_vec(AMERICAN, 60, seat=1).reset(seed=0)[0]["observation"]
    assert len(replies) == 7
    assert {planes.tobytes() for planes in many} == replies


@both_kinds
@pytest.mark.parametrize("clone", [copy.copy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_exactly(vector, clone):
    env = make(vector=vector, random_plies=3)
    env.reset(seed=0)
    twin = clone(env)
    for _ in range(10):
        action = env.action_masks().argmax()
        assert data_equivalence(act(env, action), act(twin, action), exact=True)


def test_a_vector_renders_each_game_in_mid_jump_too():
    env = gymnasium.make_vec(AMERICAN, 2, render_mode="ansi")
    env.reset(seed=0, options={"fen": "B:W14,16,23:B9,11"})
    names = started("B:W14,16,23:B9,11")
    env.step([hop(names, "9x18"), hop(names, "11x20")])
    captions = [text.splitlines()[-1] for text in env.render()]
    assert captions == ["Black jumps on from 18", "Black to move"]


@both_kinds
@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"opponent": "random"}, TypeError, "load_agent"),
        ({"opponent": [FirstMove]}, TypeError, "an object with choose"),
        ({"opponent": []}, ValueError, "at least one"),
        ({"seat": "black"}, ValueError, "seat"),
    ],
)
def test_bad_arguments_are_named(vector, options, error, cause):
    with pytest.raises(error, match=cause):
        make(vector=vector, **options)


@both_kinds
def test_a_step_before_reset_says_so(vector):
    with pytest.raises(RuntimeError, match="reset"):
        act(make(vector=vector), 85)


def seeded_games(seeds):
    """For each game, all that it shows over several episodes."""
    options = {"random_plies": (0, 4), "opponent": [None, FirstAction()], "max_episode_steps": 6}
    envs = gymnasium.make_vec(SMALL, len(seeds), **options)
    shown = []
    for seed in (seeds, None):
        observations, infos = envs.reset(seed=seed)
        for _ in range(20):
            planes = observations["observation"].reshape(len(seeds), -1)
            shown += [planes, infos["seat"][:, None], infos["opponent"][:, None]]
            observations, *_, infos = envs.step(envs.action_masks().argmax(1))
    return [game.tobytes() for game in np.hstack(shown)]


def test_a_game_with_a_seed_from_a_list_depends_on_that_seed_alone():
    a, b, again = seeded_games([5, 6, 5])
    assert a == again != b
    assert seeded_games(np.array([6, 7]))[0] == b
    first, second = seeded_games([None, 5]), seeded_games((None, 5))
    assert first[1] == second[1] == a
    assert first[0] != second[0]


def test_a_list_of_seeds_reseeds_the_opponents_and_one_seed_replaces_it():
    envs = gymnasium.make_vec(AMERICAN, 8, opponent=Dice(), seat=1)
    plain = envs.reset(seed=3)
    assert data_equivalence(envs.reset(seed=range(8)), envs.reset(seed=list(range(8))))
    assert envs.get_attr("np_random_seed") == tuple(range(8))
    assert data_equivalence(envs.reset(seed=3), plain)
    for seeds, message in [([1, 2], "8 seeds"), ([-1] * 8, "seed")]:
        with pytest.raises(ValueError, match=message):
            envs.reset(seed=seeds)


@pytest.mark.filterwarnings("ignore:An illegal action")
def test_call_and_attributes_answer_as_in_gymnasiums_own_vector():
    def answers(mode):
        options = {"starts": "B:W14,23,32:B9", "seat": 0, "render_mode": "rgb_array"}
        envs = gymnasium.make_vec(AMERICAN, 2, mode, **options)
        envs.reset(seed=[3, 4])
        envs.step(np.array([(32 - 9) * 4, 0]))  # into a capture, and a forfeit
        envs.set_attr("label", ["a", "b"])
        envs.set_attr("double", lambda number: 2 * number)
        with pytest.raises(ValueError, match=r"2 (values|environments)"):
            envs.set_attr("label", [1, 2, 3])
        with pytest.raises(AttributeError, match="missing"):
            envs.get_attr("missing")
        names = "label rules render_mode observation_space action_space np_random_seed"
        return (
            [envs.get_attr(name) for name in names.split()],
            [mask.tolist() for mask in envs.call("action_masks")],
            [(board.fen(), board.outcome()) for board in envs.call("board")],
            [picture.shape for picture in envs.call("render")],
            envs.call("double", number=4),
            envs.call("set_opponent", [None, FirstMove()]),
        )

    assert answers("vector_entry_point") == answers("sync")


def test_call_sets_the_opponent_and_set_attr_refuses_what_would_have_no_effect():
    envs, opponent = gymnasium.make_vec(AMERICAN, 3, seat=1), FirstMove()
    envs.call("set_opponent", opponent)
    envs.set_attr("render_mode", "ansi")
    envs.reset()
    assert opponent.asked == 3
    assert all(isinstance(text, str) for text in envs.render())
    with pytest.raises(AttributeError, match="rules"):
        envs.set_attr("rules", VARIANTS["german"])
