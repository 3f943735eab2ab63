"""The result of a match, and what can be concluded from it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import Games, Rules, variant_name
from checkers_env.engine.records import Array
from checkers_env.playing.arena import LOGGED_HOP
from checkers_env.playing.player import Profile
from checkers_experiments.evaluation.answers import Answers
from checkers_experiments.evaluation.playing import PlayedGame
from checkers_experiments.evaluation.sequential import Sprt, Verdict
from checkers_experiments.evaluation.statistics import elo_of, score_interval

FORMAT_VERSION = 1

_SUMMARY = (
    *("a", "b", "seed", "games", "distinct_games", "openings", "capped", "adjudicated"),
    *("wins", "draws", "losses", "endings", "pair_counts", "illegal_a", "illegal_b"),
    *("score", "score_low", "score_high", "elo", "elo_low", "elo_high"),
)


_TIMES = ("seconds_a", "seconds_b", "cpu_seconds_a", "cpu_seconds_b")


@dataclass(frozen=True)
class MatchResult:
    """The result of a match between agents A and B, from A's point of view.

    Attributes:
        a: A's description.
        b: B's description.
        rules: The rule set.
        seed: The match's random seed.
        played: The games, with the two games of each pair next to each other.
        sprt: The sequential test, if one was used. Stopping early biases the estimates and their
            intervals.
        aids_a: The help that A had, such as a search or endgame tables.
        aids_b: The same for B.
        checkpoint_a: How far A was trained, if it is a checkpoint.
        checkpoint_b: The same for B.
    """

    a: str
    b: str
    rules: Rules
    seed: int
    played: tuple[PlayedGame, ...] = field(repr=False)
    sprt: Sprt | None = None
    aids_a: tuple[str, ...] = ()
    aids_b: tuple[str, ...] = ()
    checkpoint_a: CheckpointInfo | None = None
    checkpoint_b: CheckpointInfo | None = None

    @classmethod
    def between(
        cls, a: Profile, b: Profile, rules: Rules, seed: int, played: Iterable[PlayedGame]
    ) -> Self:
        """Create the result from the two agents' profiles and their games."""
        facts = None, a.aids, b.aids, a.checkpoint, b.checkpoint
        return cls(a.description, b.description, rules, seed, tuple(played), *facts)

    @property
    def games(self) -> int:
        return len(self.played)

    @property
    def wins(self) -> int:
        return sum(game.score == 1 for game in self.played)

    @property
    def losses(self) -> int:
        return sum(game.score == 0 for game in self.played)

    @property
    def draws(self) -> int:
        return self.games - self.wins - self.losses

    @property
    def capped(self) -> int:
        """The number of games that were stopped as draws by `max_plies`."""
        return sum(game.outcome is None for game in self.played) - self.adjudicated

    @property
    def adjudicated(self) -> int:
        """The number of games that were stopped as draws by the endgame tables."""
        return sum(game.adjudicated for game in self.played)

    @property
    def illegal_a(self) -> int:
        """The number of games that A forfeited by an illegal move."""
        return sum(game.ending == "forfeit" and game.score == 0 for game in self.played)

    @property
    def illegal_b(self) -> int:
        """The number of games that B forfeited by an illegal move."""
        return sum(game.ending == "forfeit" and game.score == 1 for game in self.played)

    @property
    def answers_a(self) -> Answers:
        """How many answers A gave, and how many of them were illegal."""
        return self._answers(of_a=True)

    @property
    def answers_b(self) -> Answers:
        return self._answers(of_a=False)

    @property
    def endings(self) -> dict[str, int]:
        """The number of games for each `PlayedGame.ending`, most common first."""
        return dict(Counter(game.ending for game in self.played).most_common())

    @property
    def distinct_games(self) -> int:
        """The number of games that differ in their start position or their moves."""
        return len(set(self._lines))

    @property
    def openings(self) -> int:
        """The number of different start positions."""
        return len({start for start, _ in self._lines})

    @property
    def pair_counts(self) -> list[int]:
        """The numbers of pairs in which A scored 0, 1/2, 1, 3/2 and 2 points."""
        pairs = zip(self.played[::2], self.played[1::2], strict=True)
        halves = Counter(round(2 * (first.score + second.score)) for first, second in pairs)
        return [halves[number] for number in range(5)]

    @property
    def evidence(self) -> list[float]:
        """`pair_counts`, scaled down so that its total is the number of distinct pairs.

        The confidence intervals use this, because a repeated pair adds no information.
        """
        distinct = len(set(zip(self._lines[::2], self._lines[1::2], strict=True)))
        return [count * distinct / (self.games // 2) for count in self.pair_counts]

    @property
    def score(self) -> float:
        """A's mean score per game, where a win counts 1 and a draw 0.5."""
        return (self.wins + self.draws / 2) / self.games

    @property
    def score_low(self) -> float:
        """The lower end of the score's 95% confidence interval."""
        return self._interval[0]

    @property
    def score_high(self) -> float:
        """The upper end of the score's 95% confidence interval."""
        return self._interval[1]

    @property
    def elo(self) -> float | None:
        """A's lead in Elo, or None if one side won every game."""
        return elo_of(self.score)

    @property
    def elo_low(self) -> float | None:
        """The lower end of the Elo's 95% confidence interval, or None if it is unbounded."""
        return elo_of(self.score_low)

    @property
    def elo_high(self) -> float | None:
        """The upper end of the Elo's 95% confidence interval, or None if it is unbounded."""
        return elo_of(self.score_high)

    @property
    def seconds_a(self) -> float | None:
        """A's mean wall time per move that it was asked for, or None if there were none."""
        return self._mean_time("seconds", of_a=True)

    @property
    def seconds_b(self) -> float | None:
        return self._mean_time("seconds", of_a=False)

    @property
    def cpu_seconds_a(self) -> float | None:
        """A's mean CPU time per move, summed over its threads, or None."""
        return self._mean_time("cpu_seconds", of_a=True)

    @property
    def cpu_seconds_b(self) -> float | None:
        return self._mean_time("cpu_seconds", of_a=False)

    @property
    def verdict(self) -> Verdict | None:
        """The hypothesis that the sequential test accepted, or None if there is no verdict."""
        return self.sprt.verdict(self.evidence) if self.sprt else None

    def to_dict(self, timed: bool = True) -> dict[str, Any]:
        """Return the result as the dict that `checkers match --json` prints.

        With `timed=False` the timings are left out, since a seed cannot reproduce them.
        """
        summary = {name: getattr(self, name) for name in _SUMMARY}
        summary |= {"answers_a": self.answers_a.to_dict(), "answers_b": self.answers_b.to_dict()}
        summary |= {"aids_a": list(self.aids_a), "aids_b": list(self.aids_b)}
        summary["checkpoint_a"] = self.checkpoint_a and self.checkpoint_a.to_dict()
        summary["checkpoint_b"] = self.checkpoint_b and self.checkpoint_b.to_dict()
        if timed:
            summary |= {name: getattr(self, name) for name in _TIMES}
        if self.sprt:
            state = {"log_ratio": self.sprt.log_ratio(self.evidence), "verdict": self.verdict}
            summary["sprt"] = asdict(self.sprt) | {"bounds": list(self.sprt.bounds)} | state
        return {"format": FORMAT_VERSION, "variant": variant_name(self.rules)} | summary

    def _answers(self, of_a: bool) -> Answers:
        first = self.rules.first
        return Answers.summed(g.answers[int((g.color == first) != of_a)] for g in self.played)

    def _mean_time(self, clock: str, of_a: bool) -> float | None:
        hops, turns, by_a = self._asked_hops
        own = by_a == of_a
        moves = len(np.unique(turns[own]))
        return float(hops[clock][own].sum(dtype=np.float64)) / moves if moves else None

    @cached_property
    def _asked_hops(self) -> tuple[Array, Array, Array]:
        """The hops that an agent was asked about, the numbers of their turns, and which are A's."""
        hops = np.frombuffer(b"".join(game.log.tobytes() for game in self.played), LOGGED_HOP)
        seats = np.array([self.rules.colors.index(game.color) for game in self.played])
        games = np.repeat(np.arange(self.games), [len(game.log) for game in self.played])
        turns = np.cumsum(np.diff(2 * games + hops["player"], prepend=-1) != 0)
        asked = ~np.isnan(hops["seconds"])
        return hops[asked], turns[asked], (hops["player"] == seats[games])[asked]

    @cached_property
    def _interval(self) -> tuple[float, float]:
        return score_interval(self.evidence)

    @cached_property
    def _lines(self) -> list[tuple[int, tuple[int, ...]]]:
        starts = Games.from_boards(game.opening for game in self.played).keys.tolist()
        return [(start, game.actions) for start, game in zip(starts, self.played, strict=True)]
