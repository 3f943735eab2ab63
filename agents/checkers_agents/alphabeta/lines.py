"""Principal variations. Row `height` of `search.lines` holds the best line from that frame on."""

from checkers_agents.alphabeta.state import END_OF_LINE, MAX_LINE, Frame, Search
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks


@inlined
def clear_line(search: Search, height: int) -> None:
    search.lines[min(height, MAX_LINE), 0] = END_OF_LINE


@outlined
def extend_line(rules: RuleMasks, search: Search, frame: Frame) -> None:
    """The frame's line becomes its hop, and then the line of the child that it has searched."""
    if frame.height < MAX_LINE:
        line = search.lines[frame.height]
        line[0] = action_of(rules, load_position(frame), frame.hop)
        copy_line(search.lines[frame.height + 1], line[1:])


@inlined
def copy_line(source: Array, target: Array) -> None:
    for index in range(len(target)):
        target[index] = source[index]
        if source[index] == END_OF_LINE:
            return
