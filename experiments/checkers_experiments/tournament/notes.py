"""What the standings say of the agents' weights and aids, with each fact said once."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from checkers_experiments.tournament.ratings import Standing
from checkers_experiments.user_text import printable


def standings_notes(standings: Sequence[Standing]) -> tuple[dict[int, list[str]], list[str]]:
    """The lines under each rank's name, and the footnotes with what several agents share."""
    several = sum(row.checkpoint is not None for row in standings) > 1
    holders: dict[tuple[str, str], list[int]] = {}
    for rank, row in enumerate(standings, 1):
        for fact in _facts(row, several):
            holders.setdefault(fact, []).append(rank)
    own_lines: dict[int, list[str]] = {rank: [] for rank in range(1, len(standings) + 1)}
    footnotes = []
    if several and any(" @ " in row.label for row in standings):
        footnotes.append("The number after @ is the agent's training steps.")
    for (topic, text), ranks in sorted(holders.items(), key=lambda item: item[0][0] == "Aids"):
        if len(ranks) == 1:
            own_lines[ranks[0]].append(printable(f"{topic}: {text}"))
        else:
            who = "all agents" if len(ranks) == len(standings) else _ranges(ranks)
            footnotes.append(printable(f"{topic} of {who}: {text}"))
    return own_lines, footnotes


def _facts(row: Standing, several: bool) -> Iterator[tuple[str, str]]:
    """With several checkpoints, the steps are left to the labels so that the rest is shared."""
    weights = row.checkpoint
    if several and weights and weights.steps is not None and row.steps in (None, weights.steps):
        if weights.earlier_steps:
            yield "Weights", f"also trained for {weights.earlier_steps:,} steps in earlier runs"
        if weights.finished is False:
            yield "Weights", "saved while the run was unfinished"
    elif weights:
        yield "Weights", str(weights)
    if row.aids:
        yield "Aids", ", ".join(row.aids)


def _ranges(ranks: Sequence[int]) -> str:
    """Such as "#1-3, #5"."""
    spans = groupby(enumerate(ranks), lambda item: item[1] - item[0])
    runs = ([rank for _, rank in span] for _, span in spans)
    return ", ".join(f"#{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs)
