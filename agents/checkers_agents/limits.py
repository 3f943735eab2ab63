"""Checks on the numbers that users give."""

from numbers import Integral


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number within the bounds, such as 8 or 1e6."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)
