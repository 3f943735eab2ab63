"""Safetensors files with a format name, a version and a checksum. Reading never runs code."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from checkers_env.saving import write_atomically

_MAX_HEADER = 100_000_000  # bytes, as in the safetensors format


def write_tensors(
    path: Path, kind: str, version: int, tensors: dict[str, Tensor], facts: dict[str, Any]
) -> None:
    """Write tensors and metadata atomically to a safetensors file, with a checksum.

    Args:
        path: The file to write.
        kind: A name for the file's format, which `read_tensors` checks.
        version: The version of that format, which `read_tensors` also checks.
        tensors: The tensors by name, on any device.
        facts: Metadata by name. Each value must be serialisable as JSON.
    """
    # Copies, since safetensors refuses two names for the same memory, as tied weights have.
    tensors = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    header = {"format": kind, "format_version": str(version)}
    header |= {name: json.dumps(fact) for name, fact in facts.items()}
    write_atomically(path, save(tensors, header | {"sha256": _checksum(header, tensors)}))


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read a file that `write_tensors` wrote, and return its tensors (on the CPU) and facts.

    Raises:
        ValueError: The file is damaged, or its `kind` or `version` is not the one given.
    """
    return read_versioned(path, kind, [version])[1:]


def read_versioned(
    path: Path, kind: str, versions: Sequence[int]
) -> tuple[int, dict[str, Tensor], dict[str, Any]]:
    """Like `read_tensors`, but accept several versions, and return the file's version first."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no file at {path}")
    # `safe_open` would open the path twice, and a run may replace the file in between.
    with path.open("rb") as file:
        header = _metadata(path, file)
        _check_format(path, header, kind, versions)
        file.seek(0)
        try:
            tensors = {name: tensor.clone() for name, tensor in load(file.read()).items()}
        except (SafetensorError, KeyError) as error:  # the latter is a type that torch lacks
            raise _unreadable(path, error) from None
    if header.pop("sha256", None) != _checksum(header, tensors):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    del header["format"]
    version = int(header.pop("format_version"))
    try:
        return version, tensors, {name: json.loads(fact) for name, fact in header.items()}
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} has an entry that is not JSON: {error}") from None


def shape_mismatch(found: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> str | None:
    """The first name that is missing or extra, or whose tensor has another shape or type."""
    for name in sorted(found.keys() | expected.keys()):
        one, other = found.get(name), expected.get(name)
        if one is None or other is None or (one.shape, one.dtype) != (other.shape, other.dtype):
            return name
    return None


def _metadata(path: Path, file: BinaryIO) -> dict[str, str]:
    """Parse the header by hand, since safetensors reads metadata only from a path."""
    length = min(int.from_bytes(file.read(8), "little"), _MAX_HEADER)
    try:
        return dict(json.loads(file.read(length)).get("__metadata__") or {})
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise _unreadable(path, "its header cannot be read") from None


def _unreadable(path: Path, why: object) -> ValueError:
    return ValueError(f"{path} is damaged, or is not a safetensors file: {why}")


def _check_format(path: Path, header: dict[str, str], kind: str, versions: Sequence[int]) -> None:
    if header.get("format") != kind:
        found = (
            f"its format is {header['format']!r}" if "format" in header else "it names no format"
        )
        raise ValueError(f"{path} is not a {kind} file: {found}")
    if header.get("format_version") not in [str(version) for version in versions]:
        raise ValueError(
            f"{path} has format version {header.get('format_version')}, "
            f"and this release reads version {' or '.join(map(str, versions))}"
        )


def _checksum(header: dict[str, str], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
