"""Jobs' results on disk. Each is stored with its question: all that decided it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from checkers_agents import describe
from checkers_agents.loading import find_weights
from checkers_agents.paths import user_path
from checkers_env import Agent
from checkers_env.options import split_options
from checkers_env.saving import discard_drafts, write_atomically

_FORMAT_VERSION = 1
_DIGEST_LENGTH = 24


def recall(path: Path, question: Any) -> Any:
    """The answer that `remember` stored for this very question, or else None."""
    try:
        stored = json.loads(path.read_bytes())
        fits = stored["format"] == _FORMAT_VERSION and stored["question"] == question
        return stored["answer"] if fits else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def remember(path: Path, question: Any, answer: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    stored = {"format": _FORMAT_VERSION, "question": question, "answer": answer}
    write_atomically(path, json.dumps(stored, indent=1, allow_nan=False).encode())


def answer_file(folder: Path, question: Any) -> Path:
    return folder / f"{digest(str(question).encode())}.json"


def discard_unfinished_answers(folder: Path) -> None:
    """Other files in the folder may be another command's."""
    discard_drafts(folder, "[0-9a-f]" * _DIGEST_LENGTH + ".json")


def identity(name: str, agent: Agent) -> str:
    """The agent that `name` gave, for a question. It changes with a bot's version or its file."""
    base = split_options(name)[0]
    file = find_weights(base) or user_path(base)
    if file.suffix.lower() in (".py", ".safetensors") and file.is_file():
        return f"{describe(agent)} {digest(file.read_bytes())}"
    return describe(agent)


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:_DIGEST_LENGTH]
