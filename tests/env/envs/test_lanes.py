"""Games stepped four to a vector are those that are stepped one by one."""

import os
import random
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from checkers_env import VARIANTS, BatchEnv, IllegalMoveError, get_rules
from checkers_env.devices import cpu
from checkers_env.engine.lanes import LANES
from checkers_env.engine.rule_masks import DRAW_PLANES, PIECE_PLANES, rule_masks_of
from tests.env.rules.sampling import random_rules

# From the engine that stepped one game at a time, and knew a repetition by its hash.
DIGESTS = {
    "american": 1218240242,
    "german": 1321259732,
    "international": 3432937035,
    "russian": 1147294149,
    "brazilian": 946019763,
    "turkish": 3105835443,
    "american6": 3143286779,
    "american:ply_limit=none,repetition_limit=10": 3804728776,
    "turkish:size=6,rows=1,progress=crowning": 2107996656,
    "russian:size=4,rows=1": 126322889,
    "international:ply_limit=none,repetition_limit=2": 2248323205,
    "german:size=10,crowning=after_turn,captured_leave=at_once": 814331957,
}


def digest(variant, games=256, steps=800):
    env, checksum = BatchEnv(games, variant, 3, threads=1, random_plies=(0, 6), max_steps=700), 0
    env.reset()
    for number in range(steps):
        step = env.step(env.sample_actions())
        shown = [step.observation, step.action_mask, step.reward, step.terminated, step.truncated]
        for array in [*shown, step.to_play, *[step.final_observation] * (number % 20 == 0)]:
            checksum = zlib.crc32(array, checksum)
    return checksum


@pytest.mark.parametrize(
    "variant", [pytest.param(v, marks=[pytest.mark.slow] * (v not in VARIANTS)) for v in DIGESTS]
)
def test_lanes_give_the_recorded_games(variant):
    assert digest(variant) == DIGESTS[variant]


@pytest.mark.parametrize("variant", DIGESTS)
def test_words_give_the_recorded_games(variant, monkeypatch):
    monkeypatch.setattr(cpu, "FEWEST_FOR_LANES", 10**9)
    assert digest(variant) == DIGESTS[variant]


MIXES = [
    pytest.param(random_rules(random.Random(n)), id=f"mix{n}", marks=[pytest.mark.slow] * (n > 0))
    for n in range(12)
]


@pytest.mark.parametrize("rules", [*(name for name in VARIANTS if name not in DIGESTS), *MIXES])
def test_lanes_and_a_rest_agree_with_words_in_any_rules(rules, monkeypatch):
    by_lanes = digest(rules, games=131, steps=300)
    monkeypatch.setattr(cpu, "FEWEST_FOR_LANES", 10**9)
    assert digest(rules, games=131, steps=300) == by_lanes


@pytest.mark.parametrize(
    "board",
    [
        *(f"american:size={n},mirrored={m}" for n in (4, 6, 8, 10) for m in ("false", "true")),
        *(f"turkish:size={n}" for n in (6, 8)),
    ],
)
def test_the_strips_of_any_board_cover_it_and_each_fits_a_byte(board):
    rules = get_rules(f"{board},rows=1")
    masks = rule_masks_of(rules)
    firsts, length = masks["strip_cells"][: masks["strip_count"]], masks["strip_length"]
    assert {first + n for first in firsts for n in range(length)} == set(range(rules.size**2))
    squares = masks["cell_masks"][: len(firsts) * length] & ~DRAW_PLANES
    assert set(squares.tolist()) <= {0, *(PIECE_PLANES << bit for bit in range(8))}
    assert length % LANES == 0


@pytest.mark.parametrize("game", [0, 126, 129])
def test_an_illegal_action_in_any_lane_changes_no_game(game):
    env = BatchEnv(130, seed=0)
    env.reset()
    actions, before = env.sample_actions(), env.state_dict()["games"]
    actions[game] = 2**40
    with pytest.raises(IllegalMoveError, match=f"in game {game},"):
        env.step(actions)
    assert (env.state_dict()["games"] == before).all()


@pytest.mark.slow
def test_a_cpu_with_only_its_baseline_instructions_gives_the_same_games(tmp_path):
    check = (
        "from tests.env.envs.test_lanes import DIGESTS, digest\n"
        "assert all(digest(name) == DIGESTS[name] for name in ('american', 'international'))"
    )
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    root = Path(__file__).parents[3]
    subprocess.run([sys.executable, "-c", check], cwd=root, env=os.environ | plain, check=True)
