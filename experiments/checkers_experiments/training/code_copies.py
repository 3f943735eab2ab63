"""A copy of each version of the user's Python files that a run has used.

`step-N` holds the files that ran from step N on and that differ from their copies before it.
"""

import shutil
from collections.abc import Collection
from pathlib import Path

from checkers_agents.runtime.user_code import sources_run
from checkers_env.saving import write_atomically
from checkers_experiments.fingerprints import digest


class CodeCopies:
    """Opening it drops the versions after `steps`, whose training a crash has undone."""

    def __init__(self, folder: Path, files: Collection[Path], steps: int) -> None:
        self._folder, self._files = folder, sorted(files)
        self._newest: dict[Path, bytes] = {}
        numbers = {path: path.name.removeprefix("step-") for path in folder.glob("step-*")}
        for step, path in sorted((int(n), path) for path, n in numbers.items() if n.isdecimal()):
            if step > steps:
                shutil.rmtree(path)
            else:
                copies = filter(Path.is_file, path.rglob("*"))
                self._newest |= {copy.relative_to(path): copy.read_bytes() for copy in copies}

    def keep(self, steps: int) -> list[Path]:
        """Copy what is new among the sources that have run. Gives the copies of edited files."""
        edited = []
        for name, source in self._sources().items():
            if self._newest.get(name) != source:
                copy = self._folder / f"step-{steps}" / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(copy, source)
                edited += [copy] if name in self._newest else []
                self._newest[name] = source
        return edited

    def _sources(self) -> dict[Path, bytes]:
        """By their paths from the file that imported them. Namesakes get a folder each."""
        owners: dict[Path, Path] = {}
        sources = {}
        for file in self._files:
            for path, source in sources_run(file).items():
                name = path.relative_to(file.parent if file.parent in path.parents else path.parent)
                if owners.setdefault(name, path) != path:
                    name = digest(bytes(path.parent))[:8] / name
                sources[name] = source
        return sources
