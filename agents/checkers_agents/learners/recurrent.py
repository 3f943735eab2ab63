"""Training a network with memory: its states in self-play, and backpropagation through time.

Each seat of each game has its own state, which advances wherever that seat has a choice. A batch
then has these further columns:

    state              the mover's, as it was when the decision was made
    next_state         that of whoever moves in `next`
    decision           a number that no other row of this rank's run has
    previous_decision  that of the seat's decision before, or FIRST
"""

from typing import Any

import torch
from torch import Tensor, nn

from checkers_agents.learners.trajectory import TRANSITION, Batch, Trajectory
from checkers_agents.networks.evaluator import evaluate, initial_state, is_recurrent
from checkers_agents.networks.model import Output

FIRST = -1


class RecurrentStates(nn.Module):
    """The states in a learner's games. They are buffers, and so are saved with its run."""

    states: Tensor  # (games, 2, ...)
    latest: Tensor  # (games, 2): each seat's latest decision
    positions: Tensor  # (games, bytes): those that the states lead up to
    decisions: Tensor  # how many there have been

    def __init__(self, network: nn.Module, games: int) -> None:
        super().__init__()
        self._initial = lambda: initial_state(network, games).detach()
        self.register_buffer("states", torch.stack([self._initial()] * 2, dim=1))
        self.register_buffer("latest", torch.full((games, 2), FIRST))
        kind, row = TRANSITION["position"]
        self.register_buffer("positions", torch.zeros(games, *row, dtype=kind))
        self.register_buffer("decisions", torch.tensor(0))
        self.to(self.states.device)
        self._games = torch.arange(games, device=self.states.device)

    def recall(self, now: Batch) -> Batch:
        """The games' positions, with their movers' states."""
        self.latest[(now.position != self.positions).any(dim=1)] = FIRST  # it has been restarted
        return now.with_columns({"state": self._state_of(now.to_play)})

    def advance(self, step: Batch) -> Batch:
        """Take in the column `new_state` of one step's transitions, and link them to the past."""
        if "new_state" not in step.columns:
            raise ValueError(
                "the network has `initial_state`, so `act` must also return "
                "'new_state': output.extras['state']"
            )
        seats, decision = step.to_play, self.decisions + self._games
        previous = self.latest[self._games, seats]
        chose = step.action_mask.sum(dim=1) > 1  # a game may open with a forced move
        self.states[chose, seats[chose]] = step.new_state[chose]
        self.latest[chose, seats[chose]] = decision[chose]
        links = {"decision": decision, "previous_decision": previous}
        step = step.with_columns(links | {"next_state": self._state_of(step.next.to_play)})
        del step.columns["new_state"]
        self.decisions += len(step)
        self.latest[step.ended] = FIRST
        self.positions.copy_(step.next_position)
        return step

    def _state_of(self, seats: Tensor) -> Tensor:
        is_first = self.latest[self._games, seats] == FIRST
        return _where(is_first, self._initial(), self.states[self._games, seats])


def shuffled_rows(trajectory: Trajectory, random: torch.Generator) -> Tensor:
    """An order for its flattened rows. With states, each game's stay together, as a sequence."""
    steps, games = trajectory.position.shape[:2]
    if "previous_decision" not in trajectory.columns:
        return torch.randperm(steps * games, generator=random, device=random.device)
    order = torch.randperm(games, generator=random, device=random.device)
    return (order[:, None] + games * torch.arange(steps, device=random.device)).flatten()


def unroll(network: nn.Module, batch: Batch) -> Output:
    """Evaluate the rows in the order of play, with gradients through the states.

    A row whose seat's previous decision is not in the batch starts from its stored state.
    """
    if not is_recurrent(network):
        return evaluate(network, batch.positions)
    batch = batch.flatten() if isinstance(batch, Trajectory) else batch
    if "previous_decision" not in batch.columns or not len(batch):
        return evaluate(network, batch.positions, batch.columns.get("state"))
    numbers, order = batch.decision.sort()
    places = torch.searchsorted(numbers, batch.previous_decision).clamp(max=len(batch) - 1)
    follows, previous_row = numbers[places] == batch.previous_decision, order[places]

    rows = (~follows).nonzero()[:, 0]
    is_first = batch.previous_decision[rows] == FIRST  # an initial state may be learned
    state = _where(is_first, initial_state(network, len(rows)), batch.state[rows])
    waves, outputs = [], []
    while len(rows):
        waves.append(rows)
        outputs.append(evaluate(network, batch[rows].positions, state))
        place_in_wave = torch.full_like(order, -1).index_copy(0, rows, _range(rows))[previous_row]
        rows = (follows & (place_in_wave >= 0)).nonzero()[:, 0]
        state = outputs[-1].extras["state"][place_in_wave[rows]]

    back = torch.cat(waves).argsort()

    def joined(parts: list[Any]) -> Any:
        """What is not given for each row, such as a scalar penalty, is averaged over the rows."""
        if not isinstance(parts[0], Tensor):
            return parts[0]
        sized = list(zip(parts, map(len, waves), strict=True))
        if all(part.shape[:1] == (size,) for part, size in sized):
            return torch.cat(parts)[back]
        return sum(part * size for part, size in sized) / len(batch)

    extras = {name: joined([each.extras[name] for each in outputs]) for name in outputs[0].extras}
    logits, values = joined([o.head for o in outputs]), joined([o.values for o in outputs])
    return Output(batch.positions, logits, values, extras)


def _range(like: Tensor) -> Tensor:
    return torch.arange(len(like), device=like.device)


def _where(rows: Tensor, chosen: Tensor, others: Tensor) -> Tensor:
    return torch.where(rows.view(-1, *[1] * (chosen.dim() - 1)), chosen, others)
