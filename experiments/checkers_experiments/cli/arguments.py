"""Reading a command's options."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import tyro

from checkers_agents.runtime.paths import user_path

Options = TypeVar("Options")


def read_options(kind: type[Options], command: str, arguments: list[str]) -> Options:
    """`kind` is a dataclass. Paths get their `~` expanded, which a shell leaves in --out=~/a."""
    options: Any = tyro.cli(
        kind, args=arguments, prog=f"checkers {command}", config=[tyro.conf.FlagCreatePairsOff]
    )
    for field in fields(options):
        if isinstance(value := getattr(options, field.name), Path):
            setattr(options, field.name, user_path(value))
    return options


def all_but(options: object, *names: str) -> dict[str, Any]:
    """The other options, for a function whose parameters have the same names."""
    return {name: value for name, value in vars(options).items() if name not in names}
