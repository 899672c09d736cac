"""Where kernels run and arrays live: the CPU, or with the extra `gpu` an NVIDIA card."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from higgskit.compute.chunks import map_chunks
from higgskit.compute.lanes import BLOCK, empty_lanes
from higgskit.errors import InputError


class Device:
    """The CPU. `higgskit.compute.cuda` overrides each part."""

    xp: Any = np  # the array library
    # Small enough that a chunk's arrays stay in the processor's cache from one kernel to the next.
    # Not a power of two: the rows of an array would compete for the same cache sets.
    chunk_size = 8 * 1025
    # Scratch arrays have a row for each `worker`, and in it room for a `block` of events.
    workers, block = 1, BLOCK

    def empty(self, *shape: int) -> np.ndarray:
        """An array for kernels to fill, the event index last."""
        return empty_lanes(*shape)

    def put(self, array: Any) -> np.ndarray:
        """`array` on this device; itself if it is there already."""
        return array.get() if is_on_gpu(array) else array

    def run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        kernel(*arguments)

    def map(
        self, work: Callable[[slice], None], chunks: Sequence[slice], threads: int | None
    ) -> None:
        map_chunks(work, chunks, threads)


CPU = Device()


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous view that protects the caller's array, and gives kernels one signature."""
    view = array.astype(array.dtype, order="C", copy=False).view()
    if not is_on_gpu(view):
        view.flags.writeable = False
    return view


def device_named(name: str) -> Device:
    if name == "cpu":
        return CPU
    if name != "cuda":
        raise InputError(f"device must be cpu or cuda, not {name!r}")
    try:
        from higgskit.compute.cuda import open_gpu

        return open_gpu()
    except ImportError as error:
        raise InputError(
            f'the GPU needs the extra gpu; in a clone: pip install ".[gpu]" ({error})'
        ) from error
