"""The weights that ship, and the file that a name of weights stands for."""

from pathlib import Path

from checkers_agents.runtime.paths import user_path
from checkers_env import VARIANTS, Rules, get_rules, variant_name
from checkers_env.options import split_options
from checkers_env.variants import Variant

SHIPPED = ("pretrained", "champion")  # names of weights, which outrank those of folders
CHAMPIONS = Path(__file__).with_name("champions")
PRETRAINED = Path(__file__).with_name("pretrained") / "american.safetensors"
PRETRAINED_VERSION = 2  # goes up with new weights, so that a score keeps its meaning


def find_weights(name: str, variant: Variant = "american") -> Path | None:
    """The file that a shipped name, a run folder or a checkpoint's path stands for.

    `variant` chooses among the champions.
    """
    if name.lower() in SHIPPED:
        return PRETRAINED if name.lower() == "pretrained" else champion_weights(variant)
    path = user_path(name)
    if name and path.is_dir():
        path /= "model.safetensors"
    return path if path.suffix.lower() == ".safetensors" else None


def champion_weights(variant: Variant) -> Path:
    """Derived rules get those of the rule set that they change."""
    return CHAMPIONS / f"{named_rules(get_rules(variant)).name}.safetensors"


def named_rules(rules: Rules) -> Rules:
    """The named rule set that these rules are, or are a change of."""
    return VARIANTS[split_options(variant_name(rules))[0]]


def shipped_files() -> list[Path]:
    return [PRETRAINED, *map(champion_weights, VARIANTS)]
