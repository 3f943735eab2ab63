"""One rating for an agent, from matches against the rungs of the ladder that are near it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from checkers_agents.loading.players import AnyAgent, as_player, open_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import Board, Rules, variant_name
from checkers_env.playing.decision import Illegal
from checkers_env.playing.player import Player
from checkers_env.variants import Variant
from checkers_experiments.evaluation.answers import Answers
from checkers_experiments.evaluation.ladder import BOTS, ladder_of, ladder_version
from checkers_experiments.evaluation.match import Progress, checked_size, play_matches
from checkers_experiments.evaluation.openings import short_openings, standard_openings
from checkers_experiments.evaluation.playing import PlayedGame
from checkers_experiments.evaluation.results import FORMAT_VERSION, MatchResult
from checkers_experiments.evaluation.statistics import performance, score_interval

DEFAULT_PAIRS = 32  # against each of the near rungs

_NEAR_RUNGS = 4
_PLACEMENT_RUNGS, _PLACEMENT_PAIRS = 6, 2  # in each round, from the foot of the ladder up
_LOPSIDED = 0.75  # a mean score past which the agent lies beyond the rungs that it has met
_MOST_RUNGS = 100


class Rung(NamedTuple):
    rating: int
    match: MatchResult  # from the rated agent's side


@dataclass(frozen=True)
class Evaluation:
    """An agent's Elo rating against the ladder, a fixed set of bots in which `random` is 0.

    Attributes:
        agent: The agent's description.
        rules: The rule set in which it was rated.
        rating: The estimated rating. If the agent won or lost every game, only one end of the
            interval is known, and this is that end.
        rating_low: The lower end of the 95% interval, or None if it is unbounded.
        rating_high: The upper end of the 95% interval, or None if it is unbounded.
        rungs: For each ladder opponent that the estimate uses, its `rating` and the `match` against
            it. The weakest comes first.
    """

    agent: str
    rules: Rules
    rating: float
    rating_low: float | None
    rating_high: float | None
    rungs: tuple[Rung, ...]

    @property
    def aids(self) -> tuple[str, ...]:
        """The help that the agent had, such as a search or endgame tables."""
        return self.rungs[0].match.aids_a

    @property
    def checkpoint(self) -> CheckpointInfo | None:
        """How far the agent was trained, if it is a checkpoint."""
        return self.rungs[0].match.checkpoint_a

    @property
    def answers(self) -> Answers:
        """How many answers the agent gave against the rungs, and how many of them were illegal."""
        return Answers.summed(rung.match.answers_a for rung in self.rungs)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dict that `checkers evaluate --json` prints."""
        return {
            "format": FORMAT_VERSION,
            "ladder": ladder_version(self.rules),
            "agent": self.agent,
            "aids": list(self.aids),
            "checkpoint": self.checkpoint and self.checkpoint.to_dict(),
            "variant": variant_name(self.rules),
            "rating": self.rating,
            "rating_low": self.rating_low,
            "rating_high": self.rating_high,
            "answers": self.answers.to_dict(),
            "rungs": [
                {"rating": rating} | match.to_dict(timed=False) for rating, match in self.rungs
            ],
        }


def evaluate(
    agent: AnyAgent,
    variant: Variant | None = None,
    pairs: int = DEFAULT_PAIRS,
    seed: int = 0,
    *,
    on_game: Progress | None = None,
    bots_only: bool = False,
    move_timeout: float | None = None,
    illegal: Illegal = "raise",
) -> Evaluation:
    """Estimate an agent's Elo rating from matches against the ladder of fixed bots.

    A few placement games find the agent's approximate level. It then plays the ladder's opponents
    that are closest to that level. The arguments that are not listed here are those of
    `play_match`.

    Args:
        agent: An agent, or its name.
        pairs: The number of pairs of games against each of those opponents.
        bots_only: Leave out the opponents that use a neural network.
    """
    pairs, seed = checked_size(pairs, seed)
    with open_player(agent, seed, move_timeout, illegal) as player:
        rules = rules_for([player.profile], variant)
        ladder = [rung for rung in ladder_of(rules) if rung[0] in BOTS or not bots_only]
        climb = _Climb(player, rules, ladder, pairs, seed, on_game)
        rungs = climb.matches_around(climb.placement())
    ratings = [rung.rating for rung in rungs]
    low, high = score_interval([rung.match.evidence for rung in rungs])
    score = _mean_score(rungs)
    if score in (0, 1):  # a clean sweep has only a bound
        score = low if score else high
    return Evaluation(
        agent=rungs[0].match.a,
        rules=rules,
        rating=performance(score, ratings),
        rating_low=performance(low, ratings) if low > 0 else None,
        rating_high=performance(high, ratings) if high < 1 else None,
        rungs=tuple(rungs),
    )


@dataclass
class _Climb:
    player: Player
    rules: Rules
    ladder: Sequence[tuple[str, int]]
    pairs: int
    seed: int
    on_game: Progress | None
    games: int = 0  # begun so far

    def placement(self) -> float:
        """A rough rating. Its games choose the rungs, and so stay out of the estimate."""
        openings, met = self._openings(_PLACEMENT_PAIRS, _MOST_RUNGS - 1), []
        for first in range(0, len(self.ladder), _PLACEMENT_RUNGS):
            steps = range(len(self.ladder))[first : first + _PLACEMENT_RUNGS]
            met += self._play(dict.fromkeys(steps, openings), 2 * self.pairs * _NEAR_RUNGS)
            if _mean_score(met[-2:]) < 0.5:  # it loses to the highest so far
                break
        score, ratings = _mean_score(met), [rung.rating for rung in met]
        return performance(score, ratings) if 0 < score < 1 else ratings[-1 if score else 0]

    def matches_around(self, rating: float) -> list[Rung]:
        """Play the nearest rungs, then add further ones while the score stays lopsided."""
        steps = range(len(self.ladder))
        new = sorted(steps, key=lambda step: abs(self.ladder[step][1] - rating))[:_NEAR_RUNGS]
        met: dict[int, Rung] = {}
        while new:
            rungs = self._play({step: self._openings(self.pairs, step) for step in new})
            met |= zip(new, rungs, strict=True)
            rungs = [met[step] for step in sorted(met)]
            if _mean_score(rungs[-_NEAR_RUNGS:]) > _LOPSIDED:
                new = [step for step in steps if step > max(met)][:1]
            elif _mean_score(rungs[:_NEAR_RUNGS]) < 1 - _LOPSIDED:
                new = [step for step in steps if step < min(met)][-1:]
            else:
                break
        return rungs

    def _play(self, openings: dict[int, list[Board]], games_to_follow: int = 0) -> list[Rung]:
        def report(game: PlayedGame, _: int) -> None:
            if self.on_game:
                self.on_game(game, self.games + games_to_follow)

        ratings = [self.ladder[step][1] for step in openings]
        meetings = [
            (self.player, as_player(self.ladder[step][0], self.seed + 1 + step), boards)
            for step, boards in openings.items()
        ]
        self.games += 2 * sum(map(len, openings.values()))
        return list(map(Rung, ratings, play_matches(meetings, self.seed, on_game=report)))

    def _openings(self, pairs: int, step: int) -> list[Board]:
        """Each rung has its own, and no seed has those of another."""
        if self.seed == 0:
            return short_openings(self.rules, pairs, step)
        return standard_openings(self.rules, pairs, self.seed * _MOST_RUNGS + step)


def _mean_score(rungs: Sequence[Rung]) -> float:
    games = sum(rung.match.games for rung in rungs)
    return sum(rung.match.score * rung.match.games for rung in rungs) / games
