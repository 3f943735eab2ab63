"""MuZero's model of the game: the dynamics function, and the prediction function that follows it.

A hidden state keeps the point of view of the player who moves at the root. So it need not be turned
round after each move, and a value keeps its meaning even where the model mistakes who moves next.
A `side` is 1 for that player, and -1 for the other.
"""

import torch
from torch import Tensor, nn

from checkers_agents.networks.bodies import GatedBlock
from checkers_agents.networks.flops import module_flops
from checkers_env import Rules

_ILLEGAL_GAP = 6  # an action whose logit is this far below the best is taken to be illegal


class Dynamics(nn.Module):
    """Its `forward` is a search's `recurrent_fn`. Training calls `advance` and `predict`."""

    def __init__(self, rules: Rules, width: int, blocks: int) -> None:
        super().__init__()
        self.actions = nn.Embedding(2 * rules.num_actions, 2 * width)  # for each side
        self.read, self.write = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.blocks = nn.ModuleList(GatedBlock(width) for _ in range(blocks))
        self.policies = nn.Linear(width, 2 * rules.num_actions)
        self.outcome = nn.Linear(width, 4)
        nn.init.normal_(self.actions.weight, std=0.5)
        for weight in (self.write.weight, *self.policies.parameters(), *self.outcome.parameters()):
            nn.init.zeros_(weight)

    def hidden_weights(self) -> list[Tensor]:
        layers = self.read, self.write, self.blocks
        return [weight for layer in layers for weight in layer.parameters() if weight.dim() > 1]

    @staticmethod
    def embed(hidden: Tensor) -> Tensor:
        """A root's embedding. An embedding is a hidden state, followed by the side to move."""
        return nn.functional.pad(hidden, (0, 1), value=1)

    def advance(self, hidden: Tensor, sides: Tensor, actions: Tensor) -> Tensor:
        """The hidden state after these sides' actions, and any forced hops that follow them."""
        # The multiplicative term lets an action select features, such as its neighbouring squares.
        shifts, gains = self.actions(2 * actions + (sides < 0)).to(hidden.dtype).chunk(2, dim=1)
        hidden = hidden + shifts + self.write(gains * self.read(hidden))
        for block in self.blocks:
            hidden = block(hidden)
        return nn.functional.layer_norm(hidden, hidden.shape[1:])

    def predict(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Values for the root's player, and logits for the side to move: -1, 0 for none, and 1."""
        outcome = self.outcome(hidden).float()
        return outcome[:, 0].tanh(), outcome[:, 1:]

    def logits(self, hidden: Tensor, sides: Tensor) -> Tensor:
        """The policies of these sides."""
        both = self.policies(hidden).view(2 * len(hidden), -1)
        rows = torch.arange(0, len(both), 2, device=both.device) + (sides < 0)
        return both.index_select(0, rows).float()

    def forward(self, embeddings: Tensor, actions: Tensor) -> tuple[Tensor, ...]:
        sides = embeddings[:, -1]
        hidden = self.advance(embeddings[:, :-1], sides, actions)
        values, side_logits = self.predict(hidden)
        next_sides = side_logits.argmax(dim=1) - 1
        rewards = sides * values * (next_sides == 0)
        after = torch.cat([hidden, next_sides[:, None].to(hidden.dtype)], dim=1)
        logits = self.logits(hidden, next_sides)
        logits.masked_fill_(logits < logits.amax(dim=1, keepdim=True) - _ILLEGAL_GAP, -torch.inf)
        return rewards, sides * next_sides, logits, next_sides * values, after

    def flops(self) -> float:
        """The FLOPs of one step from one state."""

        def step(rows: int) -> tuple[Tensor, ...]:
            hidden = self.read.weight.new_zeros(rows, self.read.in_features)
            return self(self.embed(hidden), hidden.new_zeros(rows, dtype=torch.int64))

        return module_flops(self, step)


def dynamics_of(network: nn.Module) -> Dynamics:
    if not isinstance(model := getattr(network, "dynamics", None), Dynamics):
        raise ValueError(
            "muzero needs a built-in network with network.dynamics_blocks above 0. Weights from "
            "`init` or a checkpoint keep the architecture that they were saved with"
        )
    return model
