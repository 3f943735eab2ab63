"""Puzzles as JSON Lines, and the test sets that ship."""

import io
import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from checkers_agents.runtime.paths import user_path
from checkers_env import Rules, get_rules, variant_name
from checkers_env.text_files import read_text
from checkers_env.variants import Variant
from checkers_experiments.outputs import Output
from checkers_experiments.puzzles.puzzle import Puzzle

FORMAT_VERSION = 1
SET_VERSION = 1  # goes up with any change to the puzzles that ship

_SETS = {file.stem: file for file in sorted(Path(__file__).with_name("sets").glob("*.jsonl"))}
_MOST_CHARACTERS = 2**32
_PUZZLE = TypeAdapter(Puzzle)


def has_test_set(rules: Rules) -> bool:
    return variant_name(rules) in _SETS


def load_puzzles(variant: Variant = "american", split: str = "test") -> list[Puzzle]:
    """Return the test puzzles that ship with the package for this rule set.

    Phases and grades alternate through the list, so a short prefix already covers them all. The
    only `split` is "test". Use `generate_puzzles` for training puzzles.
    """
    if split != "test":
        raise ValueError(
            f"only the split 'test' ships, and not {split!r}. `checkers puzzles --generate N` or "
            "generate_puzzles makes training puzzles"
        )
    if not has_test_set(rules := get_rules(variant)):
        raise ValueError(
            f"test puzzles ship for {' and '.join(_SETS)}, and not for {variant_name(rules)}. "
            "`checkers puzzles --generate N` makes some, and --file scores an agent on them"
        )
    return read_puzzles(_SETS[variant_name(rules)])


def all_test_puzzles() -> list[Puzzle]:
    return [puzzle for name in _SETS for puzzle in load_puzzles(name)]


def read_puzzles(path: str | Path) -> list[Puzzle]:
    """Read the puzzles in a JSON Lines file that `write_puzzles` wrote.

    Raises:
        ValueError: The file has no puzzles, or a line is not a valid puzzle. The message names the
            line.
    """
    puzzles = []
    for number, line in enumerate(io.StringIO(read_text(user_path(path), _MOST_CHARACTERS)), 1):
        try:
            if line.strip():
                puzzles.append(_parsed(line))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path}, line {number}: {_cause(error)}") from None
    if not puzzles:
        raise ValueError(f"{path} holds no puzzles")
    return puzzles


def write_puzzles(
    puzzles: Iterable[Puzzle], out: str | Path, *, prompts: bool = True, overwrite: bool = False
) -> int:
    """Write puzzles to a JSON Lines file, and return the number written.

    Args:
        puzzles: The puzzles, which are consumed one at a time.
        out: The file to write.
        prompts: Include each puzzle's `prompt` for a language model.
        overwrite: Allow `out` to replace an existing file.
    """
    count = 0
    with Output(user_path(out), overwrite).replacing() as file:
        for puzzle in puzzles:
            line = {"format": FORMAT_VERSION} | asdict(puzzle)
            line |= {"prompt": puzzle.prompt} if prompts else {}
            file.write(json.dumps(line, allow_nan=False).encode() + b"\n")
            count += 1
    return count


def _parsed(line: str) -> Puzzle:
    fields = json.loads(line)
    if not isinstance(fields, dict) or "format" not in fields:
        raise ValueError("it is not a puzzle as `checkers puzzles --generate` writes them")
    if fields["format"] != FORMAT_VERSION:
        raise ValueError(
            f"its format is {fields['format']!r}, and this release reads format {FORMAT_VERSION}"
        )
    if isinstance(values := fields.get("move_values"), dict):
        # Arrow and pandas give each row the keys of all the rows, with null where it has no value.
        fields["move_values"] = {move: value for move, value in values.items() if value is not None}
    puzzle = _PUZZLE.validate_python(fields)
    if outcome := (board := puzzle.board()).outcome():
        raise ValueError(f"the game is over in {puzzle.fen} ({outcome})")
    legal = list(map(str, board.legal_moves()))
    if set(puzzle.move_values) != set(legal):
        raise ValueError(f"move_values must hold exactly the legal moves: {', '.join(legal)}")
    if not all(abs(value) <= 1 for value in puzzle.move_values.values()):
        raise ValueError("move_values holds a number that is not from -1 to 1")
    return replace(puzzle, variant=variant_name(board.rules))


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, json.JSONDecodeError):
        return f"it is not one whole JSON object ({error.msg} at column {error.colno})"
    return str(error)
