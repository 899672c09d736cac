"""Gets the baskets of a TTree at a cost that does not grow with the file.

ROOT's baskets start at 32 kB, so a large ntuple has thousands in each branch.
"""

import threading
from bisect import bisect_left, bisect_right
from pathlib import Path
from queue import Queue
from typing import Any, Self

import uproot
from uproot.interpretation.library import Awkward, NumPy
from uproot.source.chunk import Chunk, Source
from uproot.source.futures import TrivialFuture

# Inflating is most of the time of reading, and libdeflate halves it on measured floats.
# `uproot.ZLIB.library` would reach only the writer.
uproot.compression._decompress_ZLIB.library = "deflate"


class SharedFile(Source):
    """Read by whichever thread asks.

    uproot's own sources wake another thread for each basket, or map the file, which counts
    against a batch job's memory.
    """

    def __init__(self, file_path: str, **options: Any) -> None:
        super().__init__()
        self._file_path, self._num_bytes = file_path, Path(file_path).stat().st_size
        self._file, self._lock = Path(file_path).open("rb"), threading.Lock()  # noqa: SIM115

    def chunk(self, start: int, stop: int) -> Chunk:
        with self._lock:
            self._file.seek(start)
            return Chunk(self, start, stop, TrivialFuture(self._file.read(stop - start)))

    def chunks(self, ranges: list[tuple[int, int]], notifications: Queue[Chunk]) -> list[Chunk]:
        found = [self.chunk(*each) for each in ranges]
        for chunk in found:
            notifications.put(chunk)
        return found

    @property
    def closed(self) -> bool:
        return self._file.closed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._file.close()


def holds_numbers(branch: Any) -> bool:
    """Whether each entry is a number, or a list or an array of them."""
    kind = branch.interpretation
    kind = kind.content if isinstance(kind, uproot.AsJagged) else kind
    return isinstance(kind, uproot.AsDtype) and kind.to_dtype.base.names is None


class Baskets:
    """Those of one branch. `TBranch.array` would go through all of them, four times a call."""

    def __init__(self, branch: Any) -> None:
        self._branch, self._offsets = branch, branch.entry_offsets
        self._is_plain = holds_numbers(branch)

    def array(self, entry_start: int, entry_stop: int) -> Any:
        """A NumPy array, or an awkward one where the entries differ in size."""
        start, stop = entry_start, min(entry_stop, self._offsets[-1])
        branch, kind, offsets = self._branch, self._branch.interpretation, self._offsets
        library = NumPy() if isinstance(kind, uproot.AsDtype) else Awkward()
        if not self._is_plain or start >= stop:
            return branch.array(entry_start=start, entry_stop=stop, library=library.name)
        first, last = bisect_right(offsets, start) - 1, bisect_left(offsets, stop)
        arrays = {}
        for number in range(first, last):
            basket = branch.basket(number)
            where = basket, branch, branch.context, basket.member("fKeylen")
            array = kind.basket_array(basket.data, basket.byte_offsets, *where, library, {})
            if len(array) != offsets[number + 1] - offsets[number]:
                raise ValueError(f"basket {number} of {branch.name} has {len(array)} entries")
            arrays[number - first] = array
        near = offsets[first : last + 1]
        return kind.final_array(arrays, start, stop, near, library, branch, {"ak_add_doc": False})
