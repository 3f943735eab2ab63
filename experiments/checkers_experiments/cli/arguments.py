"""Reading a command's options."""

import ast
import inspect
import textwrap
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypeVar, dataclass_transform

import tyro

from checkers_agents.runtime.paths import user_path

Options = TypeVar("Options")

MARKERS: Any = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)


@dataclass_transform()
def command_options(kind: type[Options]) -> type[Options]:
    """Make a dataclass of options, in which the docstring after each field is its help.

    Left to itself, tyro would keep the source's line breaks, and add "(default: None)" to a text
    that has just said what the default is.
    """
    definition: Any = ast.parse(inspect.getsource(kind)).body[0]
    for field, docstring in pairwise(definition.body):
        if isinstance(field, ast.AnnAssign):
            name, text = ast.unparse(field.target), " ".join(docstring.value.value.split())
            shown = tyro.conf.arg(help=text, help_behavior_hint=_default_hint)
            kind.__annotations__[name] = Annotated[kind.__annotations__[name], shown]
    return dataclass(kind)


def _default_hint(default: str) -> str:
    return "" if default in ("None", "False", "") else f"(default: {default})"


def read_options(kind: type[Options], command: str, arguments: list[str]) -> Options:
    """Paths get their `~` expanded, which a shell leaves in --out=~/a."""
    paragraphs = (inspect.getdoc(kind) or "").split("\n\n")
    wrapped = "\n".join(textwrap.fill(text, 78, break_on_hyphens=False) for text in paragraphs)
    options: Any = tyro.cli(
        kind,
        args=arguments,
        prog=f"checkers {command}",
        description=textwrap.indent(wrapped, "  "),  # tyro joins lines that are not indented
        config=MARKERS,
    )
    for field in fields(options):
        if isinstance(value := getattr(options, field.name), Path):
            setattr(options, field.name, user_path(value))
    return options


def all_but(options: object, *names: str) -> dict[str, Any]:
    """The other options, for a function whose parameters have the same names."""
    return {name: value for name, value in vars(options).items() if name not in names}
