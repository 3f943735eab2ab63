"""Reading a command's options, and checking the paths that it will write to."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import tyro

from checkers_agents.paths import user_path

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


def require_place_for_file(path: Path, new_folder: Path | None = None) -> None:
    """Refuse before the work what would fail after it. The work itself makes `new_folder`."""
    if path.is_dir() or not (path.parent.is_dir() or path.parent == new_folder):
        raise FileNotFoundError(f"{path} is not a file in an existing folder")
