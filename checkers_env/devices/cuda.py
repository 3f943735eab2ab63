"""Kernels on an NVIDIA GPU, one thread a game, from the same source as on the CPU.

All memory is torch's, and all work goes to torch's current stream. That keeps kernels and torch's
own operations in order, and lets a CUDA graph record both.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from cuda import core
from numpy.typing import DTypeLike
from torch import Tensor

from checkers_env.devices.base import Buffer, Shape
from checkers_env.devices.cpu import Cpu
from checkers_env.devices.cuda_kernels import Records, compiled, flatten
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.rules import Rules

_THREADS_PER_BLOCK = 64  # small, so that a few thousand games still spread over the whole GPU

_kernels: dict[tuple[Any, ...], Any] = {}


class Cuda:
    """The `Device` whose buffers are torch tensors, or `Records`."""

    def __init__(self, name: str = "cuda") -> None:
        number = name.partition(":")[2] or str(torch.cuda.current_device())
        if not number.isdigit() or int(number) >= torch.cuda.device_count():
            raise ValueError(f"there is no {name}: torch finds {torch.cuda.device_count()} GPUs")
        self.name = f"cuda:{int(number)}"
        self._place = torch.device(self.name)
        self._rule_masks: dict[Rules, Records] = {}

    def empty(self, shape: Shape, dtype: DTypeLike) -> Buffer:
        shape, dtype = (shape,) if isinstance(shape, int) else shape, np.dtype(dtype)
        if kind := _torch_type(dtype):
            return torch.empty(shape, dtype=kind, device=self._place)
        return Records(self.empty((*shape, dtype.itemsize), np.uint8), dtype)

    def upload(self, array: Array) -> Buffer:
        buffer = self.empty(array.shape, array.dtype)
        self.overwrite(buffer, array)
        return buffer

    def overwrite(self, buffer: Buffer, array: Array) -> None:
        array = np.require(array, requirements=["C", "W"])
        if isinstance(buffer, Records):
            buffer, array = buffer.data, array.view(np.uint8).reshape(buffer.data.shape)
        buffer.copy_(torch.from_numpy(array))

    def download(self, buffer: Buffer) -> Array:
        if isinstance(buffer, Records):
            return self.download(buffer.data).view(buffer.dtype).reshape(buffer.shape)
        return buffer.cpu().numpy()

    def integers(self, values: Any) -> Tensor:
        if not isinstance(values, Tensor):
            return self.upload(Cpu(1).integers(values))
        if values.is_floating_point() or values.is_complex() or values.dtype == torch.bool:
            raise TypeError(f"actions must be integers, not {values.dtype}")
        return values.to(self._place, torch.int64).contiguous()

    def planes(self, cells: Tensor, shape: tuple[int, ...]) -> Tensor:
        return cells.view(torch.int8).reshape(shape)

    def run(
        self,
        body: Callable[..., None],
        count: int,
        rules: Rules,
        *arguments: Any,
        grain: int = 0,
        by_lanes: object = None,
    ) -> None:
        if (rule_masks := self._rule_masks.get(rules)) is None:
            rule_masks = self._rule_masks[rules] = self.upload(rule_masks_array(rules))
        if count:
            self._launch(body, count, rule_masks, arguments)

    def _launch(self, body: Callable[..., None], count: int, *arguments: Any) -> None:
        number, given, parameters = self._place.index, (count, *arguments), list[Any]()
        kinds = [body, number]
        flatten(given, parameters, kinds)
        with nullcontext() if torch.cuda.current_device() == number else torch.cuda.device(number):
            core.Device(number).set_current()  # in a new thread, torch may not have done so yet
            if (function := _kernels.get(key := tuple(kinds))) is None:
                function = _kernels[key] = compiled(body, given)
            # As Triton does: torch's public call makes an object, which costs as much as a launch.
            stream = _stream(number, torch._C._cuda_getCurrentRawStream(number))
            core.launch(stream, _grid(count), function.kernel, *parameters)


@cache
def _stream(_gpu: int, handle: int) -> Any:
    """Each GPU's default stream has the same handle."""
    return core.Stream.from_handle(handle)


@lru_cache(maxsize=64)
def _grid(count: int) -> Any:
    return core.LaunchConfig(grid=-(-count // _THREADS_PER_BLOCK), block=_THREADS_PER_BLOCK)


@cache
def _torch_type(dtype: np.dtype[Any]) -> torch.dtype | None:
    """None for a record."""
    return None if dtype.names else getattr(torch, dtype.name)
