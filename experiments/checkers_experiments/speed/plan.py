"""What a run measures and on what, and how its pieces of work are timed."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from time import perf_counter
from types import ModuleType

from checkers_env import VARIANTS, Rules

OURS, OPENSPIEL, LUDAX, PY_DRAUGHTS = "checkers-env", "OpenSpiel", "Ludax", "py-draughts"
MCTX = "Ludax with mctx"
INFERENCE_ONLY = "network alone"  # its name in the JSON format
AMERICAN, INTERNATIONAL = VARIANTS["american"], VARIANTS["international"]

_PEERS = {  # the module that drives each, its packages, and the rule set that it plays
    OPENSPIEL: ("with_openspiel", ["open-spiel"], AMERICAN),
    LUDAX: ("with_ludax", ["ludax"], AMERICAN),
    MCTX: ("with_mctx", ["ludax", "mctx"], AMERICAN),
    PY_DRAUGHTS: ("with_py_draughts", ["py-draughts"], INTERNATIONAL),
}

ROUNDS = 5

Work = Callable[[], Mapping[str, int]]  # does a little, and says how many of each unit it did
Works = dict[tuple[Rules, str], Work]  # by the rules, and the name of who does it
Trial = dict[str, Works]  # the cases whose works are all timed in turns


@dataclass
class Plan:
    variants: list[Rules]
    seconds: float
    device: str
    games: list[int]  # batch sizes, ascending
    threads: list[int]  # ascending
    peers: bool
    versions: dict[str, str] = field(default_factory=dict)  # of the peers that ran
    missing: dict[str, str] = field(default_factory=dict)  # why the others did not

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def usual_games(self) -> int:
        """The middle batch size, at which the peers are compared."""
        return self.games[(len(self.games) - 1) // 2]

    def where(self, threads: int) -> str:
        return self.device if self.on_gpu else f"{threads} thread{'s' * (threads > 1)}"

    def wait(self) -> None:
        """Return once the device has done all that it was given."""
        if self.on_gpu:
            import torch

            torch.cuda.synchronize(self.device)

    def peer(self, name: str) -> ModuleType | None:
        """The module that drives a peer, if it is wanted and loads."""
        driver, packages, rules = _PEERS[name]
        if not self.peers or rules not in self.variants or name in self.missing:
            return None
        try:
            module = import_module(f"checkers_experiments.speed.{driver}")
            self.versions |= {package: version(package) for package in packages}
        except ImportError as error:
            self.missing[name] = f"{error}; pip install {' '.join(packages)}"
            return None
        return module


def time_in_turns(
    works: Sequence[Work], seconds: float, wait: Callable[[], None]
) -> list[dict[str, list[float]]]:
    """For each work and unit, the rate in each round. `wait` returns once the device is idle.

    The works take turns, so that a machine whose speed drifts treats them alike.
    """
    for work in works:
        work()  # compiles, and fills caches
    wait()
    rates: list[dict[str, list[float]]] = [{} for _ in works]
    for _ in range(ROUNDS):
        for work, own in zip(works, rates, strict=True):
            for unit, rate in _one_round(work, seconds / ROUNDS, wait).items():
                own.setdefault(unit, []).append(rate)
    return rates


def _one_round(work: Work, seconds: float, wait: Callable[[], None]) -> dict[str, float]:
    done: Counter[str] = Counter()
    started, elapsed = perf_counter(), 0.0
    while elapsed < seconds:
        done.update(work())
        wait()
        elapsed = perf_counter() - started
    return {unit: count / elapsed for unit, count in done.items()}
