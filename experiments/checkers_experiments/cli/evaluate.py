"""`checkers evaluate`: rate an agent against bots, on puzzles and against perfect play."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import tyro
from rich.console import Console

from checkers_agents import Tablebase
from checkers_agents.loading.players import open_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import AgentSpec
from checkers_env.playing.decision import Illegal
from checkers_experiments.cli.arguments import read_options
from checkers_experiments.cli.streams import run_guarded
from checkers_experiments.evaluation.match import checked_size
from checkers_experiments.evaluation.rating import DEFAULT_PAIRS, Evaluation, evaluate
from checkers_experiments.evaluation.reports import evaluation_table, game_progress
from checkers_experiments.exam import ExamResult, exam_table, take_exam
from checkers_experiments.exam.marking import DEFAULT_POSITIONS, check_exam
from checkers_experiments.puzzles import PuzzleResult, puzzle_table, solve_puzzles
from checkers_experiments.puzzles.files import has_test_set


@dataclass
class Options:
    """Rate an agent against a fixed ladder of bots, and examine it in endgames of known value.

    Where the rule set has test puzzles, it is also scored on those.
    """

    agent: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]
    """A checkpoint, a run folder, a bot or a Python file, as in runs/quick:sims=64."""
    variant: str | None = None
    """A rule set. By default a checkpoint's own, or else american."""
    pairs: int = DEFAULT_PAIRS
    """Pairs of games against each of the four or more rungs that are nearest to the agent."""
    seed: int = 0
    """Seeds the agents. 0 plays the usual openings, and any other seed new ones."""
    exam_positions: int = DEFAULT_POSITIONS
    """Won positions in the exam, and as many drawn ones."""
    exam_pieces: int | None = None
    """The most pieces in one of them. By default 4, or 3 in Turkish."""
    no_exam: bool = False
    """Leave out the exam, and so build no endgame tables."""
    no_puzzles: bool = False
    """Leave out the puzzles."""
    move_timeout: Annotated[float | None, tyro.conf.arg(metavar="SECONDS")] = None
    """The most time for a move, or inf. By default 5 minutes."""
    illegal: Illegal = "raise"
    """What an illegal move does: stop with an error, or lose that game."""
    json: bool = False
    """Print one JSON object in place of the tables."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "evaluate", arguments)
    job = partial(_measure, options)
    evaluation, exam, puzzles = run_guarded(
        job, [options.agent], options.move_timeout, options.json
    )
    if options.json:
        record = evaluation.to_dict() | {"exam": exam and exam.to_dict()}
        record["puzzles"] = puzzles and puzzles.to_dict()
        print(json.dumps(record, allow_nan=False))
        return
    console = Console()
    console.print(evaluation_table(evaluation))
    if exam:
        console.print("", exam_table(exam))
    if puzzles:
        console.print("", puzzle_table(puzzles))


def _measure(options: Options) -> tuple[Evaluation, ExamResult | None, PuzzleResult | None]:
    """The agent is loaded once, since its files may change while it is measured."""
    checked_size(options.pairs, options.seed)
    spec = AgentSpec.parse(options.agent)
    with open_player(spec, options.seed, options.move_timeout, options.illegal) as agent:
        rules = rules_for([agent.profile], options.variant)
        positions, pieces = options.exam_positions, options.exam_pieces
        if not options.no_exam:  # first, so that tables which cannot be had waste no games
            Tablebase.open(rules, check_exam(rules, positions, pieces))
        with game_progress() as on_game:
            evaluation = evaluate(agent, rules, options.pairs, options.seed, on_game=on_game)
        seed: Any = spec.options.get("seed", options.seed)
        exam = puzzles = None
        if not options.no_exam:
            agent.reseed(seed)  # what came before must not sway a score
            with Console(stderr=True).status("Endgame exam"):
                exam = take_exam(agent, rules, positions=positions, pieces=pieces)
        if has_test_set(rules) and not options.no_puzzles:
            agent.reseed(seed)
            puzzles = solve_puzzles(agent, rules)
        return evaluation, exam, puzzles
