"""Fingerprints of the files that a result depends on, to detect changes to them."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from checkers_agents.players.spec import AgentSpec
from checkers_agents.runtime.paths import user_path
from checkers_agents.runtime.user_code import sources_run
from checkers_agents.weights.shipped import find_weights
from checkers_env.variants import Variant

DIGEST_LENGTH = 24


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:DIGEST_LENGTH]


def fingerprint(
    names: Iterable[object] = (), code: Iterable[str | Path] = (), variant: Variant = "american"
) -> dict[str, str]:
    """A digest for each name that refers to a file, a run or shipped weights.

    Other names are ignored. For the Python files in `code`, the sources that they ran are added,
    including their own imports. `variant` chooses among the networks of a shipped name.
    """
    digests = {str(name): _file_digest(file) for name in names if (file := _file_of(name, variant))}
    ran = (source for file in code for source in sources_run(file).items())
    return {str(path): digest(source) for path, source in ran} | digests


def changed_files(stored: Mapping[str, str | None], variant: Variant = "american") -> list[str]:
    """The names in a fingerprint whose files are now different or missing."""
    now = fingerprint(stored, variant=variant)
    return [name for name, before in stored.items() if now.get(name) != before]


def _file_digest(path: Path) -> str:
    """Read in blocks, since a dataset may not fit in memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]


def _file_of(name: object, variant: Variant) -> Path | None:
    if isinstance(name, str | Path):
        with suppress(ValueError, OSError):  # a setting or an option may be any text
            file = find_weights(str(name), variant) or user_path(name)
            found = file if file.is_file() else AgentSpec.parse(name).checkpoint
            return found if found and found.is_file() else None
    return None
