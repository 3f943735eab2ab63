"""Time management: a search saves nodes where its move is clear, and spends them where it is not.

Amounts are counted in budgets, of which each decision adds one. None is spent before it is saved.
"""

from checkers_agents.alphabeta.state import Memory, Search
from checkers_env.engine.compiling import inlined

MOST_BUDGETS = 3  # that one search may spend
_MOST_SAVED = 10

# No new iteration starts once these fractions of the budget and the savings are spent, since it
# would seldom finish.
_SHARE_OF_BUDGET, _SHARE_OF_SAVINGS = 0.35, 0.14
_SHARE_PER_CHANGE = 0.5  # more, for each recent change of the best hop


@inlined
def begin_timing(search: Search, memory: Memory, is_kept: bool) -> None:
    """Time is managed only if the memory is kept, since savings are stored there."""
    search.manages_time = search.budget_is_average and is_kept
    search.most_budgets = min(1 + memory.saved, MOST_BUDGETS) if search.manages_time else 1
    search.changes = 0


@inlined
def has_seen_enough(search: Search, memory: Memory) -> bool:
    """Whether to stop deepening. Call it exactly once after each iteration."""
    budgets = _SHARE_OF_BUDGET + _SHARE_OF_SAVINGS * memory.saved
    budgets *= 1 + _SHARE_PER_CHANGE * search.changes
    search.changes /= 2
    return search.manages_time != 0 and search.nodes >= budgets * search.budget


@inlined
def is_out_of_nodes(search: Search) -> bool:
    may_stop = search.depth > 0 or search.nodes >= search.first_iteration_nodes
    return may_stop and search.nodes >= search.most_budgets * search.budget


@inlined
def end_timing(search: Search, memory: Memory) -> None:
    if search.manages_time:
        memory.saved = min(max(memory.saved + 1 - search.nodes / search.budget, 0), _MOST_SAVED)
