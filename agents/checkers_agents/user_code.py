"""Running a user's own Python file, and saying where in it something went wrong."""

import sys
import traceback
from itertools import count
from pathlib import Path
from types import ModuleType

_module_numbers = count()


def run_file(path: Path) -> ModuleType:
    """Run the file as a module of its own. Like a script, it may import the files beside it."""
    module = ModuleType(f"user_file_{next(_module_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def locate(error: BaseException, path: Path) -> str:
    """The error, after the last line of `path` that it passed through: " (line 3): KeyError: 1"."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    where = f" (line {lines[-1]})" if lines else ""
    return f"{where}: {type(error).__name__}: {error}"
