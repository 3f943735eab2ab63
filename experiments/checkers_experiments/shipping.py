"""What a new entry in `checkers_env/variants.py` still needs. `make rule-set` runs this."""

import tempfile
from pathlib import Path
from typing import Any

import tyro

from checkers_agents.weights.shipped import CHAMPION
from checkers_env import VARIANTS
from checkers_env.options import unknown_name
from checkers_env.saving import write_atomically
from checkers_experiments.evaluation.ladder import has_stored_ladder, store_ladder
from checkers_experiments.training import load_config, train
from checkers_experiments.training.presets import DEFAULT_PRESET, presets

_FIRST_RUN_STEPS = 15_000_000
_DEEPER_SEARCH = {
    "seed": 1,
    "learner.nodes": 250,
    "learner.reuse": 4,
    "learner.batch_size": 4096,
    "learner.replay_positions": 4_000_000,
    "optimizer.learning_rate": 0.002,
}


def ship(name: str, /, like: str | None = None, steps: int = 4_000_000) -> None:
    """Give a named rule set its preset, its champion and its ladder.

    Args:
        name: A rule set that has no champion yet.
        like: Start from this rule set's champion, and skip the first run from random weights.
        steps: The budget of the last run, which searches deeper.
    """
    for given in filter(None, (name, like)):
        if given not in VARIANTS:
            raise SystemExit(unknown_name("variant", given, VARIANTS))
    if steps < 1:
        raise SystemExit(f"steps must be at least 1, not {steps}")
    if has_stored_ladder(name):
        raise SystemExit(
            f"{name} has a champion already, and a new one would change its published ratings"
        )
    if not CHAMPION.file(name).exists():  # it does if the ladder's matches were interrupted
        _make_champion(name, like, steps)
    _write_preset(name)
    print(f"The ladder of {name}: {store_ladder(name)}")


def _make_champion(name: str, like: str | None, steps: int) -> None:
    with tempfile.TemporaryDirectory() as runs:
        first = {"steps": _FIRST_RUN_STEPS}
        start = CHAMPION.file(like) if like else _train(name, Path(runs, "first"), first)
        last = _DEEPER_SEARCH | {"steps": steps, "init": str(start), "transfer": bool(like)}
        weights = _train(name, Path(runs, "last"), last).read_bytes()
    write_atomically(CHAMPION.file(name), weights)


def _write_preset(name: str) -> None:
    if name not in presets():
        text = (
            f"# The {DEFAULT_PRESET} preset, for the {name} rule set.\n\n"
            f'extends = "{DEFAULT_PRESET}"\nvariant = "{name}"\n'
        )
        write_atomically(presets()[DEFAULT_PRESET].with_stem(name), text.encode())


def _train(name: str, folder: Path, settings: dict[str, Any]) -> Path:
    print(f"Training an NNUE for {name}, for {settings['steps']:,} steps.", flush=True)
    run = train(load_config("nnue", settings | {"variant": name, "monitor.checks": 0}), folder)
    if not run.finished:
        raise SystemExit(f"Training was stopped, so {name} has no champion yet")
    return run.model


if __name__ == "__main__":
    tyro.cli(ship)
