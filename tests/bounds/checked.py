"""Plays with every index checked. `test_bounds.py` runs it, with the names of the parts to play."""

import random
import sys

import numpy as np
import pytest
from numba.cpython import slicing

from checkers_env import (
    VARIANTS,
    BatchEnv,
    Board,
    Games,
    PdnGame,
    games_to_arrays,
    get_rules,
    perft,
)
from checkers_env.devices.cpu import FEWEST_FOR_LANES
from checkers_env.engine.compiling import kernel, outlined
from checkers_env.engine.game import GAME
from checkers_env.engine.history import HISTORY
from tests.bounds.extremes import EXTREMES, LOOSE
from tests.env.rules.sampling import random_rules

LIGHT = [extreme for extreme in EXTREMES if extreme.size < 1000]  # the others take seconds a call
ENDLESS = "ply_limit=none,repetition_limit=none"  # so that the ring of past positions wraps round


def forbid_negative_indices():
    """Numba counts them from the end, which would hide a stray NO_HOP or NONE."""
    slicing.fix_index = lambda _builder, index, _size: index


@outlined
def _past_position(game, index):
    return game.history[index]


@kernel
def _peek(games, game, index):
    return _past_position(games[game], index)


def checks_bite():
    games = np.zeros(2, GAME)
    assert _peek(games, 1, HISTORY - 1) == 0
    for game, index in [(2, 0), (-1, 0), (0, HISTORY), (0, -1)]:
        with pytest.raises(IndexError):
            _peek(games, game, index)


def rule_sets(derived):
    rng = random.Random(0)
    named = [get_rules(name) for name in (*VARIANTS, f"american6:{ENDLESS}")]
    return named + [random_rules(rng) for _ in range(derived)]


def play_hops(env, steps):
    """The parts of a step one by one. Together they take as long again to compile."""
    env.reset()
    games = Games(env.rules, env.records)
    for _ in range(steps):
        if games.finished.any():
            env.reset()
        actions = env.sample_actions()
        assert games.observe()[1][np.arange(len(env)), actions].all()
        games.step(actions)


def play_steps(env, steps):
    step = env.reset()
    for _ in range(steps):
        actions = env.sample_actions()
        assert step.action_mask[np.arange(len(env)), actions].all()
        step = env.step(actions)
    assert step.final_observation.shape == step.observation.shape


def engine(scale=1, play_batch=play_hops, extremes=LIGHT):
    rng = random.Random(0)
    for rules in rule_sets(derived=6 * scale):
        play_batch(BatchEnv(4 * scale, rules, seed=0, random_plies=(0, 9)), steps=200 * scale)
        for _ in range(scale):
            board = Board(rules)
            while (moves := board.legal_moves()) and len(board.moves) < 300:
                board.push(rng.choice(moves))
    for extreme in extremes:
        board = extreme.board()
        moves = board.legal_moves()
        longest = max(moves, key=lambda move: len(move.path))
        hops = Games.from_boards([board]).observe()[1].sum()
        sizes = {"routes": len(moves), "hops": hops, "length": len(longest.captures)}
        assert sizes[extreme.measure] == extreme.size, (extreme, sizes)
        play_batch(BatchEnv(1, board.rules, seed=0, starts=board), steps=len(longest.path))
        board.push(longest)


def lanes():
    for variant in ("american", "international", "turkish", "american6"):
        play_steps(BatchEnv(FEWEST_FOR_LANES, variant, seed=0), steps=200)


def longer_games():
    engine(scale=3, play_batch=play_steps, extremes=EXTREMES)
    for extreme in LIGHT:
        board = extreme.board()
        moves = board.legal_moves()
        assert perft(board, 1) == len(moves)
        board.push(max(moves, key=lambda move: len(move.path)))
        game = PdnGame.from_board(board)
        assert game.end().fen() == board.fen()
        assert len(games_to_arrays(game)) == len(board.moves[0].path) - 1


def play_with(agent, rules):
    """Games from random openings, and one hop in the extreme positions."""
    env = BatchEnv(3, rules, seed=0, random_plies=(0, 60))
    env.reset()
    for _ in range(12):
        env.step(agent.choose_actions(Games(rules, env.records.copy())))
    if boards := [e.board() for e in LIGHT if get_rules(e.variant) == rules]:
        games = Games.from_boards(boards)
        games.step(agent.choose_actions(games))  # which refuses an illegal action


def played_rules():
    return dict.fromkeys([*rule_sets(derived=2), get_rules(LOOSE)])


def bots():
    from checkers_agents import load_agent

    for name in ("random", "greedy", "mcts:sims=8", "alphabeta:depth=2", "alphabeta:nodes=150"):
        for rules in played_rules():
            play_with(load_agent(name), rules)
    for variant in ("american", "international", "turkish"):  # International's has patterns
        play_with(load_agent("champion:nodes=150"), get_rules(variant))


def searches():
    import torch

    from checkers_agents import ModelAgent, TreeSearch
    from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
    from checkers_agents.networks.quantized import QuantizedNetwork

    torch.manual_seed(0)
    torch.set_num_threads(1)
    for number, rules in enumerate(played_rules()):
        shape = NetworkConfig(width=8, blocks=0, exposure=True, exchanges=number % 2 == 1)
        network = BuiltInNetwork(rules, shape)
        for weight in network.parameters():
            torch.nn.init.normal_(weight, std=0.3)
        for sims, rule in [(0, "solver"), (24, "solver"), (8, "gumbel"), (8, "puct")]:
            play_with(ModelAgent(network, sims, rule), rules)
        gated = {"body": "gated", "width": (8, 17, 40)[number % 3], "blocks": number % 2}
        shape = shape.model_copy(update=gated)
        search = TreeSearch(QuantizedNetwork(BuiltInNetwork(rules, shape)), 5)
        for count in (1, 17):
            search.run(Games.from_boards([Board(rules)] * count))


if __name__ == "__main__":
    forbid_negative_indices()
    for part in (checks_bite, *(globals()[name] for name in sys.argv[1:])):
        part()
        print(part.__name__, "passed", flush=True)
