"""Where a run's checkpoints, and a suite's outdated runs, lie. Listing them needs no torch."""

from pathlib import Path

FOLDER = "checkpoints"
SUPERSEDED = "superseded"
_DIGITS = 12


def checkpoint_path(run_dir: Path, steps: int) -> Path:
    return run_dir / FOLDER / f"step-{steps:0{_DIGITS}}.safetensors"


def kept_checkpoints(run_dir: Path) -> dict[int, Path]:
    """By the steps that each was trained for, in ascending order."""
    files = (run_dir / FOLDER).glob("step-" + "[0-9]" * _DIGITS + ".safetensors")
    return {int(file.stem.removeprefix("step-")): file for file in sorted(files)}
