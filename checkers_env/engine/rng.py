"""Hashing, and random numbers that are the same on every device (SplitMix64).

Each game draws from an rng of its own, so results do not depend on how games meet threads.
"""

import numpy as np

from checkers_env.engine.bits import shift_right, signed, wrapping_add, wrapping_multiply
from checkers_env.engine.compiling import inlined
from checkers_env.engine.records import Array

_INCREMENT = signed(0x9E3779B97F4A7C15)
_FIRST_MIX = signed(0xBF58476D1CE4E5B9)
_SECOND_MIX = signed(0x94D049BB133111EB)


def new_rngs(seed: int | np.random.Generator | None, number: int) -> Array:
    """The states of `number` rngs. The i-th is the same whatever `number` is."""
    return np.random.default_rng(seed).bit_generator.random_raw(number).view(np.int64)


@inlined
def mix(word: int) -> int:
    """A one-to-one scramble in which every bit affects every other."""
    word = wrapping_multiply(word ^ shift_right(word, 30), _FIRST_MIX)
    word = wrapping_multiply(word ^ shift_right(word, 27), _SECOND_MIX)
    return word ^ shift_right(word, 31)


@inlined
def random_word(rngs: Array, index: int) -> int:
    state = wrapping_add(rngs[index], _INCREMENT)
    rngs[index] = state
    return mix(state)


@inlined
def random_below(rngs: Array, index: int, bound: int) -> int:
    """A whole number from 0 to `bound` - 1, for a bound under 2**31."""
    return (shift_right(random_word(rngs, index), 32) * bound) >> 32


@inlined
def random_fraction(rngs: Array, index: int) -> float:
    """A number strictly between 0 and 1."""
    return (shift_right(random_word(rngs, index), 12) + 0.5) / 2.0**52
