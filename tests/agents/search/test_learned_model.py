"""The search under a recurrent_fn, on a made-up game whose values can be worked out by eye."""

import numpy as np
import pytest
import torch

from checkers_agents import TreeSearch
from checkers_agents.runtime.hardware import torch_threads
from checkers_env import BatchEnv, Board, Games

GAMES = Games.from_boards([Board.from_fen("B:WK32:B1,5")])
(FIRST, SECOND) = np.flatnonzero(GAMES.observe()[1][0])
END = -1

# From each state, each action's reward, discount and next state. Actions 0 and 1 are never legal
# in checkers. FIRST passes the turn, and the other player picks -0.5 for us. SECOND costs 0.25 and
# keeps the turn, so that we pick 1, at half its worth.
TREE = {
    0: {FIRST: (0, -1, 1), SECOND: (-0.25, 0.5, 2)},
    1: {0: (-1, 0, END), 1: (0.5, 0, END)},
    2: {0: (-1, 0, END), 1: (1, 0, END)},
}


def at_the_root(_observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks)), {"embedding": np.zeros(len(masks), int)}


def in_the_tree(states, actions):
    (state,), (action,) = states, actions
    reward, discount, after = TREE[state][action]  # so it fails if asked beyond an end
    logits = np.full((1, 128), -np.inf)
    logits[0, list(TREE.get(after, [5]))] = 0
    return np.array([reward]), np.array([discount]), logits, np.zeros(1), np.array([after])


@pytest.mark.parametrize("rule", ["gumbel", "puct"])
def test_it_finds_the_minimax_values_of_the_models_game(rule):
    own = {"exploration": 20} if rule == "puct" else {}
    search = TreeSearch(
        at_the_root, 400, rule, noise=False, recurrent_fn=in_the_tree, lean=50, **own
    )
    found = search.run(GAMES)
    assert found.action == [SECOND]
    assert found.q[0, [FIRST, SECOND]] == pytest.approx([-0.5, 0.25], abs=0.01)


def test_a_node_keeps_the_sixteen_likeliest_actions():
    logits, tried = np.random.default_rng(0).permutation(128) / 1000, set()

    def model(depths, actions):
        tried.update(actions[depths > 0])
        return np.zeros(1), np.ones(1), logits[None], np.zeros(1), depths + 1

    TreeSearch(at_the_root, 100, noise=False, recurrent_fn=model).run(GAMES)
    assert tried == set(logits.argsort()[-16:])


class Scrambler(torch.nn.Module):
    """An evaluator, and with actions a model. Each row's answer depends only on its own history."""

    def forward(self, given, actions=None):
        if actions is None:
            embeddings = given.flatten(1) @ torch.arange(512.0)
            return *self.predict(embeddings), {"embedding": embeddings}
        embeddings = (7 * given + actions) % 1009
        return embeddings % 3 / 10, embeddings % 3 - 1, *self.predict(embeddings), embeddings

    def predict(self, embeddings):
        return embeddings[:, None] * torch.arange(128) % 11, embeddings % 17 / 17


def test_a_games_result_depends_neither_on_its_batch_nor_on_the_threads():
    env = BatchEnv(300, seed=0, random_plies=(0, 40))
    env.reset()
    search, games = TreeSearch(Scrambler(), 12, noise=False, recurrent_fn=Scrambler()), env.games()
    with torch_threads(2):
        together = search.run(games)
    for row in (0, 151, 299):
        alone = search.run(games.select([row]))
        np.testing.assert_equal([part[0] for part in alone], [part[row] for part in together])


@pytest.mark.parametrize(
    ("place", "wrong", "cause"),
    [
        (0, np.zeros((1, 1)), r"rewards must have the shape \(1,\)"),
        (0, np.full(1, np.nan), "not finite"),
        (2, np.zeros((1, 64)), r"logits must have the shape \(1, 128\)"),
        (2, np.full((1, 128), np.nan), "not finite"),
        (3, np.full(1, 2), "from -1 to 1"),
        (4, np.zeros((1, 3)), r"embeddings must have the shape \(1,\)"),
    ],
)
def test_a_broken_contract_is_named(place, wrong, cause):
    def model(states, actions):
        answer = list(in_the_tree(states, actions))
        answer[place] = wrong
        return answer

    with pytest.raises(ValueError, match=cause):
        TreeSearch(at_the_root, 2, recurrent_fn=model).run(GAMES)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match=r"must return \(rewards, discounts, logits, values"):
        TreeSearch(at_the_root, recurrent_fn=lambda states, _: states).run(GAMES)
    with pytest.raises(ValueError, match=r'the evaluator must return .*"embedding"'):
        TreeSearch(lambda *seen: at_the_root(*seen)[:2], recurrent_fn=in_the_tree).run(GAMES)
    with pytest.raises(ValueError, match="skip_forced has no effect with a recurrent_fn"):
        TreeSearch(at_the_root, recurrent_fn=in_the_tree, skip_forced=False)
    with pytest.raises(TypeError, match="a recurrent_fn is a torch module or a function"):
        TreeSearch(at_the_root, recurrent_fn="muzero")
