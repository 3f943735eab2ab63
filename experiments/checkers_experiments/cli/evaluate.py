"""`checkers evaluate`: rate an agent against a ladder of bots, and against perfect play."""

import json
from dataclasses import dataclass
from typing import Annotated

import tyro
from rich.console import Console

from checkers_agents import Tablebase
from checkers_env import Agent, Rules
from checkers_experiments.cli.arguments import read_options
from checkers_experiments.cli.streams import chatter_to_stderr
from checkers_experiments.evaluation.ladder import DEFAULT_PAIRS, Evaluation, evaluate
from checkers_experiments.evaluation.match import checked_size
from checkers_experiments.evaluation.players import as_agent, rules_for
from checkers_experiments.evaluation.reports import evaluation_table, game_progress
from checkers_experiments.exam import ExamResult, exam_table, take_exam
from checkers_experiments.exam.marking import DEFAULT_POSITIONS, check_exam


@dataclass
class Options:
    """Rate an agent against a fixed ladder of bots, and examine it in endgames of known value."""

    agent: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]
    """A checkpoint, a run folder, a bot or a Python file, as in runs/quick:sims=64."""
    variant: str | None = None
    """A rule set. By default a checkpoint's own, or else american."""
    pairs: int = DEFAULT_PAIRS
    """Pairs of games against each bot."""
    seed: int = 0
    """Seeds the agents and the choice of openings."""
    exam_positions: int = DEFAULT_POSITIONS
    """Won positions in the exam, and as many drawn ones."""
    exam_pieces: int | None = None
    """The most pieces in one of them. By default 4, or 3 in Turkish."""
    no_exam: bool = False
    """Leave out the exam, and so build no endgame tables."""
    json: bool = False
    """Print one JSON object in place of the tables."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "evaluate", arguments)
    with chatter_to_stderr(strict=options.json):
        evaluation, exam = _measure(options)
    if options.json:
        record = evaluation.to_dict() | {"exam": exam and exam.to_dict()}
        print(json.dumps(record, allow_nan=False))
        return
    console = Console()
    console.print(evaluation_table(evaluation))
    if exam:
        console.print("", exam_table(exam))


def _measure(options: Options) -> tuple[Evaluation, ExamResult | None]:
    checked_size(options.pairs, options.seed)
    agent = as_agent(options.agent, options.seed)
    rules, exam = rules_for([agent], options.variant), None
    if not options.no_exam:  # first, so that tables which cannot be had waste no games
        exam = _examine(agent, rules, options.exam_positions, options.exam_pieces)
        agent = as_agent(options.agent, options.seed)  # afresh: the exam must not sway the rating
    with game_progress() as on_game:
        return evaluate(agent, rules, options.pairs, options.seed, on_game=on_game), exam


def _examine(agent: Agent, rules: Rules, positions: int, pieces: int | None) -> ExamResult:
    Tablebase.open(rules, check_exam(rules, positions, pieces))  # a build has a bar of its own
    with Console(stderr=True).status("Endgame exam"):
        return take_exam(agent, rules, positions=positions, pieces=pieces)
