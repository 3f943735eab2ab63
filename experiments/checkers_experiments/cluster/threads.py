"""The same arithmetic wherever a job runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Fix the order of a network's sums, so that its moves do not depend on the free cores."""
    if (torch := sys.modules.get("torch")) is None:  # bots never load it
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
