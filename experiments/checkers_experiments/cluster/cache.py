"""Job results on disk, each stored with a key: the JSON values that determined it."""

import json
from pathlib import Path
from typing import Any

from checkers_env.saving import discard_drafts, write_atomically
from checkers_experiments.fingerprints import DIGEST_LENGTH, digest

_FORMAT_VERSION = 1  # whose files call the key "question" and the result "answer"


def load_result(path: Path, key: Any) -> Any:
    """The result that `save_result` stored under this very key, or else None."""
    try:
        stored = json.loads(path.read_bytes())
        fits = stored["format"] == _FORMAT_VERSION and stored["question"] == key
        return stored["answer"] if fits else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def save_result(path: Path, key: Any, result: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    stored = {"format": _FORMAT_VERSION, "question": key, "answer": result}
    write_atomically(path, json.dumps(stored, indent=1, allow_nan=False).encode())


def result_file(folder: Path, key: Any) -> Path:
    return folder / f"{digest(str(key).encode())}.json"


def discard_unfinished_results(folder: Path) -> None:
    """Other files in the folder may be another command's."""
    discard_drafts(folder, "[0-9a-f]" * DIGEST_LENGTH + ".json")
