"""Compiling a kernel for CUDA, and handing it its arguments."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from checkers_env.engine.compiling import announce_compiling, cache_on_disk, name_for_cache
from checkers_env.engine.records import Array

vars(np).setdefault("row_stack", np.vstack)  # NumPy 2.5 removed it, and numba-cuda 0.30 uses it

from numba import cuda, typeof  # noqa: E402


@dataclass(frozen=True)
class Records:
    """An array of records, which torch has no type for, kept as a tensor of their bytes."""

    data: Tensor  # uint8, with one more axis than the array
    dtype: np.dtype[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[:-1]

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: slice) -> "Records":
        return Records(self.data[rows], self.dtype)


@cache
def gridded(body: Callable[..., None]) -> Any:
    """A CUDA kernel's source: `body(index, rule_masks[0], *arguments)`, one index a thread."""

    def launch(count: int, rule_masks: Array, arguments: tuple[Any, ...]) -> None:
        index = cuda.grid(1)
        if index < count:
            body(index, rule_masks[0], *arguments)

    name_for_cache(launch, body.__module__, f"cuda.{body.__name__}")
    return launch


def compiled(body: Callable[..., None], given: tuple[Any, ...]) -> Any:
    """The kernel for such arguments on the current GPU, as `cuda.core.launch` takes it."""
    signature, dispatcher = signature_of(given), cuda.jit(gridded(body))
    cache_on_disk(dispatcher)
    dispatcher.compile(signature)
    if dispatcher.stats.cache_misses:  # first of all in the small kernel that tries a GPU out
        announce_compiling()
    return dispatcher.overloads[signature].library.get_cufunc()


def signature_of(given: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(typeof(_example_of(argument)) for argument in given)


def _example_of(argument: Any) -> Any:
    """A value in host memory that has the same type in a kernel."""
    if isinstance(argument, tuple):
        return tuple(map(_example_of, argument))
    if isinstance(argument, Records):
        return np.empty([1] * len(argument.shape), argument.dtype)
    if isinstance(argument, Tensor):
        return torch.empty([1] * argument.dim(), dtype=argument.dtype, device="cpu").numpy()
    return argument


def flatten(given: tuple[Any, ...], parameters: list[Any], kinds: list[Any]) -> None:
    """Append a launch's parameters, and all that decides the kernel's signature.

    Numba's own launch takes far longer over this than the GPU does over thousands of games.
    """
    for argument in given:
        kind = type(argument)
        if kind is Records or issubclass(kind, Tensor):
            tensor, dtype = argument.data if kind is Records else argument, argument.dtype
            if not tensor.is_contiguous():
                raise ValueError("a kernel's buffers must be contiguous")
            shape = tensor.shape
            parameters += _array_parameters(
                tensor.data_ptr(), shape, dtype.itemsize, kind is Records
            )
            kinds += dtype, len(shape)
        elif issubclass(kind, tuple):
            flatten(argument, parameters, kinds)
        else:
            parameters.append(argument)
            kinds.append(kind)


@lru_cache(maxsize=1024)  # torch reuses its addresses
def _array_parameters(
    address: int, shape: tuple[int, ...], itemsize: int, as_bytes: bool
) -> tuple[int, ...]:
    """The fields of a Numba array. The first two would name an owner, and the memory is torch's."""
    shape = shape[:-1] if as_bytes else shape
    strides = [itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return 0, 0, math.prod(shape), itemsize, address, *shape, *strides
