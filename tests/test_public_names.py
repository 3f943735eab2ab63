"""The manual, the notebooks and the examples use only names that the architecture page promises."""

import json
import re
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]
IMPORT = re.compile(r"^ *from (checkers_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def promised():
    page = ROOT / "docs/contributing/architecture.md"
    section = page.read_text().partition("## What is public")[2]
    for modules, listed in re.findall(r"^\| (`checkers_.*) \| (.*) \|$", section, re.MULTILINE):
        for module in re.findall(r"[\w.]+", modules):
            names = re.findall(r"\w+", listed)
            for name in import_module(module).__all__ if names == ["__all__"] else names:
                yield module, name


def shown_code():
    for pattern in ("README.md", "docs/**/*.md", "examples/*.py"):
        yield from (path.read_text() for path in ROOT.glob(pattern))
    for path in ROOT.glob("notebooks/*.ipynb"):
        yield from ("".join(cell["source"]) for cell in json.loads(path.read_text())["cells"])


def test_every_promised_name_exists():
    names = list(promised())
    assert ("checkers_env", "Board") in names
    assert [pair for pair in names if not hasattr(import_module(pair[0]), pair[1])] == []


def test_readers_are_shown_only_promised_names():
    used = {
        (module, name)
        for code in shown_code()
        for module, names in IMPORT.findall(code)
        for name in re.findall(r"\w+", re.sub(r"#.*| as \w+", "", names))
    }
    assert ("checkers_agents", "load_agent") in used
    assert used - set(promised()) == set()
