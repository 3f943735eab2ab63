"""Taking the exam."""

from dataclasses import replace

import numpy as np

from checkers_agents import AgentError, Random, describe
from checkers_agents.saved_weights import checkpoint_of
from checkers_agents.tablebases.tablebase import table_pieces
from checkers_env import Agent, Games, Rules
from checkers_env.engine.records import Array
from checkers_env.options import whole_number
from checkers_env.variants import Variant, corrections
from checkers_experiments.evaluation.players import Asker, Player, agent_for, aids_of, rules_for
from checkers_experiments.exam.report import ExamResult, Mark
from checkers_experiments.exam.testset import VERSION, TestSet, build_test_set

DEFAULT_POSITIONS = 200
MAX_POSITIONS = 5000


def take_exam(
    agent: Player,
    variant: Variant | None = None,
    *,
    positions: int = DEFAULT_POSITIONS,
    pieces: int | None = None,
    play_out: bool = True,
    seed: int = 0,
) -> ExamResult:
    """Mark an agent on fixed endgames, beside a random mover. Tables are built on first use.

    Args:
        agent: An agent or its name. If it has `values(games)`, those are marked too.
        variant: By default that of an agent with `rules`, such as a checkpoint, or else American.
        positions: How many won positions there are, and as many drawn and lost ones.
        pieces: The most in a position. By default 4, or 3 in Turkish.
        play_out: False asks for one move a position only, which is about thirty times cheaper.
        seed: For an agent given by name. The positions do not depend on it.
    """
    with agent_for(agent, seed) as examinee:
        rules = rules_for([examinee], variant)
        pieces = check_exam(rules, positions, pieces)
        test_set = build_test_set(rules, pieces, int(positions))
        random = _mark(_RandomBaseline(), test_set, play_out)
        return replace(_mark(examinee, test_set, play_out), random=random)


def check_exam(rules: Rules, positions: int, pieces: int | None) -> int:
    """Refuses an exam of impossible size, and returns its number of pieces."""
    whole_number("the exam's positions", positions, 1, MAX_POSITIONS)
    pieces = table_pieces(rules, pieces)
    if not 3 <= pieces <= 2 * rules.men_per_side:
        raise ValueError(
            f"the exam needs at least 3 pieces, and no more than a game has, not {pieces}"
        )
    return pieces


class _RandomBaseline(Random):
    """Moves at random, and always expects a draw."""

    def values(self, games: Games) -> Array:
        return np.zeros(len(games))


def _mark(agent: Agent, test_set: TestSet, play_out: bool) -> ExamResult:
    classics = test_set.classics if play_out else {}
    starts = Games.concatenate([test_set.wins, test_set.draws, *classics.values()])
    first, last = test_set.perfect.play_out(agent, starts, play_out)
    wins, asked = len(test_set.wins), len(test_set.wins) + len(test_set.draws)
    return ExamResult(
        agent=describe(agent),
        rules=starts.rules,
        version=VERSION + len(corrections(starts.rules)),
        pieces=test_set.perfect.tablebase.pieces,
        moves_kept=Mark.of_share(first[:asked]),
        wins_converted=Mark.of_share(last[:wins]) if play_out else None,
        draws_held=Mark.of_share(last[wins:asked]) if play_out else None,
        value_error=_value_error(agent, test_set),
        classics=dict(zip(classics, last[asked:].tolist(), strict=True)),
        aids=aids_of(agent),
        checkpoint=checkpoint_of(agent),
    )


def _value_error(agent: Agent, test_set: TestSet) -> Mark | None:
    estimate = getattr(agent, "values", None)
    if not callable(estimate):
        return None
    games = Games.concatenate([test_set.wins, test_set.draws, test_set.losses])
    truth = test_set.perfect.values(games)

    def estimates(part: slice) -> Array:
        some = games.select(part)
        values = np.asarray(estimate(some), np.float64)
        if values.shape != (len(some),) or not np.isfinite(values).all():
            raise AgentError(
                f"{describe(agent)}: values() must give one finite number for each game, and for "
                f"{len(some)} gave an array of shape {values.shape} "
                f"with {np.count_nonzero(~np.isfinite(values))} that are not finite"
            )
        return values

    values = np.concatenate(Asker(agent).in_batches(len(games), estimates, lambda _: "values()"))
    return Mark.of_errors(np.abs(values - truth))
