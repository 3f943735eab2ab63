"""Run states of older formats.

Format 1 kept tensors as plain bytes and actions as slots. In formats 1 and 2, a game's history held
hashes, and past networks were PPO's alone. Up to format 3, the NNUE had its own replay ring, and
transitions had no unshaped reward.
"""

import torch
from torch import Tensor

from checkers_agents.learners import DQN, NNUE, PPO, AlphaZero, Batch, Learner
from checkers_env.engine.game import VIEW
from checkers_env.envs.migration import VERSION_1_BYTES, games_of_version_1
from checkers_env.envs.saved_games import are_sound


def optimizer_of_format_1(saved: dict[str, Tensor]) -> dict[str, Tensor]:
    return {"muon.0" if name == "muon" else name: tensor for name, tensor in saved.items()}


def learner_of_format_1(saved: dict[str, Tensor], learner: Learner) -> dict[str, Tensor]:
    """What `learner.load_state_dict` takes. `learner` is new, and gives the types and shapes."""
    state = {name: tensor.cpu().clone() for name, tensor in learner.state_dict().items()}

    def read(name: str, like: Tensor) -> Tensor:
        found = saved.get(name)
        if found is None or (found.dtype, found.shape) != (torch.uint8, (like.nbytes,)):
            raise ValueError(f"the saved run's {name!r} does not fit this learner")
        return found.view(like.dtype).reshape(like.shape) if like.numel() else like

    for name, like in state.items():
        stored = "streams" if name == "rngs" else name.replace("target_network.", "target.")
        if name == "games":
            games = read(name, like.new_empty(len(like), VERSION_1_BYTES)).numpy()
            state[name] = torch.from_numpy(games_of_version_1(learner.rules, games))
        elif stored in saved or name == "rngs":
            state[name] = read(stored, like)
    if isinstance(learner, PPO) and "league.rollouts" in state:
        pool = read("pool", torch.empty(_numbers_in_pool(state)))
        _fill_league(state, pool, read("iterations", state["league.rollouts"]))
    if not isinstance(learner, AlphaZero | DQN):
        return state

    position, action = read("views", state["replay.position"]), state["replay.action"]
    if not are_sound(learner.rules, position.numpy().view(VIEW)):
        raise ValueError("the saved run's 'views' holds an impossible position")
    rows = Batch(
        learner.rules, learner.hardware, {"position": position.to(learner.hardware.network_device)}
    )
    actions, legal = (table.cpu().unflatten(0, action.shape) for table in rows.positions.slots())
    scalars, count = state["replay.reward"], state["replay.steps_written"]
    if isinstance(learner, DQN):
        steps = read("rows_written", count) // learner.config.games
        slots, discount = read("slots", action), read("carries", scalars)
        following = position.roll(-1, dims=0)
        following[(steps - 1) % len(following)] = state["games"][:, : VIEW.itemsize]
        columns = {"reward": read("rewards", scalars), "discount": discount}
        columns |= {"terminated": discount == 0, "next_position": following}
        columns["unshaped_reward"] = columns["reward"]
    else:  # which kept only its targets, so each row becomes a transition that was truncated
        steps = read("rollouts_played", count) * learner.config.rollout
        policy = read("policies", state["replay.packed_policy_target"])
        slots, values = torch.where(legal, policy, -1).argmax(dim=2), read("returns", scalars)
        columns = {"packed_policy_target": policy, "value_target": values, "search_value": values}
        columns |= {"truncated": torch.ones_like(legal[..., 0]), "next_position": position}
        columns |= {"discount": torch.ones_like(values)}
        if "replay.draw_target" in state:
            columns |= dict.fromkeys(("draw_target", "draw_chance"), read("draws", scalars))
    if not 0 <= slots.min() <= slots.max() < actions.shape[2]:
        raise ValueError("the saved run's 'slots' is out of range")
    columns |= {"position": position, "action": actions.gather(2, slots[..., None]).squeeze(2)}
    return (
        state
        | {f"replay.{name}": kept for name, kept in columns.items()}
        | {"replay.steps_written": steps}
    )


def learner_of_format_2(saved: dict[str, Tensor], learner: Learner) -> dict[str, Tensor]:
    """PPO's `_opponent` was only a working copy of one of its pool."""
    state = {name: tensor for name, tensor in saved.items() if not name.startswith("_opponent.")}
    games = state.get("games", torch.empty(0))
    if (games.dtype, games.shape[1:]) != (torch.uint8, (VERSION_1_BYTES,)):
        raise ValueError("the saved run's 'games' does not fit this learner")
    state["games"] = torch.from_numpy(games_of_version_1(learner.rules, games.numpy()))
    if isinstance(learner, PPO):
        pool, iterations = state.pop("pool", torch.empty(0)), state.pop("iterations", None)
        own = learner.state_dict()
        league = {name: own[name].cpu().clone() for name in own if name.startswith("league.")}
        if iterations is None or pool.numel() != _numbers_in_pool(league):
            raise ValueError("the saved run's 'pool' does not fit this learner")
        if league:
            _fill_league(league, pool.flatten(), iterations)
        state |= league
    return learner_of_format_3(state, learner)


def learner_of_format_3(saved: dict[str, Tensor], learner: Learner) -> dict[str, Tensor]:
    """The columns of the NNUE's ring had no axis for games."""
    state = dict(saved)
    if isinstance(learner, NNUE) and "replay_written" in state:
        for name in state.keys() & {"replay.position", "replay.value_target"}:
            state[name] = torch.atleast_1d(state[name]).unsqueeze(1)
        state["replay.steps_written"] = state.pop("replay_written")
    if "replay.reward" in state:
        state.setdefault("replay.unshaped_reward", state["replay.reward"])
    return state


def _past_weights(state: dict[str, Tensor]) -> list[Tensor]:
    return [tensor for name, tensor in state.items() if name.startswith("league.past.")]


def _numbers_in_pool(state: dict[str, Tensor]) -> int:
    return sum(tensor.numel() for tensor in _past_weights(state))


def _fill_league(state: dict[str, Tensor], pool: Tensor, iterations: Tensor) -> None:
    past = _past_weights(state)
    for tensor, numbers in zip(past, pool.split([t.numel() for t in past]), strict=True):
        tensor.copy_(numbers.view_as(tensor))
    state["league.rollouts"] = iterations
