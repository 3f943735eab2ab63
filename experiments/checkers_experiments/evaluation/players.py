"""The agents that are measured: loading them, finding their rules, and blaming their failures."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from checkers_agents import AgentError, describe, load_agent
from checkers_agents.agent_files import blamed
from checkers_env import Agent, Board, Move, Rules, choose_moves, get_rules, variant_name
from checkers_env.variants import Variant

Player = Agent | str | Path


def as_agent(player: Player, seed: int) -> Agent:
    if isinstance(player, str | Path):
        return load_agent(player, seed)
    if not callable(getattr(player, "choose", None)):
        raise TypeError(f"a player is a name or an object with choose(board), not {player!r}")
    return player


def rules_for(agents: Sequence[Agent], variant: Variant | None) -> Rules:
    """The variant's rules, or else those that an agent is bound to, or else American."""
    declared = [(agent, getattr(agent, "rules", None)) for agent in agents]
    bound = [(agent, own) for agent, own in declared if isinstance(own, Rules)]
    if variant is None:
        variant = bound[0][1] if bound else "american"
    rules = get_rules(variant)
    for agent, own in bound:
        if own != rules:
            raise ValueError(
                f"{describe(agent)} was made for {variant_name(own)}, "
                f"and cannot play {variant_name(rules)}"
            )
    return rules


def ask(agent: Agent, boards: list[Board]) -> Iterator[Move]:
    """The agent's move on each board. A failure becomes an AgentError that names the position."""
    if not hasattr(agent, "choose_actions") or len(boards) < 2:
        return (_ask_one(agent, board) for board in boards)
    try:
        batch = f"a batch of {len(boards)} games, the first of them {boards[0].fen()}"
        with blamed(describe(agent), batch):
            return iter(choose_moves(agent, boards))
    except AgentError:
        for board in boards:  # find the position to blame
            _ask_one(agent, board)
        raise


def _ask_one(agent: Agent, board: Board) -> Move:
    with blamed(describe(agent), board):
        return choose_moves(agent, [board])[0]
