import copy
import pickle
import subprocess
import sys

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test

import checkers_env
from checkers_env import ENV_IDS, VARIANTS, Board, IllegalMoveError, Outcome
from tests.env.envs.playing import hop, legal, play, random_actions, same, started


def farewells(env):
    """What each agent is told as it leaves."""
    told = {}
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        assert type(terminated) is type(truncated) is bool
        assert legal(observation) == []
        told[agent] = reward, terminated, truncated
        env.step(None)
    return told


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", VARIANTS)
def test_pettingzoo_accepts_each_registered_id(variant):
    def make(**options):
        return pettingzoo.make("aec", ENV_IDS[variant], random_plies=(0, 4), **options)

    assert make().rules == VARIANTS[variant]
    api_test(make(), num_cycles=300)
    seed_test(make)
    render_test(make)


def test_the_ids_are_versioned():
    assert ENV_IDS["american"] == "checkers_env/American-v0"
    assert ENV_IDS["american6"] == "checkers_env/American6-v0"


def test_the_same_agent_acts_again_in_a_multi_jump():
    env = started("B:W14,23,32:B9,12")
    assert legal(env.last()[0]) == [hop(env, "9x18")]
    play(env, "9x18")
    assert env.agent_selection == "player_0"
    assert legal(env.last()[0]) == [hop(env, "18x27")]
    assert legal(env.observe("player_1")) == []
    assert env.board().fen() == "B:W14,23,32:B9,12"
    play(env, "18x27")
    assert env.agent_selection == "player_1"
    assert [str(move) for move in env.board().moves] == ["9x18x27"]


def test_no_other_piece_takes_over_a_jump():
    env = started("B:W14,16,23:B9,12")
    play(env, "9x18")
    assert legal(env.last()[0]) == [hop(env, "18x27")]
    with pytest.raises(IllegalMoveError):
        play(env, "12x19")


def test_the_shorter_capture_is_legal():
    env = started("B:W14,16,23:B9,11")
    assert set(legal(env.last()[0])) == {hop(env, "9x18"), hop(env, "11x20")}


@pytest.mark.parametrize(
    ("variant", "fen", "hops", "after"),
    [
        ("american", "B:W26,27:B22", "22x31", "W:W27:BK31"),
        ("american", "B:W26,27,5:BK22", "22x31 31x24", "W:W5:BK24"),
        ("turkish", "W:Wh6,a2:Bh7,e8", "h6xh8", "B:Wa2,Kh8:Be8"),
        ("turkish", "W:Wg6,a2:Bg7,f8,a7", "g6xg8 g8xe8", "B:Wa2,Ke8:Ba7"),
        ("german", "W:WK15:B16,18,24,25,26", "15x22 22x31 31x20 20x11", "B:WK11:B25"),
    ],
)
def test_where_a_turn_ends(variant, fen, hops, after):
    env = started(fen, variant)
    mover = env.agent_selection
    for text in hops.split():
        assert env.agent_selection == mover
        play(env, text)
    assert env.agent_selection != mover
    assert env.board().fen() == Board.from_fen(after, variant).fen()


def test_a_win_is_paid_after_the_last_hop_only():
    env = started("W:W18:B6,14")
    play(env, "18x9")
    assert env.rewards == {"player_0": 0, "player_1": 0}
    play(env, "9x2")
    assert env.rewards == {"player_0": -1, "player_1": 1}
    assert farewells(env) == {"player_0": (-1, True, False), "player_1": (1, True, False)}
    assert env.board().outcome() == Outcome("white", "no_pieces")


def test_the_loser_is_paid_for_its_last_move():
    env = started("W:WK29:B18")
    play(env, "29-25 18-22 25x18")
    assert farewells(env)["player_0"] == (-1, True, False)


def test_a_draw_by_rule_terminates():
    env = started("B:WK29:BK4")
    play(env, "4-8 29-25 8-4 25-29 " * 2)
    assert set(farewells(env).values()) == {(0, True, False)}


@pytest.mark.parametrize(("cap", "steps"), [({"max_steps": 3}, 3), ({"max_cycles": 2}, 4)])
def test_a_step_cap_truncates(cap, steps):
    env = pettingzoo.make("aec", ENV_IDS["american"], random_plies=5, **cap)
    for seed in range(2):
        env.reset(seed=seed)
        for _ in range(steps):
            env.step(legal(env.last()[0])[0])
        assert set(farewells(env).values()) == {(0, False, True)}


def test_a_win_on_the_capped_step_is_no_truncation():
    env = started("W:W18:B6,14", max_steps=2)
    play(env, "18x9 9x2")
    assert farewells(env)["player_1"] == (1, True, False)


@pytest.mark.parametrize("action", ["9-13", -1, 128, 2**70])
def test_an_illegal_action_raises_and_changes_nothing(action):
    env = started()
    play(env, "9-13")
    action = hop(env, action) if isinstance(action, str) else action
    before = pickle.dumps(env)
    with pytest.raises(IllegalMoveError, match=r"illegal for player_1, whose legal actions are \["):
        env.step(action)
    assert pickle.dumps(env) == before


@pytest.mark.parametrize("hops", ["", "9x18"])
def test_an_illegal_action_forfeits_when_asked(hops):
    env = started("B:W14,23,32:B9,12", illegal="forfeit")
    play(env, hops)
    env.step(0)
    assert farewells(env) == {"player_0": (-1, True, False), "player_1": (1, True, False)}
    assert env.board().outcome() == Outcome("white", "resignation")


@pytest.mark.parametrize("kind", [np.int8, np.uint64, np.array])
def test_actions_may_be_numpy_integers(kind):
    env = started()
    env.step(kind(hop(env, "9-13")))
    assert str(env.board().moves[0]) == "9-13"


@pytest.mark.parametrize("action", [None, 85.0, "9-13", [85]])
def test_what_is_no_integer_never_forfeits(action):
    env = started(illegal="forfeit")
    with pytest.raises(TypeError, match="one integer"):
        env.step(action)
    assert not env.last()[2]


def test_observations_share_no_memory():
    env = started()
    first = env.last()[0]
    kept = copy.deepcopy(first)
    for array in env.last()[0].values():
        array[...] = 1
    assert same(env.last()[0], kept)
    play(env, "9-13")
    assert same(first, kept)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
@pytest.mark.parametrize("variant", ["american", "international"])
def test_a_copy_in_mid_jump_goes_on_exactly(variant, clone):
    env, rng = started(None, variant, random_plies=(2, 6), max_steps=150), np.random.default_rng(1)
    while not env.last()[0]["observation"][..., 4].any():
        env.step(random_actions(env.last()[0]["action_mask"], rng))

    def rest_of_game_and_next_opening(env):
        seen, rng = [], np.random.default_rng(2)
        for agent in env.agent_iter():
            observation, *told = env.last()
            seen.append((agent, env.state().tobytes(), legal(observation), told))
            env.step(random_actions(observation["action_mask"], rng) if seen[-1][2] else None)
        moves = env.board().moves
        env.reset()
        return seen, moves, env.board().fen()

    twin = clone(env)
    assert rest_of_game_and_next_opening(env) == rest_of_game_and_next_opening(twin)


def test_the_board_is_a_copy():
    env = started()
    env.board().push("9-13")
    assert env.board().fen() == Board().fen()


def test_openings_follow_the_seed():
    env = checkers_env.env(random_plies=(2, 8))

    def openings(seed):
        env.reset(seed=seed)
        return [(env.board().fen(), env.reset())[0] for _ in range(10)]

    assert openings(1) == openings(1) != openings(2)
    assert len(set(openings(1))) > 7


def test_each_game_draws_one_of_the_starts():
    starts = {"W:W18:B6,14", "B:WK29:BK4"}
    env = started(starts=sorted(starts))
    assert {(env.reset(), env.board().fen())[1] for _ in range(20)} == starts


def test_a_fen_holds_for_one_game_and_other_options_are_ignored():
    env = checkers_env.env(random_plies=4)
    env.reset(seed=0, options={"fen": "W:W18:B6,14", "unknown": 1})
    assert env.board().fen() == "W:W18:B6,14"
    env.reset()
    assert len(env.board().pieces()) > 20


@pytest.mark.parametrize(("fen", "cause"), [("B:W33:B1", "off the board"), ("B:W18", "is over")])
def test_a_bad_fen_leaves_the_game_as_it_was(fen, cause):
    env = started()
    before = pickle.dumps(env)
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=5, options={"fen": fen})
    assert pickle.dumps(env) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"illegal": "forfiet"}, "did you mean 'forfeit'"),
        ({"render_mode": "rgb"}, "render_mode"),
        ({"max_cycles": 0}, "max_cycles"),
        ({"random_plies": (3, 2)}, "random_plies"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        checkers_env.env(**options)


def test_options_are_a_dict():
    with pytest.raises(TypeError, match="options must be a dict"):
        checkers_env.env().reset(options="W:W18:B14")


def test_calls_out_of_order_say_so():
    env = checkers_env.env(render_mode="ansi")
    late = (lambda: env.step(None), env.last)
    for call in (*late, lambda: env.observe("player_0"), env.agent_iter, env.state, env.render):
        with pytest.raises(RuntimeError, match="reset"):
            call()
    env.reset(options={"fen": "W:W18:B14"})
    with pytest.raises(ValueError, match="unknown agent"):
        env.observe("black")
    play(env, "18x9")
    with pytest.raises(ValueError, match="only valid action is None"):
        env.step(0)
    farewells(env)
    for call in late:
        with pytest.raises(RuntimeError, match="game is over"):
            call()


def test_playing_loads_neither_torch_nor_pillow():
    program = (
        "import sys, checkers_env; env = checkers_env.env(); env.reset(); env.step(85);"
        "checkers_env.BatchEnv(2).reset(); assert not {'torch', 'PIL'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
