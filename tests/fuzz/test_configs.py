"""Run configs, the arguments of `checkers train`, and suites. They are read and never run."""

import datetime
import json
import tomllib
from functools import cache
from pathlib import Path

import tomli_w

from checkers_experiments.benchmark import load_suite
from checkers_experiments.benchmark.plan import plan_runs
from checkers_experiments.benchmark.suite import Measures, Suite
from checkers_experiments.training import load_config
from checkers_experiments.training.command_line import CommandLine
from checkers_experiments.training.config import parse_config
from checkers_experiments.training.keys import flatten
from tests.fuzz.mutations import ODD_VALUES, confined, saved, spoiled, variant_text

PRESETS = ["quick", "ppo", "dqn"]
NAMES = [*PRESETS, "pretrained", "run", "base.toml", "given.toml", "empty.py", "loop", "conv"]
TOML_WORDS = [*"[]{}=.,\"'#\n -_0e", "[[", "'''", "[learner]\n", "[network]\n", "\\u0000"]
FLAG_WORDS = [*"-=.,[] \n0e", "\n--", "no-", "\n--resume", "\n--run-dir\n", "\nppo\n"]
DATES = [datetime.date(2020, 1, 1), datetime.time(1, 2)]


@cache
def settings_of(preset):
    return flatten(load_config(preset).model_dump(mode="json"))


def any_value(rng, key, usual):
    if rng.random() < 0.6 and usual is not None:
        return usual
    if key.startswith("variant") and rng.random() < 0.7:
        return variant_text(rng)
    return rng.choice(rng.choice([ODD_VALUES, ODD_VALUES, NAMES, [1, 2, 16, 0.5, *DATES]]))


def some_of(rng, usual):
    """A few settings, with their usual values or others, and now and then a table's name."""
    keys = rng.sample(list(usual), rng.randint(0, 3))
    keys = [key if rng.random() < 0.95 else key.rpartition(".")[0] or "extends" for key in keys]
    return {key: any_value(rng, key, usual.get(key)) for key in keys}


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml_value(v)}' for key, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    if isinstance(value, str | bool | None):
        return json.dumps("none" if value is None else value, ensure_ascii=False)
    return str(value)


def as_toml(rng, values):
    text = "".join(f"{key} = {toml_value(value)}\n" for key, value in values.items())
    return spoiled(rng, text, TOML_WORDS) if rng.random() < 0.6 else text


def write_config(rng):
    preset = rng.choice(PRESETS)
    base = rng.choice([{}, {"extends": preset}, {"extends": preset}, {"extends": "base.toml"}])
    return as_toml(rng, base | some_of(rng, settings_of(preset)))


def write_arguments(rng):
    preset, words = rng.choice(PRESETS), []
    for key, value in some_of(rng, settings_of(preset)).items():
        parts = map(str, value if isinstance(value, list) else [value])
        forms = [f"--{key}={value}", f"{key}={toml_value(value)}", "\n".join([f"--{key}", *parts])]
        words.append(rng.choice(forms))
    words.insert(rng.randint(0, len(words)), rng.choice([preset, preset, preset, *NAMES]))
    return spoiled(rng, "\n".join(words), FLAG_WORDS)


def write_suite(rng):
    usual = Suite(steps=1, algorithms=["ppo"], seeds=2).model_dump(mode="json")
    usual |= flatten({"evaluation": Measures().model_dump(mode="json")})
    values = {"steps": 10, "seeds": 1, "algorithms.a.extends": (preset := rng.choice(PRESETS))}
    for key, value in some_of(rng, settings_of(preset) | {"extends": preset}).items():
        table = rng.choice(["settings", "algorithms.a", "sweep", "algorithms.a.sweep"])
        values[f"{table}.{key}"] = [value] if "sweep" in table and rng.random() < 0.9 else value
    for key, value in some_of(rng, usual).items():
        values = {name: kept for name, kept in values.items() if not name.startswith(key)}
        values[key] = [value] if rng.random() < 0.2 else value
    return as_toml(rng, values)


def make_input(rng):
    kind, write = rng.choice(
        [("config", write_config), ("arguments", write_arguments), ("suite", write_suite)]
    )
    text = confined(write, rng)
    return kind, text.split("\n") if kind == "arguments" else saved(rng, text)


def read_input(given):
    kind, content = given
    Path("given.toml").write_bytes(b"" if kind == "arguments" else content)
    if kind == "suite":
        runs = plan_runs(load_suite("given.toml"))
        assert len({run.folder for run in runs}) == len(runs) > 0
        assert_storable(parse_config(runs[0].settings))
    elif kind == "config":
        assert_storable(load_config("given.toml"))
    else:
        line = CommandLine(content)
        assert_storable(load_config(line.source or "quick", line.changes()))


def assert_storable(config):
    """A run writes its settings as JSON and as TOML, and must get them back from either."""
    try:
        as_json = json.loads(json.dumps(config.model_dump(mode="json")))
        text = tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)).encode().decode()
        assert parse_config(as_json) == parse_config(tomllib.loads(text)) == config
    except ValueError as error:
        raise AssertionError(f"accepted settings cannot be stored: {error}") from error


def test_configs(fuzz, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "empty.py").touch()
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "base.toml").write_text('extends = "quick"\ninit = "run"')
    fuzz(make_input, read_input, quick=600)
