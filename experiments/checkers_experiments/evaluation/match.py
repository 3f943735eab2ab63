"""A match: pairs of games from the same opening, with the colours swapped."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from checkers_agents import AgentError, Tablebase
from checkers_agents.loading.agents import holding_weights
from checkers_agents.loading.players import AnyAgent, open_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import files_named
from checkers_agents.runtime.paths import user_path
from checkers_env import Board
from checkers_env.options import whole_number
from checkers_env.playing.decision import Illegal
from checkers_env.playing.player import Player
from checkers_env.variants import Variant
from checkers_experiments.evaluation.openings import (
    DEFAULT_PAIRS,
    Openings,
    given_openings,
    pair_openings,
    standard_openings,
)
from checkers_experiments.evaluation.playing import Fixture, PlayedGame, play_games, ply_cap
from checkers_experiments.evaluation.records import pdn_record, recording
from checkers_experiments.evaluation.results import MatchResult
from checkers_experiments.evaluation.sequential import Sprt, next_look

_MAX_PAIRS = 100_000
_SPRT_PAIRS = 1000  # the most that a sequential test plays, unless it is told otherwise
_MAX_SEED = 2**63 - 1

Progress = Callable[[PlayedGame, int], object]  # a finished game, and how many there are in all


def play_match(
    a: AnyAgent,
    b: AnyAgent,
    variant: Variant | None = None,
    pairs: int | None = None,
    seed: int = 0,
    openings: Openings | None = None,
    *,
    max_plies: int | None = None,
    adjudicate: int | None = None,
    sprt: Sprt | None = None,
    pdn: str | Path | None = None,
    overwrite: bool = False,
    move_timeout: float | None = None,
    illegal: Illegal = "raise",
    on_game: Progress | None = None,
) -> MatchResult:
    """Play a match between agents A and B, and return the result from A's point of view.

    Games are played in pairs. Both games of a pair start from the same opening, with the colours
    swapped.

    Args:
        a, b: Agents, or their names. Names are loaded with the seeds `seed` and `seed + 1`.
        variant: The rule set. The default is the one that an agent was made for, as a checkpoint
            is, or else American.
        pairs: The number of pairs of games. The default is one per opening in `openings`, or 156
            with the standard openings.
        seed: The random seed. It also selects the standard openings: see `standard_openings`.
        openings: Your own openings, as boards, FENs or a file for `read_openings`. They are
            repeated if there are more pairs than openings.
        max_plies: Stop a game as a draw this many plies after its opening. By default there is no
            cap, except that rules with no ply limit are capped at 600.
        adjudicate: Stop a game as a draw once it has at most this many pieces and the endgame
            tables show that neither side can force a win.
        sprt: Stop the match as soon as this sequential test reaches a verdict. `pairs` is then the
            maximum, by default 1,000 with the standard openings.
        pdn: A file to which each game is written as it ends.
        overwrite: Allow `pdn` to replace an existing file, once the match is over. A file that the
            match is known to read is never replaced.
        move_timeout: The time limit per move in seconds, or `math.inf`. The default is 300. An
            agent with a time budget of its own is allowed more.
        illegal: With "raise", an illegal move stops the match with an error. With "forfeit", it
            loses that game.
        on_game: A function that is called as each game ends, with the `PlayedGame` and the total
            number of games in the match.
    """
    seed = whole_number("seed", seed, 0, _MAX_SEED)
    with ExitStack() as stack:
        with holding_weights([a, b]):
            first = second = stack.enter_context(open_player(a, seed, move_timeout, illegal))
            if b is not first.agent:
                second = stack.enter_context(open_player(b, seed + 1, move_timeout, illegal))
            rules = rules_for([first.profile, second.profile], variant)
            boards = None if openings is None else given_openings(rules, openings)
        if pairs is None:
            pairs = len(boards) if boards else _SPRT_PAIRS if sprt else DEFAULT_PAIRS
        pairs = whole_number("pairs", pairs, 1, _MAX_PAIRS)
        boards = boards or standard_openings(rules, pairs, seed)
        starts = pair_openings(boards, pairs, seed, shuffled=sprt is not None)

        def inputs() -> list[str]:
            file = [str(openings)] if isinstance(openings, str | Path) else []
            return file + files_named(first.name) + files_named(second.name)

        write, scores = None, []
        if pdn is not None:
            write = stack.enter_context(recording(user_path(pdn), overwrite, inputs))

        def play_round(boards: Sequence[Board], report: Progress | None) -> MatchResult:
            return play_matches([(first, second, boards)], seed, max_plies, report, adjudicate)[0]

        def record(game: PlayedGame, total: int) -> None:
            scores.append(game.score)
            if write:
                write(pdn_record(game, first.profile, second.profile))
            if on_game:
                on_game(game, total)

        play = partial(_play_until_decided, sprt, play_round) if sprt else play_round
        try:
            return play(starts, record)
        except AgentError as error:
            if scores:
                tally = ", ".join(str(scores.count(score)) for score in (1, 0.5, 0))
                error.args = (f"{error}. A's wins, draws and losses until then: {tally}",)
            raise


def play_matches(
    matches: Sequence[tuple[Player, Player, Sequence[Board]]],
    seed: int,
    max_plies: int | None = None,
    on_game: Progress | None = None,
    adjudicate: int | None = None,
) -> list[MatchResult]:
    """Play several matches of one rule set together, so that each agent gets larger batches."""
    rules = matches[0][2][0].rules
    fixtures = [
        Fixture(start, a, b, color)
        for a, b, starts in matches
        for start in starts
        for color in rules.colors
    ]
    finished: dict[int, PlayedGame] = {}
    cap = ply_cap(rules, max_plies)
    referee = None if adjudicate is None else Tablebase.open(rules, adjudicate)
    for game in play_games(fixtures, cap, referee):
        finished[game.number] = game
        if on_game:
            on_game(game, len(fixtures))
    games = (finished[index] for index in range(len(fixtures)))
    return [
        MatchResult.between(
            a.profile_in(rules), b.profile_in(rules), rules, seed, islice(games, 2 * len(starts))
        )
        for a, b, starts in matches
    ]


def checked_size(pairs: int, seed: int) -> tuple[int, int]:
    return whole_number("pairs", pairs, 1, _MAX_PAIRS), whole_number("seed", seed, 0, _MAX_SEED)


def _play_until_decided(
    sprt: Sprt,
    play_round: Callable[[Sequence[Board], Progress], MatchResult],
    starts: Sequence[Board],
    on_game: Progress | None,
) -> MatchResult:
    """Test only after whole rounds, since the games that end first are seldom draws."""
    played: list[PlayedGame] = []

    def renumbered(game: PlayedGame) -> PlayedGame:
        return replace(game, number=len(played) + game.number)

    def report(game: PlayedGame, _: int) -> None:
        if on_game:
            on_game(renumbered(game), 2 * len(starts))

    while True:
        pairs = len(played) // 2
        latest = play_round(starts[pairs : next_look(pairs)], report)
        played += [renumbered(game) for game in latest.played]
        match = replace(latest, played=tuple(played), sprt=sprt)
        if match.verdict or match.games == 2 * len(starts):
            return match
