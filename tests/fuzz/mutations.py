"""Ways to spoil text, bytes and values, which all the fuzzers share."""

import math
import re

from checkers_env import VARIANTS, variant_name
from tests.env.rules.sampling import random_rules

ODD_CHARACTERS = [*"\0\t\n\r\x1a\x85\xa0\ufeff\u2028\ud800²½٣İßé高𝄞\u212a\u2013\xd7"]
ODD_NUMBERS = [
    *(
        0,
        1,
        -1,
        2,
        3,
        8,
        64,
        1000,
        10**6,
        2**31,
        2**63 - 1,
        2**63,
        2**64,
        -(2**63),
        10**30,
        10**400,
    ),
    *(0.0, -0.0, 0.5, 2.0, 4.0, 1e-320, 1e9, 1e308, math.inf, -math.inf, math.nan),
]
ODD_VALUES = [
    *ODD_NUMBERS,
    *(True, False, None, "", " ", "none", "8", "nan", "x" * 300, "a\0b", "\0.py", "é", "²", "."),
    *([], [[]], [1], [1, 2], [2, 1], [1, 2, 3], ["a"], [None], [{}], {}, {"a": 1}, {"": {}}),
]
_ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "cp1251"]
# Without these, text names no file outside the working folder, which holds one called `run`.
_WAY_OUT = re.compile(r"(?<!run)/|\.\.|~|\\(?!u0000)")


def spoiled(rng, text, words=()):
    """The text after up to three edits, which may put in `words` of its format."""
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
        start = rng.randrange(len(text) + 1)
        stop = min(start + rng.choice([0, 1, 1, 2, 5, 30]), len(text))
        old, elsewhere = text[start:stop], rng.randrange(len(text) + 1)
        word = rng.choice(words if words and rng.random() < 0.75 else ODD_CHARACTERS)
        copies = rng.choice([2, 3, 70, 5000] if rng.random() < 0.2 else [2])
        new = rng.choice(
            [
                *("", word, word + old, word * copies, (old * copies)[:10_000], old.swapcase()),
                *(text[elsewhere : elsewhere + 8], str(rng.choice(ODD_NUMBERS))),
            ]
        )
        text = text[:start] + new + (text[stop:] if rng.random() < 0.95 else "")
    return text


def spoiled_bytes(rng, data):
    at = rng.randrange(len(data) + 1)
    return data[:at] + rng.choice([b"", rng.randbytes(rng.randint(1, 4)) + data[at + 1 :]])


def saved(rng, text):
    """The bytes of a file: mostly plain UTF-8, and now and then saved in another way."""
    if rng.random() < 0.8:
        return text.encode(errors="replace")
    text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return text.encode(rng.choice(_ENCODINGS), "replace")


def stays_inside(text):
    return not _WAY_OUT.search(text.replace("\ufeff", ""))  # which readers drop


def confined(make, rng):
    """The first text from `make` that can name no file outside the working folder."""
    while not stays_inside(text := make(rng)):
        pass
    return text


def any_rules(rng):
    return random_rules(rng) if rng.random() < 0.3 else rng.choice(list(VARIANTS.values()))


def variant_text(rng):
    name = variant_name(any_rules(rng))
    if rng.random() < 0.3:
        switch = rng.choice(["size", "rows", "ply_limit", "repetition_limit", "kings", "name"])
        name = f"{rng.choice(list(VARIANTS))}:{switch}={rng.choice(ODD_VALUES)}"
    return name
