"""Networks with memory, in training and in play."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent, Random, TreeSearch, load_agent, load_network
from checkers_agents.learners import PPO, Setup
from checkers_agents.learners.recurrent import shuffled_rows
from checkers_agents.networks.network import make_network
from checkers_agents.runtime.hardware import choose_hardware
from checkers_env import Board, Games, choose_moves, get_rules
from checkers_experiments.dataset import write_dataset
from checkers_experiments.evaluation import play_match
from checkers_experiments.exam import take_exam
from checkers_experiments.play.roster import Roster
from checkers_experiments.training import resume, train
from tests.experiments.training.recurrent_network import Recurrent
from tests.experiments.training.tiny import stop_after, tiny, weights

GRU = str(Path(__file__).with_name("recurrent_network.py"))
STACK = str(Path(__file__).parents[3] / "examples" / "observation_stack.py")
RULES = get_rules("american")


def config(preset="ppo", network=GRU, **changes):
    return tiny(preset, network__name=network, **{"steps": 1024} | changes)


def new_learner(**changes):
    settings = config(**changes)
    setup = Setup(
        make_network(RULES, settings.network),
        settings.optimizer,
        choose_hardware(),
        seed=0,
        opponents=settings.opponents,
    )
    return PPO(settings.learner, setup)


def collected(learner):
    with torch.no_grad():
        return learner.collect()


def by_hand(module, actions):
    """The policy at each choice in a game, from a plain loop with a state for each seat."""
    games, states = Games.from_boards([Board()]), [module.initial_state(1)] * 2
    policies = []
    for action in actions:
        (observation, mask), seat = games.observe(), games.to_play[0]
        if mask.sum() > 1:
            logits, _, extras = module(torch.tensor(observation).float(), states[seat])
            states[seat] = extras["state"]
            policies.append(logits.masked_fill(torch.tensor(mask) == 0, -1e30).softmax(1)[0])
        games.step([action])
    return torch.stack(policies).detach().numpy()


class Counter(torch.nn.Module):
    """Its state counts its seat's decisions, and it notes each count that it is given."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def initial_state(self, count):
        return torch.zeros(count, dtype=torch.int64)

    def forward(self, observations, state):
        self.seen.update(state.tolist())
        logits = torch.zeros(len(state), RULES.num_actions)
        return logits, logits[:, 0], {"state": state + 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    monitor = {"monitor__checks": 1, "monitor__pairs": 2, "monitor__opponents": ["random"]}
    folder = tmp_path_factory.mktemp("recurrent")
    train(config(**monitor), folder)
    return folder


def test_a_game_has_the_same_policies_in_play_as_in_training():
    learner = new_learner(learner__games=3, learner__rollout=40)
    rollouts = [collected(learner) for _ in range(4)]
    chances = torch.cat([learner.evaluate(r).policy.probs().view(40, 3, -1) for r in rollouts])
    actions, ended, old = (
        torch.cat([getattr(rollout, name) for rollout in rollouts])
        for name in ("action", "ended", "old_log_prob")
    )
    assert ended.any(dim=0).all()
    assert torch.allclose(chances.gather(2, actions[..., None])[..., 0].log(), old, atol=1e-4)

    agent, games = ModelAgent(learner.network), Games.from_boards([Board()])
    for step in range(len(actions)):
        while games.observe()[1].sum() == 1:
            games.step(games.observe()[1].argmax(axis=1))
        for _ in range(2):  # asking again changes nothing
            assert np.allclose(agent.policy(games)[0], chances[step, 1].detach(), atol=1e-5)
        agent.values(games)
        games.step([int(actions[step, 1])])
        games = Games.from_boards([Board()]) if ended[step, 1] else games


def test_gradients_flow_back_through_each_seats_decisions():
    learner = new_learner(learner__games=1, learner__rollout=6)
    trajectory, network = collected(learner), learner.network
    batch = trajectory.flatten()
    found = torch.autograd.grad(learner.evaluate(batch).values[-1], network.start)[0]
    state = network.initial_state(1)
    for observation in batch.observation[batch.to_play == batch.to_play[-1]]:
        _, value, extras = network(observation[None], state)
        state = extras["state"]
    assert found.any() and torch.allclose(found, torch.autograd.grad(value, network.start)[0])


def test_minibatches_are_sequences():
    learner = new_learner()
    games = shuffled_rows(collected(learner), learner.random).view(32, 8) % 32
    assert (games == games[:, :1]).all() and sorted(games[:, 0]) == list(range(32))


def test_a_bootstrap_has_the_state_of_whoever_moves_next():
    learner = new_learner()
    first, second = collected(learner), collected(learner)
    values, going_on = learner.next_values(first, first.old_value)[-1], ~first.ended[-1]
    assert torch.allclose(values[going_on], second.old_value[0, going_on], atol=1e-5)


def test_a_match_and_choose_follow_the_plain_loop(run):
    agent, module = load_agent(f"{run}:network={GRU}"), load_network(run, GRU)[0].module
    for game in play_match(agent, agent, openings=[Board()]).played:
        board = game.board()
        actions, games = game.actions, Games.from_boards([Board()])
        chosen = []
        for action in actions:
            chosen += [action] * int(games.observe()[1].sum() > 1)
            games.step([action])
        assert by_hand(module, actions).argmax(axis=1).tolist() == chosen

    roster = Roster([f"{run}:network={GRU}"])
    seat, differences = roster.seat(roster.named[0].id, None, RULES), 0
    for _ in range(len(board.moves) - 20):
        board.pop()
    while board.moves:
        move = board.pop()
        assert agent.choose(board) == choose_moves(agent, [board])[0] == move
        assert roster.choose(seat, board) == move
        differences += agent.choose(Board.from_fen(board.fen())) != move
    assert differences


def play_in_gymnasium(agent, _folder):
    env = gymnasium.make("checkers_env/American-v0", opponent=agent)
    observation, _ = env.reset(seed=0)
    for _ in range(12):
        observation, *_ = env.step(observation["action_mask"].argmax())
    env.close()


def play_in_vectors(agent, _folder):
    env = gymnasium.make_vec("checkers_env/American-v0", 4, opponent=agent)
    observation, _ = env.reset(seed=0)
    for _ in range(12):
        observation, *_ = env.step(observation["action_mask"].argmax(axis=1))
    env.close()


@pytest.mark.parametrize(
    "play",
    [
        lambda agent, _: play_match(agent, Random(), pairs=2),
        lambda agent, folder: write_dataset(agent, folder / "d.npz", 40),
        pytest.param(
            lambda agent, _: take_exam(agent, positions=4, pieces=3), marks=pytest.mark.slow
        ),
        play_in_gymnasium,
        pytest.param(play_in_vectors, marks=pytest.mark.slow),
    ],
)
def test_every_loop_advances_the_state_and_frees_it(play, tmp_path):
    agent = ModelAgent(network := Counter())
    play(agent, tmp_path)
    assert network.seen >= {0, 1, 2, 3}
    assert not agent.states._latest


@pytest.mark.parametrize(
    "network", [GRU, pytest.param(STACK, marks=pytest.mark.slow)], ids=["gru", "stack"]
)
def test_a_resume_is_exact_with_recurrent_opponents(network, run, tmp_path):
    league = {"past_share": 0.4, "agents_share": 0.3, "agents": [f"{run}:network={GRU}"]}
    settings = config(network=network, **{f"opponents__{k}": v for k, v in league.items()})
    train(settings, tmp_path / "whole")
    train(settings, tmp_path / "split", stop_after(2))
    assert weights(tmp_path / "split", network) != weights(tmp_path / "whole", network)
    resume(tmp_path / "split", trust_code=True)
    assert weights(tmp_path / "split", network) == weights(tmp_path / "whole", network)


def test_a_past_network_remembers_from_one_rollout_to_the_next():
    learner = new_learner(opponents__past_share=1.0, learner__rollout=1)
    for _ in range(6):
        collected(learner)
    state = learner.state_dict()
    wiped = new_learner(opponents__past_share=1.0, learner__rollout=1)
    wiped.load_state_dict(state | {"league.known.0": torch.zeros(32, dtype=torch.bool)})
    wiped.random.set_state(learner.random.get_state())
    collected(learner), collected(wiped)
    kept, lost = (each.state_dict()["league.states.0"] for each in (learner, wiped))
    assert state["league.known.0"].all() and not torch.allclose(kept, lost)


def test_a_restarted_game_begins_with_the_initial_state():
    learner = new_learner(learner__rollout=4)
    collected(learner)
    learner.env.restart([5], [Board()])
    is_initial = (collected(learner).state[0] == learner.network.start).all(dim=1)
    assert is_initial.nonzero().tolist() == [[5]]


def test_the_stack_holds_its_seats_last_observations():
    batch = collected(new_learner(network=STACK, learner__games=1, learner__rollout=12)).flatten()
    own = batch[batch.to_play == batch.to_play[-1]]
    assert torch.equal(own.state[-1].float(), own.observation[-4:-1].flip(0))
    assert not own.state[0].any()


@pytest.mark.parametrize("preset", ["quick", "dqn", "klent"])
def test_other_learners_refuse_it_by_name(preset, tmp_path):
    name = tiny(preset).learner.name
    with pytest.raises(ValueError, match=f"the learner {name} cannot use a network with `initial_"):
        train(config(preset), tmp_path)


def test_whatever_would_lose_the_state_refuses(run, tmp_path):
    network = load_network(run, GRU)[0]
    observations = Games.from_boards([Board()]).observe()[0]
    for attempt, user in (
        (lambda: load_agent(f"{run}:network={GRU},sims=8"), "a search"),
        (lambda: ModelAgent(network, seconds=1), "a search"),
        (lambda: train(config(monitor__checks=1, monitor__sims=8), tmp_path), "a search"),
        (lambda: TreeSearch(network), "TreeSearch"),
        (lambda: ModelAgent(network).analyze(Board(), sims=8), "analysis"),
    ):
        with pytest.raises(ValueError, match=f"{user} cannot use a network with `initial_state`"):
            attempt()
    with pytest.raises(ValueError, match="about to run without its state"):
        network.predict(observations)


@pytest.mark.parametrize(
    ("method", "broken", "message"),
    [
        ("initial_state", lambda self, count: (self.start,) * 2, "one tensor .* not a tuple"),
        ("forward", lambda self, seen, state: (seen, seen), "must return .*'state': next_state"),
    ],
)
def test_a_broken_contract_is_named(method, broken, message):
    module = type("Broken", (Recurrent,), {method: broken})(RULES)
    with pytest.raises(ValueError, match=message):
        ModelAgent(module).policy(Games.from_boards([Board()]))
