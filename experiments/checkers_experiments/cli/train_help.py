"""The help of `checkers train`. It imports torch only if it must read a user's file or weights."""

import inspect
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel

from checkers_agents.networks.config import NetworkConfig
from checkers_agents.runtime.paths import full_path
from checkers_agents.runtime.user_code import run_file
from checkers_experiments.training.command_line import SWITCHES, flag_for
from checkers_experiments.training.config import config_class
from checkers_experiments.training.idle import unused_keys
from checkers_experiments.training.keys import OPTIONS
from checkers_experiments.training.labels import short_name
from checkers_experiments.training.layers import layered, learner_config, learner_defaults
from checkers_experiments.training.presets import DEFAULT_PRESET, presets, read_layers
from checkers_experiments.user_text import printable

_USAGE = """usage: checkers train [PRESET | FILE.toml] [options]
       checkers train --resume [DIR] [options]"""
_ABOUT = """\
Train an agent by self-play, starting from the settings of a preset or a config file. The presets \
are {presets}. The default is {default}, or the preset of the learner that --learner.name chooses.

Training stops when any budget is spent: --minutes, --steps, --evaluations or --flops. A budget \
that you give replaces the preset's. A step is one action in one game. Forced moves do not count.

Below are the options that apply to {source}, with their defaults. Name another preset, learner or \
network to see its options, as in `checkers train ppo --help`. Every option can also be written as \
KEY=VALUE, such as seed=1, or set in the config file."""
_COMMON = (
    *("minutes", "steps", "variant", "seed", "device", "run_dir", "resume", "init"),
    *("learner.name", "network.name", "optimizer.learning_rate"),
)
_HEADINGS = {  # by table, in the order in which they are shown
    "learner": "Learner",
    "network": "Network",
    "optimizer": "Optimizer",
    "starts": "Start positions",
    "opponents": "Training opponents (without any, all games are self-play)",
    "monitor": "Checks (evaluation during and after training)",
    "": "Other options",
}
_PLACEHOLDERS = {bool: "[true|false]", int: "INT", float: "FLOAT", str: "TEXT"}
_RUN_DIR = (
    "The folder for the run's weights, settings and metrics. By default it is runs/PRESET, or "
    "runs/PRESET-2 and so on if that is taken."
)
_WIDEST = 100


class _Option(NamedTuple):
    placeholder: str
    description: str
    default: Any = None


def help_text(source: str, changes: Mapping[str, Any]) -> str:
    """The options of the learner and the network that a preset or file and the flags choose."""
    settings, _ = layered([*read_layers(source).values(), dict(changes)], changes)
    options = _options(settings)
    sections = {"Common options": [key for key in _COMMON if key in options]}
    for table, heading in _HEADINGS.items():
        sections[heading] = [
            key for key in options if _table_of(key) == table and key not in _COMMON
        ]
    about = _ABOUT.format(presets=", ".join(presets()), default=DEFAULT_PRESET, source=source)
    parts = [_USAGE, *map(_wrapped, about.split("\n\n"))]
    for heading, keys in sections.items():
        if keys:
            heading += f" ({short_name(settings['learner.name'])})" * (heading == "Learner")
            parts.append("\n".join([f"{heading}:", *(_entry(key, options[key]) for key in keys)]))
    return printable("\n\n".join(parts), keep="\n")


def _options(given: dict[str, Any]) -> dict[str, _Option]:
    """The settings are not validated, since the help must also show a key that is missing."""
    learner = learner_config(given["learner.name"])
    options = dict(_declared(config_class(learner), learner_defaults(learner) | given))
    settings = {key: option.default for key, option in options.items()}
    file, body = settings["network.name"], settings["network.body"]
    idle = NetworkConfig.model_construct(name=file, body=body).unused_keys
    hidden = {"format_version", "network.options", *unused_keys(settings)}
    hidden.update(f"network.{key}" for key in idle)
    shown = {key: option for key, option in options.items() if key not in hidden}
    shown |= dict(_network_options(str(file), given)) if file else {}
    shown["run_dir"] = _Option("DIR", _RUN_DIR)
    return shown | {name: _Option("", description) for name, description in SWITCHES.items()}


def _declared(
    table: type[BaseModel], settings: dict[str, Any], prefix: str = ""
) -> Iterator[tuple[str, _Option]]:
    for name, field in table.model_fields.items():
        key, kind = prefix + name, field.annotation
        if inspect.isclass(kind) and issubclass(kind, BaseModel):
            yield from _declared(kind, settings, f"{key}.")
            continue
        # A subclass that only changes a default keeps the description of its base.
        fields = (getattr(base, "model_fields", {}).get(name) for base in table.__mro__)
        description = next((f.description for f in fields if f and f.description), "")
        if key not in settings and not field.is_required():
            value = field.get_default(call_default_factory=True)
        else:
            value = settings.get(key)
        if get_origin(kind) is Literal and str(value).lower() in get_args(kind):
            value = str(value).lower()
        if field.is_required() and value is None:
            description += " This option is required."
        yield key, _Option(_placeholder(kind), description, value)


def _network_options(file: str, given: dict[str, Any]) -> Iterator[tuple[str, _Option]]:
    """The keyword arguments of the file's `make_network`."""
    path = full_path(file)
    is_python = path.suffix == ".py" and path.is_file()
    if not (is_python and callable(make := getattr(run_file(path), "make_network", None))):
        raise ValueError(f"network.name must be a .py file that defines make_network, not {file}")
    for parameter in list(inspect.signature(make).parameters.values())[1:]:
        if parameter.kind is parameter.VAR_KEYWORD:
            yield (
                f"{OPTIONS}NAME",
                _Option("VALUE", f"Any argument of make_network in {path.name}."),
            )
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            key, default = OPTIONS + parameter.name, parameter.default
            value = given.get(key, None if default is parameter.empty else default)
            description = f"An argument of make_network in {path.name}."
            yield key, _Option(_placeholder(parameter.annotation), description, value)


def _placeholder(kind: Any) -> str:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Literal:
        return "|".join(map(str, inner))
    if origin in (Union, UnionType, Annotated):
        return _placeholder(next(each for each in inner if each is not NoneType))
    if origin in (tuple, list):
        items = ["..." if each is ... else _placeholder(each) for each in inner]
        return " ".join(items + ["..."] * (origin is list))
    return _PLACEHOLDERS.get(kind, "VALUE")


def _table_of(key: str) -> str:
    return key.partition(".")[0] if "." in key else ""


def _entry(key: str, option: _Option) -> str:
    default = _as_typed(option.default)
    usage = f"{flag_for(key)} {option.placeholder}" + f" (default: {default})" * bool(default)
    return "\n".join(filter(None, [_wrapped(usage, 2, 8), _wrapped(option.description, 6, 6)]))


def _as_typed(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:g}"
        case tuple() | list():
            return " ".join(map(_as_typed, value))
    return str(value)


def _wrapped(text: str, first_indent: int = 0, indent: int = 0) -> str:
    return textwrap.fill(
        " ".join(text.split()),
        min(shutil.get_terminal_size().columns, _WIDEST),
        initial_indent=" " * first_indent,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
