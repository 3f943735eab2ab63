"""Reanalyse (Schrittwieser et al., 2021): search replayed positions again with the latest network.

checkers train quick --learner.name examples/reanalysis.py --learner.window 16
"""

import torch
from pydantic import Field

from checkers_agents import TreeSearch
from checkers_agents.learners import AlphaZero, Batch


class Reanalysis(AlphaZero):
    class Config(AlphaZero.Config):
        reanalysed_share: float = Field(default=0.25, ge=0, le=1)
        """The share of each batch whose targets come from a new search."""
        fresh_value_weight: float = Field(default=0.5, ge=0, le=1)
        """The new search's share in their value targets. The stored return has the rest."""

    def gradient_step(self, batch: Batch) -> None:
        config = self.config
        rows = slice(round(config.reanalysed_share * len(batch)))  # the batch is in random order
        seed = int(torch.randint(2**62, (), generator=self.random, device=self.random.device))
        search = TreeSearch(self.network, seed=seed, **config.search.model_dump(exclude_unset=True))
        found = search.run(batch[rows].games())
        policy, value = (torch.from_numpy(x).to(batch.reward) for x in (found.policy, found.value))
        batch.policy_target[rows] = policy
        batch.value_target[rows] = batch.value_target[rows].lerp(value, config.fresh_value_weight)
        super().gradient_step(batch)
