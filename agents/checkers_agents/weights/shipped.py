"""The weights that ship, and the file that a name of weights stands for."""

from pathlib import Path
from typing import NamedTuple

from checkers_agents.runtime.paths import user_path
from checkers_agents.weights.transfer import nearest_rules
from checkers_env import VARIANTS, Rules, get_rules
from checkers_env.variants import Variant


class Shipped(NamedTuple):
    """A folder with one network for each of some named rule sets."""

    folder: Path
    rule_sets: tuple[Rules, ...]

    def file(self, variant: Variant) -> Path:
        """Other rules get the network that would transfer to them."""
        own = nearest_rules(self.rule_sets, get_rules(variant))
        return self.folder / f"{own.name}.safetensors"


CHAMPION = Shipped(Path(__file__).with_name("champions"), tuple(VARIANTS.values()))
PRETRAINED = Shipped(
    Path(__file__).with_name("pretrained"),
    tuple(
        VARIANTS[name]
        for name in ("american", "international", "german", "russian", "brazilian", "turkish")
    ),
)
# Names of weights, which take precedence over folders of the same name.
SHIPPED = {"champion": CHAMPION, "pretrained": PRETRAINED} | {
    f"pretrained:weights={rules.name}": PRETRAINED._replace(rule_sets=(rules,))
    for rules in PRETRAINED.rule_sets
}


def find_weights(name: str, variant: Variant = "american") -> Path | None:
    """The file that a shipped name, a run folder or a checkpoint's path stands for.

    `variant` chooses among the networks of a shipped name.
    """
    if shipped := SHIPPED.get(name.lower()):
        return shipped.file(variant)
    path = user_path(name)
    if name and path.is_dir():
        path /= "model.safetensors"
    return path if path.suffix.lower() == ".safetensors" else None


def shipped_files() -> list[Path]:
    return [group.file(rules) for group in (CHAMPION, PRETRAINED) for rules in group.rule_sets]
