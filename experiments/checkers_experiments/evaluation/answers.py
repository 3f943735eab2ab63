"""The rate of illegal moves."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class Answers(NamedTuple):
    """What an agent answered when it was asked for a move. Each retry is another answer."""

    total: int = 0
    illegal: int = 0

    @classmethod
    def summed(cls, parts: Iterable[Iterable[int]]) -> Self:
        return cls(*(int(sum(column)) for column in zip(*parts, strict=True)))

    @property
    def illegal_rate(self) -> float:
        return self.illegal / max(self.total, 1)

    def to_dict(self) -> dict[str, float]:
        return self._asdict() | {"illegal_rate": self.illegal_rate}

    def __str__(self) -> str:
        """Empty if all were legal, so that reports leave it out."""
        counts = f"{self.illegal:,} of {self.total:,} answers"
        return f"{self.illegal_rate:.1%} ({counts})" if self.illegal else ""
