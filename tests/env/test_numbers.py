"""Every whole-number argument takes NumPy's integers, and names itself when it refuses."""

import gymnasium
import numpy as np
import pytest

import checkers_env
from checkers_env import ENV_IDS, BatchEnv, Board, Rules, get_rules, perft, variant_name
from checkers_env.envs.versus_vector import VersusVectorEnv

USES = {
    "rows": lambda n: Board(Rules(rows=n)),
    "ply_limit": lambda n: Rules(ply_limit=n),
    "repetition_limit": lambda n: Rules(repetition_limit=n),
    "depth": lambda n: perft(Board(), n),
    "num_games": lambda n: BatchEnv(n).reset(),
    "max_steps": lambda n: BatchEnv(1, max_steps=n),
    "max_cycles": lambda n: checkers_env.env(max_cycles=n),
    "random_plies": lambda n: checkers_env.env(random_plies=n).reset(),
    "num_envs": VersusVectorEnv,
    "max_episode_steps": lambda n: gymnasium.make_vec(ENV_IDS["german"], 1, max_episode_steps=n),
}


@pytest.mark.parametrize("name", USES)
def test_integers_pass_and_nothing_else_does(name):
    for good in (np.int8(2), np.uint64(2), np.array(2), 2.0):
        USES[name](good)
    for bad in (2.5, "2", True, -2, 2**70):
        with pytest.raises(ValueError, match=f"{name} must be a whole number"):
            USES[name](bad)


def test_a_pictures_size_is_a_whole_number():
    assert Board().picture(np.uint8(200)).image().size == (200, 200)
    with pytest.raises(ValueError, match="pixels must be a whole number"):
        Board().picture(200.5)


def test_rules_keep_plain_values():
    rules = Rules(size=np.int8(10), must_take_most=np.True_, kings=np.str_("fly"))
    name = "american:size=10,kings=fly,must_take_most=true"
    assert (variant_name(rules), repr(rules)) == (name, repr(get_rules(name)))


def test_rules_written_with_floats_hold_integers():
    rules = get_rules("american:rows=2.0,ply_limit=1e3,repetition_limit=2.0")
    assert variant_name(rules) == "american:rows=2,ply_limit=1000,repetition_limit=2"
    assert Board(rules).fen() == Board.from_fen("B:W25-32:B1-8").fen()


def test_random_plies_are_a_number_or_a_pair():
    def opening(random_plies):
        return BatchEnv(9, seed=0, random_plies=random_plies).reset().observation.tobytes()

    assert opening((2, 6)) == opening([2, 6]) == opening(np.array([2, 6])) != opening(2)
    for bad in ((), (1, 2, 3), range(2, 4), (6, 2), (1, None)):
        with pytest.raises(ValueError, match="random_plies must"):
            opening(bad)
