"""A suite's tables are lists of rows."""

from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]


def select(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def grouped(rows: Iterable[Row], *keys: str) -> list[tuple[Row, list[Row]]]:
    """Each combination of these columns' values, with its rows, in the order of the first."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return [(dict(zip(keys, values, strict=True)), own) for values, own in groups.items()]
