"""Taking the exam."""

from dataclasses import replace

import numpy as np

from checkers_agents import Random
from checkers_agents.loading.players import AnyAgent, open_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.tablebases.tablebase import table_pieces
from checkers_env import Games, Rules
from checkers_env.engine.records import Array
from checkers_env.options import whole_number
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player
from checkers_env.variants import Variant, corrections
from checkers_experiments.exam.report import ExamResult, Mark
from checkers_experiments.exam.testset import VERSION, TestSet, build_test_set

DEFAULT_POSITIONS = 200
MAX_POSITIONS = 5000


def take_exam(
    agent: AnyAgent,
    variant: Variant | None = None,
    *,
    positions: int = DEFAULT_POSITIONS,
    pieces: int | None = None,
    play_out: bool = True,
    seed: int = 0,
) -> ExamResult:
    """Test an agent on a fixed set of endgames, against perfect play from the endgame tables.

    The result includes a random player's marks for comparison. The tables are built on first use.

    Args:
        agent: An agent, or its name. If it has `values(games)`, its values are tested too.
        variant: The rule set. The default is the one that the agent was made for, as a checkpoint
            is, or else American.
        positions: The number of won positions. There are as many drawn and as many lost ones.
        pieces: The maximum number of pieces in a position. The default is 4, or 3 in Turkish.
        play_out: Whether to play each position to the end. If False, the agent makes only one move
            per position, which is about thirty times cheaper.
        seed: The seed of an agent that is given by name. The positions do not depend on it.
    """
    with open_player(agent, seed) as examinee:
        rules = rules_for([examinee.profile], variant)
        pieces = check_exam(rules, positions, pieces)
        test_set = build_test_set(rules, pieces, int(positions))
        random = _mark(Player(_RandomBaseline()), test_set, play_out)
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


def _mark(player: Player, test_set: TestSet, play_out: bool) -> ExamResult:
    classics = test_set.classics if play_out else {}
    starts = Games.concatenate([test_set.wins, test_set.draws, *classics.values()])
    first, last, answers = test_set.perfect.play_out(player, starts, play_out)
    wins, asked = len(test_set.wins), len(test_set.wins) + len(test_set.draws)
    return ExamResult(
        agent=player.profile.description,
        rules=starts.rules,
        version=VERSION + len(corrections(starts.rules)),
        pieces=test_set.perfect.tablebase.pieces,
        moves_kept=Mark.of_share(first[:asked]),
        wins_converted=Mark.of_share(last[:wins]) if play_out else None,
        draws_held=Mark.of_share(last[wins:asked]) if play_out else None,
        value_error=_value_error(player, test_set),
        classics=dict(zip(classics, last[asked:].tolist(), strict=True)),
        aids=player.profile_in(starts.rules).aids,
        checkpoint=player.profile.checkpoint,
        answers=answers,
    )


def _value_error(player: Player, test_set: TestSet) -> Mark | None:
    if not player.gives_values:
        return None
    positions = Games.concatenate([test_set.wins, test_set.draws, test_set.losses])
    with Arena(positions.rules, positions.records) as games:
        games.admit(player)
        return Mark.of_errors(np.abs(player.values(games) - test_set.perfect.values(games)))
