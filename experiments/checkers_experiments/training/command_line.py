"""Reading the arguments of `checkers train`.

Which keys exist depends on the preset and on the learner, and either may be named last. A resume
must also know which files are named before it may load the learner that declares the keys. So the
words are sorted first, and the settings convert and check them later.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from checkers_agents.learners.registry import find_learner
from checkers_agents.networks.network import NetworkConfig
from checkers_env.options import unknown_name
from checkers_experiments.training.config import (
    OPTIONS,
    RunConfig,
    flatten,
    learner_defaults,
    learner_name,
    spell_key,
)
from checkers_experiments.training.migration import POOL_KEYS
from checkers_experiments.training.presets import preset_for, presets, read_layers
from checkers_experiments.training.toml_text import parse_toml

_ASSIGNMENT = re.compile(r"[A-Za-z][\w.-]*=")
_NEGATED = re.compile(r"\bno_(?=\w+$)")  # as in --network.no-exposure
_NUMBERS = re.compile(r"\d+(\s*,\s*\d+)*")
_SCIENTIFIC = re.compile(r"\d+(\.\d+)?e\+?\d+")  # 5e6 will do for a whole number
_DEFAULTS = flatten(RunConfig().model_dump()) | {"network.name": None}
_DEFAULTS = flatten(NetworkConfig(body="nnue").model_dump(), "network.") | _DEFAULTS
_SWITCHES = ("help", "resume", "trust_code")


@dataclass
class CommandLine:
    source: str | None = None
    run_dir: Path | None = None
    resume: bool = False
    trust_code: bool = False
    help: bool = False
    words: dict[str, list[str]] = field(default_factory=dict)  # after each key

    def base(self) -> str:
        """The preset or file that is named, or else the preset that suits the learner."""
        return self.source or preset_for(self._learner())

    def changes(self, saved: dict[str, Any] | None = None) -> dict[str, Any]:
        """The settings that are named, as dotted keys. A resume gives the run's `saved` ones."""
        known = _DEFAULTS | (self._learners_keys() if saved is None else flatten(saved))
        changes = {}
        for key, words in self.words.items():
            if key.startswith(OPTIONS):
                changes[key] = _option(key, words)
                continue
            if not words and key not in known and _NEGATED.search(key):
                key, words = _NEGATED.sub("", key), ["false"]
            # A learner's own table may take keys that its default lacks.
            if key not in known and not (key.startswith("learner.") and key.count(".") > 1):
                raise ValueError(_unknown_key(key, known))
            changes[key] = _value(key, words, known.get(key))
        return changes

    def _learners_keys(self) -> dict[str, Any]:
        name = self._learner() or learner_name(*read_layers(self.base()).values())
        return learner_defaults(find_learner(name).Config)

    def _learner(self) -> str | None:
        words = self.words.get("learner.name")
        return None if words is None else _one_word("learner.name", words)


def parse_command_line(arguments: list[str]) -> CommandLine:
    """`--key value...`, `--key=value`, `key=value` and one preset or file, in any order."""
    given, key = CommandLine(), None  # `key` may still take words
    for word in arguments:
        name = spell_key("help" if word == "-h" else word.removeprefix("--"))
        if word.startswith("-") and name in _SWITCHES:
            setattr(given, name, True)
            key = None
        elif not word.startswith("--") and key and not given.words[key] and not _is_switch(key):
            given.words[key].append(word)
        elif word.startswith("--") or (_ASSIGNMENT.match(word) and not _is_file(word)):
            name, equals, value = word.removeprefix("--").partition("=")
            name = spell_key(name).replace("-", "_")
            if name in _SWITCHES:
                raise ValueError(f"write --{name.replace('_', '-')} by itself, not {word}")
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


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113, since `Path.is_file` raises for a long word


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


def _option(key: str, words: list[str]) -> Any:
    """Nothing declares its type, so whatever spells a number, true or false is one."""
    if words and words[0].startswith("["):
        return _list(key, words)
    if len(words) != 1:
        return [_option(key, [word]) for word in words] if words else True
    for number in (int, float):
        with suppress(ValueError):
            return number(words[0])
    return {"true": True, "false": False}.get(words[0].lower(), words[0])


def _list(key: str, words: list[str]) -> list[Any]:
    """Separate words, numbers with commas between them, or an array as in TOML."""
    text = " ".join(words)
    if not text.startswith("["):
        return text.split(",") if "," in text and _NUMBERS.fullmatch(text) else words
    try:
        return parse_toml(f"list = {text}")["list"]
    except ValueError:
        raise ValueError(f"{key}: write {text[:80]} as separate words, or as in TOML") from None


def _one_word(key: str, words: list[str]) -> str:
    if len(words) != 1 or not words[0]:
        raise ValueError(f"{key} takes one value, not {' '.join(words) or 'none'}")
    return words[0]


def _unknown_key(key: str, known: dict[str, Any]) -> str:
    """A key that is right but for its table is pointed to."""
    last = POOL_KEYS.get(key, key).rpartition(".")[2]
    if meant := [name for name in known if name.endswith(f".{last}") or name == f"{key}.name"]:
        return f"unknown key {key!r}; did you mean {' or '.join(map(repr, meant))}?"
    return unknown_name("key", key, [*known, f"{OPTIONS}NAME", "run_dir", *_SWITCHES])
