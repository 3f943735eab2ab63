"""Reading the arguments of `checkers train`.

Which keys exist depends on the preset and on the learner, and either may be named last. So the
words are sorted first, and only then read as settings.
"""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from checkers_agents.settings import plain_key
from checkers_env.options import unknown_name
from checkers_experiments.training.config import RunConfig, flatten
from checkers_experiments.training.presets import presets, with_full_paths

_ASSIGNMENT = re.compile(r"[A-Za-z][\w.-]*=")
_NEGATED = re.compile(r"\bno_(?=\w+$)")  # as in --network.no-exposure
_NUMBERS = re.compile(r"\d+(\s*,\s*\d+)*")
_SCIENTIFIC = re.compile(r"\d+(\.\d+)?e\+?\d+")  # 5e6 will do for a whole number
_DEFAULTS = flatten(RunConfig().model_dump())


@dataclass
class CommandLine:
    source: str | None = None
    run_dir: Path | None = None
    resume: bool = False
    help: bool = False
    words: dict[str, list[str]] = field(default_factory=dict)  # after each key

    def changes(self, config: RunConfig) -> dict[str, Any]:
        """The settings that are named, as dotted keys, for `config.updated` to check."""
        known = flatten(config.model_dump())
        changes = {}
        for key, words in self.words.items():
            if not words and key not in known and _NEGATED.search(key):
                key, words = _NEGATED.sub("", key), ["false"]
            # Another learner brings keys of its own.
            if key not in known and not (
                key.startswith("learner.") and "learner.name" in self.words
            ):
                raise ValueError(_unknown_key(key, known))
            changes[key] = _value(key, words, known.get(key))
        return with_full_paths(changes, Path())


def parse_command_line(arguments: list[str]) -> CommandLine:
    """`--key value...`, `--key=value`, `key=value` and one preset or file, in any order."""
    given, key = CommandLine(), None  # `key` may still take words
    for word in arguments:
        if word in ("-h", "--help"):
            given.help, key = True, None
        elif word == "--resume":
            given.resume, key = True, None
        elif not word.startswith("--") and key and not given.words[key] and not _is_switch(key):
            given.words[key].append(word)
        elif word.startswith("--") or (_ASSIGNMENT.match(word) and not Path(word).is_file()):
            name, equals, value = word.removeprefix("--").partition("=")
            name = plain_key(name)
            if name == "resume":
                raise ValueError(f"write --resume by itself, not {word}")
            given.words.pop(name, None)  # the last one counts
            given.words[name], key = ([value], None) if equals else ([], name)
        elif key and not (word.lower() in presets() or word.lower().endswith(".toml")):
            given.words[key].append(word)
        elif given.source is None:
            given.source, key = word, None
        else:
            raise ValueError(f"expected one preset or file, not both {given.source} and {word}")
    if "run_dir" in given.words:
        given.run_dir = Path(_one_word("run_dir", given.words.pop("run_dir")))
    return given


def _is_switch(key: str) -> bool:
    return isinstance(_DEFAULTS.get(_NEGATED.sub("", key)), bool)


def _value(key: str, words: list[str], current: Any) -> Any:
    """Most stay text, which the settings convert. `current` is None where it tells nothing."""
    if isinstance(current, tuple | list) or (
        key not in _DEFAULTS and current is None and words[1:]
    ):
        return _list(key, words)
    if not words and (isinstance(current, bool) or (current is None and key not in _DEFAULTS)):
        return True
    word = _one_word(key, words)
    if word.lower() == "none":
        return None
    return float(word) if _SCIENTIFIC.fullmatch(word) and not isinstance(current, str) else word


def _list(key: str, words: list[str]) -> list[Any]:
    """Separate words, numbers with commas between them, or an array as in TOML."""
    text = " ".join(words)
    if not text.startswith("["):
        return text.split(",") if "," in text and _NUMBERS.fullmatch(text) else words
    try:
        return tomllib.loads(f"list = {text}")["list"]
    except (ValueError, RecursionError):
        raise ValueError(f"{key}: write {text[:80]} as separate words, or as in TOML") from None


def _one_word(key: str, words: list[str]) -> str:
    if len(words) != 1 or not words[0]:
        raise ValueError(f"{key} takes one value, not {' '.join(words) or 'none'}")
    return words[0]


def _unknown_key(key: str, known: dict[str, Any]) -> str:
    """A key that is right but for its table is pointed to."""
    last = key.rpartition(".")[2]
    if meant := [name for name in known if name.endswith(f".{last}") or name == f"{key}.name"]:
        return f"unknown key {key!r}; did you mean {' or '.join(map(repr, meant))}?"
    return unknown_name("key", key, [*known, "run_dir", "resume"])
