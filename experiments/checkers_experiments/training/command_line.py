"""The flags of `checkers train`, which argparse reads and lists. The settings check the values.

Unlike tyro, argparse can take keys of no known type: a network's options, and those of a learner
whose file a resume may not run until it knows which files the command names.
"""

import os
import re
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic import BaseModel

from checkers_agents.learners.registry import find_learner
from checkers_agents.runtime.toml_text import parse_toml
from checkers_env.options import parse_value, unknown_name
from checkers_experiments.training.config import (
    OPTIONS,
    RunConfig,
    flatten,
    learner_defaults,
    learner_name,
    spell_key,
)
from checkers_experiments.training.presets import preset_for, read_layers

_KEY = re.compile(r"--[A-Za-z][\w.-]*|[A-Za-z][\w.-]*(?==)")
_NEGATED = re.compile(r"\bno_(?=\w+$)")  # as in --network.no-exposure
_NUMBERS = re.compile(r"\d+(\s*,\s*\d+)+")
_SCIENTIFIC = re.compile(r"\d+(\.\d+)?e\+?\d+")  # 5e6 will do for a whole number
_SWITCHES = ("resume", "auto_resume", "trust_code", "help")


class Flags(ArgumentParser):
    """One for each key of a config. The help shows that config's values."""

    def __init__(self, config: RunConfig, about: str = "") -> None:
        super().__init__(usage=SUPPRESS, description=about, conflict_handler="resolve")
        self.formatter_class = RawDescriptionHelpFormatter
        self._negative_number_matcher = re.compile(r"-\.?\d")  # as from Python 3.14, for -1e-3
        self.defaults: dict[str, Any] = {"run_dir": None} | dict.fromkeys(_SWITCHES, False)
        self.add_argument("source", nargs="?", help=SUPPRESS)
        self.add_argument("-h", "--help", action="store_true")
        self.add_argument("--run-dir", metavar="DIR")
        self.add_argument("--resume", action="store_true")
        self.add_argument("--auto-resume", action="store_true")
        self.add_argument("--trust-code", action="store_true")
        self._add_table(config)

    def _add_table(self, table: BaseModel, prefix: str = "") -> None:
        for name, field in type(table).model_fields.items():
            if isinstance(value := getattr(table, name), BaseModel):
                self._add_table(value, f"{prefix}{name}.")
                continue
            self.defaults[prefix + name] = value
            count: Any = "*" if isinstance(value, bool | list | tuple) else 1
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else "X"
            meaning = f"{field.description or ''} (default: {value})".replace("%", "%%")
            flag, shown = _flag(prefix + name), "|".join(map(str, choices))
            self.add_argument(flag, nargs=count, default=SUPPRESS, metavar=shown, help=meaning)

    def read(self, arguments: list[str]) -> dict[str, Any]:
        """`key=value` is a flag too, unless it is a file's name or the value of another flag."""
        words, is_value = list(arguments), False
        for place, word in enumerate(arguments):
            found = _KEY.match(word)
            if not found or (word[0] != "-" and (is_value or os.path.isfile(word))):  # noqa: PTH113
                is_value = False
                continue
            key = spell_key(found[0].removeprefix("--")).replace("-", "_")
            if key not in self.defaults:
                self.add_argument(_flag(key), nargs="*", default=SUPPRESS)
            words[place] = _flag(key) + word[found.end() :]
            is_value = "=" not in word and self.defaults.get(_NEGATED.sub("", key)) is not False
        return vars(self.parse_intermixed_args(words))

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


class CommandLine:
    """A preset or file, and then `--key value...`, `--key=value` or `key=value`."""

    def __init__(self, arguments: list[str]) -> None:
        flags = Flags(RunConfig())
        self._words = given = flags.read(arguments)  # what stays is the words after each key
        self.source, self._defaults = given.pop("source"), flags.defaults
        if (folder := given.pop("run_dir")) == "":
            raise ValueError("run_dir needs a value")
        self.run_dir = Path(folder) if folder else None
        self.resume, self.auto_resume, self.trust_code, self.help = map(given.pop, _SWITCHES)
        self._learner = self._words.get("learner.name", [None])[0]

    def base(self) -> str:
        """The preset or file that is named, or else the preset that suits the learner."""
        return self.source or preset_for(self._learner)

    def changes(self, saved: dict[str, Any] | None = None) -> dict[str, Any]:
        """The settings that are given, as dotted keys. A resume passes the run's `saved` ones."""
        if saved is None:
            name = self._learner or learner_name(*read_layers(self.base()).values())
            saved = learner_defaults(find_learner(name).Config)
        known, changes = flatten(saved) | self._defaults, {}
        for key, words in self._words.items():
            if not (words or key in known or key.startswith(OPTIONS)) and _NEGATED.search(key):
                key, words = _NEGATED.sub("", key), ["false"]
            # A learner's own table may take keys that its default lacks.
            if key not in known and not re.match(r"network\.options\.|learner\..*\.", key):
                raise ValueError(_unknown_key(key, known))
            changes[key] = _value(key, words, known.get(key))
        return changes


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _value(key: str, words: list[str], current: Any) -> Any:
    """Most stay text, which the settings convert. `current` is None where it tells nothing."""
    is_option = key.startswith(OPTIONS)  # which has no type, so whatever spells a number is one
    if is_option and not "".join(words).startswith("["):
        values = [word if word.lower() == "none" else parse_value(word) for word in words] or [True]
        return values if values[1:] else values[0]
    if is_option or words[1:] or isinstance(current, tuple | list):
        return _list(key, words)
    if words == [""] or not (words or isinstance(current, bool | None)):
        raise ValueError(f"{key} needs a value")
    if not words or words[0].lower() == "none":
        return None if words else True
    is_number = _SCIENTIFIC.fullmatch(words[0]) and not isinstance(current, str)
    return float(words[0]) if is_number else words[0]


def _list(key: str, words: list[str]) -> list[Any]:
    """Separate words, numbers with commas between them, or an array as in TOML."""
    text = " ".join(words)
    if not text.startswith("["):
        return text.split(",") if _NUMBERS.fullmatch(text) else words
    try:
        return parse_toml(f"list = {text}")["list"]
    except ValueError:
        raise ValueError(f"{key}: write {text[:80]} as separate words, or as in TOML") from None


def _unknown_key(key: str, known: dict[str, Any]) -> str:
    """A key that is right but for its table is pointed to."""
    last = key.rpartition(".")[2]
    if meant := [name for name in known if name.endswith(f".{last}") or name == f"{key}.name"]:
        return f"unknown key {key!r}; did you mean {' or '.join(map(repr, meant))}?"
    return unknown_name("key", key, known)
