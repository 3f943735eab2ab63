"""Potential-based reward shaping (Ng et al., 1999), with the lead in material as the potential.

The shaped rewards of a game add up to its result minus its initial potential, so the best moves
stay the same. The network then learns the true value minus the potential.

    checkers train ppo --learner.name examples/reward_shaping.py
"""

from torch import Tensor

from checkers_agents.learners import PPO, Batch


def lead_of(batch: Batch) -> Tensor:
    """The mover's lead in men. A king counts as one and a half."""
    men, kings, their_men, their_kings = batch.observation[..., :4].sum(dim=(1, 2)).unbind(dim=1)
    return men - their_men + 1.5 * (kings - their_kings)


class Shaped(PPO):
    class Config(PPO.Config):
        man_value: float = 0.05
        """The potential of a lead of one man."""

    class Actor(PPO.Actor):
        def step(self, chosen: Batch) -> Batch:
            played = super().step(chosen)
            # `discount` converts the next lead to this mover's view, and is 0 if the game is over.
            ahead = self.config.discount * played.discount * lead_of(played.next)
            played.reward = played.reward + self.config.man_value * (ahead - lead_of(played))
            return played
