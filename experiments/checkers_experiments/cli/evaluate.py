"""`checkers evaluate`: rate an agent against bots, on puzzles and against perfect play."""

import json
from functools import partial
from typing import Annotated, Any

import tyro
from rich.console import Console

from checkers_agents import Tablebase
from checkers_agents.loading.players import open_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import AgentSpec
from checkers_env.playing.decision import Illegal
from checkers_experiments.cli.arguments import command_options, read_options
from checkers_experiments.cli.streams import run_guarded
from checkers_experiments.evaluation.match import checked_size
from checkers_experiments.evaluation.rating import DEFAULT_PAIRS, Evaluation, evaluate
from checkers_experiments.evaluation.reports import evaluation_table, game_progress
from checkers_experiments.exam import ExamResult, exam_table, take_exam
from checkers_experiments.exam.marking import DEFAULT_POSITIONS, check_exam
from checkers_experiments.puzzles import PuzzleResult, puzzle_table, solve_puzzles
from checkers_experiments.puzzles.files import has_test_set


@command_options
class Options:
    """Give an agent an Elo rating against a fixed ladder of reference bots.

    The agent also takes an exam on endgames whose exact results are known, and solves the test
    puzzles if the rule set has any.
    """

    agent: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]
    """The agent to rate: a bot, a run folder, a checkpoint or a Python file. Options follow a
    colon, as in runs/quick:sims=64."""
    variant: str | None = None
    """The rule set, such as russian. By default it is the checkpoint's own, or else american."""
    pairs: int = DEFAULT_PAIRS
    """Pairs of games against each of the four or more bots that are closest in strength. A pair
    plays one opening with both colours."""
    seed: int = 0
    """The seed for the agents and the openings. 0 plays the standard openings."""
    exam_positions: int = DEFAULT_POSITIONS
    """The number of won positions in the exam. It has as many drawn ones."""
    exam_pieces: int | None = None
    """The maximum number of pieces in the exam's positions. By default it is 4, or 3 in Turkish."""
    no_exam: bool = False
    """Skip the exam, so that no endgame tables are built."""
    no_puzzles: bool = False
    """Skip the puzzles."""
    move_timeout: Annotated[float | None, tyro.conf.arg(metavar="SECONDS")] = None
    """The time limit per move, or inf for none. By default it is 5 minutes."""
    illegal: Illegal = "raise"
    """What happens after an illegal move: the command stops with an error, or the agent loses that
    game."""
    json: bool = False
    """Print the results as one JSON object."""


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
