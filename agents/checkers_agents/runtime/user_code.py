"""Running a user's own Python file, and telling its errors from ours."""

import builtins
import importlib
import pkgutil
import site
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from threading import RLock
from types import CodeType, ModuleType
from typing import Any

from checkers_agents.runtime.paths import full_path

_PREFIX = "user_file_"
_NEVER_RELOADED = {"__main__", "checkers_env", "checkers_agents", "checkers_experiments"}

_module_numbers = count()
_lock = RLock()
_active: list["_Imports"] = []  # innermost last
_owned: set[str] = set()  # the names under which files have had modules of their own
_sources: dict[Path, dict[Path, bytes]] = {}  # of each file's runs since the latest edit


class WorkerTracebackError(Exception):
    """The cause of an error that users' code raised in another process. It holds the traceback."""


def run_file(path: Path) -> ModuleType:
    """Run the file as a new module.

    Whenever it imports a module or a package that lies beside it, or in a folder that it adds to
    `sys.path`, it gets a copy of its own, read from the source. Installed libraries are shared.
    """
    importlib.invalidate_caches()
    name, imports = f"{_PREFIX}{next(_module_numbers)}", _Imports(path.parent)
    if path in _sources and not is_edited(_sources[path]):  # other options may import other modules
        imports.sources = _sources[path]
    _sources[path] = imports.sources
    spec = spec_from_file_location(name, path, loader=_Loader(name, str(path), imports))
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)  # dataclasses look their module up
    with imports.active():
        spec.loader.exec_module(module)
    return module


def sources_run(path: str | Path) -> dict[Path, bytes]:
    """The file and the modules of its own that it has imported, as they were when it last ran."""
    return dict(_sources.get(full_path(path), {}))


def is_edited(sources: dict[Path, bytes]) -> bool:
    return any(not path.is_file() or path.read_bytes() != text for path, text in sources.items())


def imports_of(module: ModuleType) -> "_Imports":
    """Within its `active()`, `importlib` and `pickle` too find that file's own modules by name."""
    assert isinstance(module.__loader__, _Loader)
    return module.__loader__.imports


def user_traceback(error: BaseException) -> str:
    """The traceback to show if the error, or its cause, passed through a user's file, or ""."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    for link in chain:
        if isinstance(link, WorkerTracebackError):
            return str(link)
        loaders = (f.f_globals.get("__loader__") for f, _ in traceback.walk_tb(link.__traceback__))
        if isinstance(link, SyntaxError) or any(isinstance(each, _Loader) for each in loaders):
            return "".join(traceback.format_exception(link))
    return ""


class _Imports:
    """One file's own modules.

    They keep their ordinary names, which pickles and Numba's cache store.

    So they are swapped into `sys.modules` for each import statement in the file and in them.
    """

    def __init__(self, folder: Path) -> None:
        self.modules: dict[str, ModuleType] = {}
        self.sources: dict[Path, bytes] = {}
        self.builtins = vars(builtins) | {"__import__": self._import}
        self._folders, self._outer_path = [str(folder.absolute())], list(sys.path)
        beside = (found.name for found in pkgutil.iter_modules(self._folders))
        self._beside = {name for name in beside if not _is_library(name)}

    @contextmanager
    def active(self) -> Iterator[None]:
        if _active[-1:] == [self]:
            yield
            return
        with _lock:
            hidden = self._enter()
        try:
            yield
        finally:
            with _lock:
                self._leave(hidden)

    def find(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if _is_library(package) or (path is not None and package not in self.modules):
            return None
        spec = PathFinder.find_spec(name, self._added() + self._folders if path is None else path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self)
        elif spec and spec.loader is None:  # a folder with no __init__.py
            if path is None and (other := PathFinder.find_spec(name)) and other.loader:
                return None
            spec.submodule_search_locations = list(spec.submodule_search_locations or ())
            spec.loader = _Loader(name, "", self)
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if not level and _is_library(name.partition(".")[0]):
            return builtins.__import__(name, globals, locals, fromlist)
        with _lock, self.active():
            return builtins.__import__(name, globals, locals, fromlist, level)

    def _enter(self) -> dict[str, ModuleType]:
        names = {name for name in _owned if _is_users(sys.modules.get(name))}
        if shadowed := (self._beside & sys.modules.keys()) - names:  # the calling program's own
            names |= {name for name in list(sys.modules) if name.partition(".")[0] in shadowed}
        hidden = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(self.modules)
        self._outer_path = list(sys.path)
        sys.path += [folder for folder in self._folders if folder not in sys.path]
        _active.append(self)
        return hidden

    def _leave(self, hidden: dict[str, ModuleType]) -> None:
        """Restore the hidden modules. The file's own stay if they conflict with nothing."""
        _active.remove(self)
        added = self._added()
        self._folders = list(dict.fromkeys(added + self._folders))
        sys.path[:] = [entry for entry in sys.path if entry not in added]
        for name, module in hidden.items():
            if _active or name not in self.modules or not _is_users(module):
                sys.modules[name] = module

    def _added(self) -> list[str]:
        new = (entry for entry in sys.path if entry not in self._outer_path)
        return [entry for entry in new if "site-packages" not in str(entry)]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, imports: _Imports) -> None:
        super().__init__(name, path)
        self.imports = imports

    def get_code(self, fullname: str) -> CodeType:
        """No cached bytecode, which misses an edit of the same size within the same second."""
        source = b""
        if self.path:
            source = self.imports.sources[Path(self.path)] = self.get_data(self.path)
        return self.source_to_code(source, self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.imports.builtins
        if not self.name.startswith(_PREFIX):
            self.imports.modules[self.name] = module
            _owned.add(self.name)
        try:
            super().exec_module(module)
        except BaseException:
            self.imports.modules.pop(self.name, None)
            raise


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        return _active[-1].find(name, path) if _active else None


def _is_users(module: ModuleType | None) -> bool:
    return isinstance(getattr(module, "__loader__", None), _Loader)


@cache
def _is_library(name: str) -> bool:
    if name in sys.stdlib_module_names or name in _NEVER_RELOADED:
        return True
    spec = PathFinder.find_spec(name, [*site.getsitepackages(), site.getusersitepackages()])
    return spec is not None


sys.meta_path.insert(0, _Finder)
