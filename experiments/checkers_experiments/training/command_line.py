"""The flags of `checkers train`, which argparse reads. The settings validate the values.

Unlike tyro, argparse can take keys of no known type: a network's options, and those of a learner
whose file a resume may not run until it knows which files the command names.
"""

import os
import re
from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel

from checkers_agents.runtime.toml_text import parse_toml
from checkers_env.options import parse_value
from checkers_experiments.training.config import RunConfig, unknown_setting
from checkers_experiments.training.keys import OPTIONS, flatten, spell_key
from checkers_experiments.training.layers import learner_config, learner_defaults, learner_name
from checkers_experiments.training.presets import preset_for, read_layers

_KEY = re.compile(r"--[A-Za-z][\w.-]*|[A-Za-z][\w.-]*(?==)")
_NEGATED = re.compile(r"\bno_(?=\w+$)")  # as in --network.no-exposure
_NUMBERS = re.compile(r"\d+(\s*,\s*\d+)+")
_SCIENTIFIC = re.compile(r"\d+(\.\d+)?e\+?\d+")  # 5e6 will do for a whole number
SWITCHES = {
    "resume": "Continue the run in DIR or in --run-dir, or else the preset's latest run. It keeps "
    "its saved settings, with any edits to its config.toml or to the config file that you name. "
    "Only the budget, device, threads, monitor and optimizer.learning_rate may change.",
    "auto_resume": "Start the run if its folder holds none, and otherwise resume it. Use this in "
    "a job that may be requeued. The default folder is always runs/PRESET.",
    "trust_code": "Let a resume run the Python files that the run's settings name. Without this, "
    "it runs only the files that you name again, in the command or in its config file.",
    "help": "Show this help.",
}


class Flags(ArgumentParser):
    """One flag for each key of a run's config."""

    def __init__(self) -> None:
        super().__init__(add_help=False, conflict_handler="resolve")
        self._negative_number_matcher = re.compile(r"-\.?\d")  # as from Python 3.14, for -1e-3
        self.defaults: dict[str, Any] = {"run_dir": None} | dict.fromkeys(SWITCHES, False)
        self.add_argument("source", nargs="?")
        self.add_argument("--run-dir")
        for name in SWITCHES:
            self.add_argument(*["-h"] * (name == "help"), flag_for(name), action="store_true")
        self._add_table(RunConfig())

    def _add_table(self, table: BaseModel, prefix: str = "") -> None:
        for name, value in table:
            if isinstance(value, BaseModel):
                self._add_table(value, f"{prefix}{name}.")
                continue
            self.defaults[prefix + name] = value
            count: Any = "*" if isinstance(value, bool | list | tuple) else 1
            self.add_argument(flag_for(prefix + name), nargs=count, default=SUPPRESS)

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
                self.add_argument(flag_for(key), nargs="*", default=SUPPRESS)
            words[place] = flag_for(key) + word[found.end() :]
            is_value = "=" not in word and self.defaults.get(_NEGATED.sub("", key)) is not False
        return vars(self.parse_intermixed_args(words))

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


class CommandLine:
    """A preset or file, and then `--key value...`, `--key=value` or `key=value`."""

    def __init__(self, arguments: list[str]) -> None:
        flags = Flags()
        self._words = given = flags.read(arguments)  # what stays is the words after each key
        self.source, self._defaults = given.pop("source"), flags.defaults
        if (folder := given.pop("run_dir")) == "":
            raise ValueError("run_dir needs a value")
        self.run_dir = Path(folder) if folder else None
        self.resume, self.auto_resume, self.trust_code, self.help = map(given.pop, SWITCHES)
        self._learner = self._words.get("learner.name", [None])[0]

    def base(self) -> str:
        """The preset or file that is named, or else the preset that suits the learner."""
        return self.source or preset_for(self._learner)

    def changes(self, saved: dict[str, Any] | None = None) -> dict[str, Any]:
        """The settings that are given, as dotted keys. A resume passes the run's `saved` ones."""
        if saved is None:
            name = self._learner or learner_name(*read_layers(self.base()).values())
            saved = learner_defaults(learner_config(name))
        known, changes = flatten(saved) | self._defaults, {}
        for key, words in self._words.items():
            if not (words or key in known or key.startswith(OPTIONS)) and _NEGATED.search(key):
                key, words = _NEGATED.sub("", key), ["false"]
            # A learner's own table may take keys that its default lacks.
            if key not in known and not re.match(r"network\.options\.|learner\..*\.", key):
                raise ValueError(unknown_setting(key, known))
            changes[key] = _value(key, words, known.get(key))
        return changes


def flag_for(key: str) -> str:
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
        raise ValueError(
            f"{key}: {text[:80]} is not a valid list. Write it as separate words, or as in TOML"
        ) from None
