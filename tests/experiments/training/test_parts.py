"""A learner's replaceable parts, and the edits and attributes that must not be lost silently."""

import copy

import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent, TreeSearch, load_agent
from checkers_agents.learners import DQN, PPO, AlphaZero, Learner
from checkers_env import Board, Games
from checkers_env.engine.encoding import REPEATED
from checkers_experiments.training import resume, train
from tests.agents.learners.test_targets import learner_of, played
from tests.experiments.training.test_opponents import learner_against
from tests.experiments.training.test_own_network import written
from tests.experiments.training.tiny import rows, stop_after, tiny, weights, whole_and_resumed

SMALL = {"games": 8, "rollout": 4, "batch_size": 16}
SEARCH = {"search": {"simulations": 2}}
KINGS = "W:WK4:BK29"  # too far apart to meet in a few plies


def test_each_part_can_be_replaced():
    seen = []

    class Mine(AlphaZero):
        class Actor(AlphaZero.Actor):
            def step(self, chosen):
                return super().step(chosen).with_columns({"game": torch.arange(8)})

        class Replay(AlphaZero.Replay):
            def draw(self, places, count, random):
                return super().draw(places[places % 8 == 5], count, random)

        class Updater(AlphaZero.Updater):
            def step(self, batch, loss_of):
                seen.append((batch.game.unique().tolist(), loss_of(batch).requires_grad))

    learner = learner_of(Mine, **SMALL, **SEARCH)
    before = learner.network.policy.weight.clone()
    learner.iterate(0.5)
    assert seen == [([5], True)] * 4
    assert torch.equal(learner.network.policy.weight, before)


def test_only_a_subclass_that_adds_no_code_inherits_graphable():
    class Settings(PPO):
        class Config(PPO.Config):
            unused: int = 0

    class Loss:
        def loss(self, batch, output): ...

    class Mixed(Loss, PPO): ...

    class Acts(PPO):
        class Actor(PPO.Actor): ...

    class Declared(Mixed):
        graphable = True

    assert Settings.graphable and Declared.graphable
    assert not (Mixed.graphable or Acts.graphable or Learner.graphable)


def test_sequences_cross_rollouts_and_stop_at_a_restart():
    learner = learner_of(DQN, **SMALL, window=3, n_steps=9)
    for iteration in range(5):
        learner.iterate(0)
        assert bool(learner.optimizer.state_dict()) == (iteration >= 2)
        learner.env.restart([3], [Board()])
    steps = learner.replay.sequences(200, 9, learner.random)
    follows = (steps.next.observation[:-1] == steps.observation[1:]).flatten(2).all(dim=2)
    assert torch.equal(follows, ~steps.ended[:-1]) and steps.truncated.any()
    assert learner.replay.trajectory().truncated[:, 3].nonzero().flatten().tolist() == [3, 7]
    with pytest.raises(ValueError, match="holds 12 steps"):
        learner.replay.sequences(1, 13, learner.random)


def test_a_restart_within_a_rollout_truncates_the_game():
    class Mine(PPO):
        class Actor(PPO.Actor):
            def step(self, chosen):
                transitions = super().step(chosen)
                self.env.restart([1], [KINGS])
                return transitions

    truncated = played(learner_of(Mine, games=2, rollout=3)).truncated
    assert truncated[:2].tolist() == [[False, True]] * 2


def test_an_opponent_plays_its_side_of_a_restarted_game():
    learner = learner_against({"random": load_agent("random")}, games=32)
    played(learner)
    learner.env.restart(range(32), [Board()] * 32)
    trajectory = played(learner)
    assert set(trajectory.to_play[0].tolist()) == {0, 1}
    assert (trajectory.to_play[:8] == trajectory.to_play[0]).all()


def test_ids_follow_the_games_of_a_rollout():
    learner, ids = learner_of(PPO, variant="american6", games=8), []

    def act(_batch):
        ids.append(learner.env.games().ids)
        return {"action": torch.from_numpy(learner.env.sample_actions())}

    ended = learner.rollout(act, 60).ended.numpy()
    assert ended.sum() > 8
    assert np.array_equal(np.diff(ids, axis=0) != 0, ended[:-1])


@pytest.mark.parametrize("variant", ["american:ply_limit=6", "international", "turkish"])
def test_a_batchs_games_are_the_games_that_were_played(variant):
    learner, real = learner_of(PPO, variant=variant, games=16), []

    def act(_batch):
        real.append(learner.env.games())
        return {"action": torch.from_numpy(learner.env.sample_actions())}

    trajectory = learner.rollout(act, 120)
    games, real = trajectory.games(), Games.concatenate(real)
    assert np.array_equal(games.keys, real.keys) and len(set(games.ids)) == len(games)
    assert all(map(np.array_equal, games.observe(), real.observe()))
    for each in (games, real):
        each.step(trajectory.action.flatten())
    assert games.mid_capture.any() and np.array_equal(games.finished, real.finished)
    planes = [np.delete(each.observe()[0], REPEATED, axis=3) for each in (games, real)]
    assert np.array_equal(*planes)
    assert np.array_equal(trajectory.next.games().finished, trajectory.terminated.flatten())


@pytest.mark.parametrize("where", ["loss", "gradient_step", "targets"])
def test_an_edit_of_the_policy_target_takes_effect(where):
    def edit(self, batch, *more):
        batch.policy_target[:] = 0
        return getattr(AlphaZero, where)(self, batch, *more)

    learner = learner_of(type("Mine", (AlphaZero,), {where: edit}), **SMALL, **SEARCH)
    assert learner.iterate(0).metrics["losses/policy_loss"] == 0


@pytest.mark.parametrize("where", ["loss", "gradient_step", "targets"])
@pytest.mark.parametrize("name", ["observation", "action_mask", "to_play", "ended", "next"])
def test_an_edit_of_what_follows_from_the_columns_is_refused(where, name):
    def edit(self, batch, *more):
        (batch.next.observation if name == "next" else getattr(batch, name)).fill_(1)
        return getattr(PPO, where)(self, batch, *more)

    learner = learner_of(type("Mine", (PPO,), {where: edit}), **SMALL)
    with pytest.raises(ValueError, match="cannot be set or edited"):
        learner.iterate(0)


def test_assigning_a_column_loses_no_later_edit_of_another():
    batch = played(learner_of(AlphaZero, **SMALL, **SEARCH)).flatten()
    target, observation = batch.policy_target, batch.observation
    batch.value_target = -batch.value_target
    target.zero_()
    assert not batch[:4].policy_target.any()
    observation.zero_()
    with pytest.raises(ValueError, match="cannot be set or edited"):
        batch[:4]


def test_changes_to_the_games_that_would_have_no_effect_are_refused():
    learner = learner_of(PPO, **SMALL)
    with pytest.raises(AttributeError, match="restart"):
        learner.env.starts = [KINGS]
    with pytest.raises(ValueError, match="cannot replace its env"):
        learner.env = None
    with pytest.raises(ValueError, match="class attribute Actor"):
        learner.actor = copy.copy(learner.actor)

    def act(_batch):
        learner.env.restart([0], [KINGS])
        return {"action": torch.from_numpy(learner.env.sample_actions())}

    with pytest.raises(ValueError, match="`act` changed the games"):
        learner.rollout(act, 1)


def test_a_shaped_draw_is_still_a_draw():
    class Mine(AlphaZero):
        def collect(self):
            trajectory = super().collect()
            return trajectory.with_columns({"reward": trajectory.reward + 0.01})

    own = {"wdl": True, "variant": "american:ply_limit=2", "trace_decay": 1}
    learner = learner_of(Mine, KINGS, **own, **SMALL, **SEARCH)
    assert (played(learner).draw_target == 1).all()
    assert learner.iterate(0).metrics["selfplay/draw_rate"] == 1


@pytest.mark.parametrize(
    ("call", "each"),
    [
        (lambda network, batch: network(batch.observation), 1),
        (lambda network, batch: network.predict(batch.observation), 1),
        (lambda network, batch: TreeSearch(network, 3).run(batch.games()), 4),
        (lambda network, batch: TreeSearch(network.predict, 3).run(batch.games()), 4),
        (lambda network, batch: ModelAgent(network, 0).policy(batch.games()), 1),
    ],
)
def test_evaluations_are_counted_however_they_are_made(call, each):
    class Mine(Learner):
        def collect(self):
            def act(batch):
                call(self.network, batch)
                return {"action": torch.from_numpy(self.env.sample_actions())}

            return self.rollout(act, 1)

        def loss(self, batch, output):
            return {"value": self.network(batch.observation)[1].square().mean()}

    assert learner_of(Mine, games=5).iterate(0).evaluations == 5 * each


def test_a_network_plays_in_collect_as_it_does_elsewhere():
    class Mine(PPO):
        def collect(self):
            self.values = solved(self)
            return super().collect()

    def solved(learner):
        return ModelAgent(learner.network, 8).decide(learner.env.games()).value

    learner = learner_of(Mine, **SMALL)
    torch.nn.init.normal_(learner.network.value.weight, std=0.1)
    expected = solved(learner)
    assert learner.iterate(0).evaluations > 8 * 8
    assert np.array_equal(learner.values, expected)


KEEPS = """
import collections, copy, random
import numpy as np
from checkers_agents import TreeSearch
from checkers_env import Board

class Mine(PPO):
    calls = 0

    class Actor(PPO.Actor):
        def step(self, chosen):
            self.steps = getattr(self, "steps", 0) + 1
            return super().step(chosen)

    def __init__(self, config, setup):
        super().__init__(config, setup)
        self.heads, self.past = [torch.nn.Linear(1, 1)], collections.deque(maxlen=2)
        self.optimizer.include(self.heads[0])
        self.counts, self.array, self.last = collections.Counter(), np.zeros(2), None
        self.rngs = np.random.default_rng(0), random.Random(0), torch.Generator()
        self.search, self.board, self.act = TreeSearch(self.network, 1), Board(), self._act

    def update(self, trajectory):
        self.calls += 1
        self.past.append(copy.deepcopy(self.network).requires_grad_(False))
        self.counts[self.calls % 2, "seen"] += 1
        self.array += self.rngs[0].random() + self.rngs[1].random()
        noise = torch.rand((), generator=self.rngs[2])
        noise += self.search.run(self.env.games()).action.sum()
        earlier = self.evaluate(self.last or trajectory[0], self.past[0]).values.sum()
        self.sum = earlier + noise + self.array[0] + self.counts[0, "seen"] + self.actor.steps
        self.log("sum", self.sum + self.calls + self.heads[0].bias[0])
        self.last = trajectory[0]
        super().update(trajectory)

    def loss(self, batch, output):
        return super().loss(batch, output) | {"head": self.heads[0].bias.square().sum()}
"""


def sums(folder):
    return [row["charts/sum"] for row in rows(folder)]


def test_a_resume_keeps_attributes_of_every_usual_kind(tmp_path):
    config = tiny("ppo", steps=256 * 5, learner__name=written(tmp_path, KEEPS))
    whole, resumed = whole_and_resumed(config, tmp_path, 3)
    assert sums(resumed) == sums(whole) and weights(resumed) == weights(whole)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ("self.board.push(self.board.legal_moves()[0])", "board"),
        ("self.kept.append(self.board.copy())", "kept.0"),
        ("self.kept.append(torch.nn.Linear(1, 1))", "kept.0"),
    ],
)
def test_an_attribute_that_cannot_be_saved_is_refused_by_name(change, name, tmp_path):
    source = f"""
from checkers_env import Board
class Mine(PPO):
    def __init__(self, config, setup):
        super().__init__(config, setup)
        self.board, self.kept = Board(), []

    def targets(self, trajectory):
        {change}
        return super().targets(trajectory)
"""
    config = tiny("ppo", steps=512, learner__name=written(tmp_path, source))
    train(config, tmp_path / "run", stop_after(1))
    with pytest.raises(ValueError, match=f"'{name}' could not be saved"):
        resume(tmp_path / "run", trust_code=True)
    written(tmp_path, f"{source}\n    transient = ('board', 'kept')")
    assert resume(tmp_path / "run", trust_code=True).finished


def test_a_replaced_config_reaches_the_parts_and_outlasts_a_resume():
    class Mine(PPO):
        def update(self, trajectory):
            self.config = self.config.model_copy(update={"clip": self.config.clip / 2})
            super().update(trajectory)

    trained, resumed = (
        learner_of(Mine, **SMALL, clip=1),
        learner_of(Mine, **SMALL, clip=1, epochs=2),
    )
    trained.iterate(0)
    trained.iterate(0)
    resumed.load_state_dict(trained.state_dict())
    for learner in (trained, resumed):
        assert [part.config.clip for part in (learner, learner.actor, learner.updater)] == [
            0.25
        ] * 3
    assert resumed.config.epochs == 2


def test_a_replaced_generator_reaches_the_parts():
    learner = learner_of(PPO, **SMALL)
    learner.random = torch.Generator()
    assert learner.actor.random is learner.updater.random is learner.random


def test_attributes_that_began_as_the_network_do_not_overwrite_it():
    class Mine(PPO):
        def __init__(self, config, setup):
            super().__init__(config, setup)
            self.best, self.magnet = self.network.state_dict(), self.network
            self.actor = self.network.policy  # a name that a learner's part has too

        def update(self, trajectory):
            self.best, self.magnet = copy.deepcopy((self.network.state_dict(), self.network))
            super().update(trajectory)

    trained, resumed = learner_of(Mine, **SMALL), learner_of(Mine, **SMALL)
    trained.iterate(0.5)
    trained.iterate(0.5)
    resumed.network.load_state_dict(trained.network.state_dict())
    resumed.load_state_dict(trained.state_dict())
    assert torch.equal(resumed.actor.weight, trained.network.policy.weight)
    for kept in (resumed.best["policy.weight"], resumed.magnet.policy.weight):
        assert torch.equal(kept, trained.magnet.policy.weight)
        assert not torch.equal(kept, resumed.network.policy.weight)


def test_a_state_with_no_layout_leaves_other_attributes_as_they_are_made():
    class Mine(PPO):
        def __init__(self, config, setup):
            super().__init__(config, setup)
            self.head = self.other_name = torch.nn.Linear(1, 1)
            self.heads, self.calls = [torch.nn.Linear(1, 1)], 0

    learner = learner_of(Mine, **SMALL)
    older = {name: learner.state_dict()[name].clone() for name in ("games", "rngs")}
    for name in ("head", "other_name"):
        older |= {f"{name}.weight": torch.ones(1, 1), f"{name}.bias": torch.ones(1)}
    learner.load_state_dict(older)
    assert learner.head.bias == 1 != learner.heads[0].bias


@pytest.mark.parametrize("layout", [b"", b"\xff", b"[]", b'{"a": ["tensor", true]}', b"[" * 2000])
def test_a_damaged_layout_is_refused(layout):
    learner = learner_of(PPO, **SMALL)
    damaged = {"attributes": torch.tensor(list(layout), dtype=torch.uint8)}
    with pytest.raises(ValueError, match="'attributes' does not fit"):
        learner.load_state_dict(learner.state_dict() | damaged)
