"""Gets the baskets of a TTree at a cost that does not grow with the file.

ROOT's baskets start at 32 kB, so a large ntuple has thousands in each branch.
"""

import threading
from bisect import bisect_left, bisect_right
from pathlib import Path
from queue import Queue
from struct import Struct
from typing import Any, Self

import numpy as np
import uproot
from uproot.compression import decompress
from uproot.interpretation.library import Awkward, NumPy
from uproot.source.chunk import Chunk, Source
from uproot.source.cursor import Cursor
from uproot.source.futures import TrivialFuture

# Inflating is most of the time of reading, and on measured floats libdeflate is the fastest.
# `uproot.ZLIB.library` would reach only the writer.
uproot.compression._decompress_ZLIB.library = "deflate"

# A basket's key, as `TBasket::Streamer` writes it: fObjlen and fKeylen, and near its end fLast.
_LENGTHS, _END_OF_VALUES = Struct(">6xi4xh"), Struct(">ix")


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
    """Those of one branch.

    `TBranch.array` goes through all of them four times in each call, and holds the GIL for
    longer with a small one than it takes to inflate it. It is left with the unusual cases.
    """

    def __init__(self, branch: Any) -> None:
        self._branch, self._kind = branch, branch.interpretation
        self._are_lists = not isinstance(self._kind, uproot.AsDtype)
        # The last may be stored inside the branch.
        count = branch.num_baskets - len(branch.embedded_baskets) if holds_numbers(branch) else 0
        self._offsets = branch.entry_offsets[: count + 1]
        self._places, self._sizes = branch.member("fBasketSeek"), branch.member("fBasketBytes")

    def array(self, entry_start: int, entry_stop: int) -> Any:
        """A NumPy array, or an awkward one where the entries differ in size."""
        library = Awkward() if self._are_lists else NumPy()
        branch, offsets, wanted = self._branch, self._offsets, (entry_start, entry_stop)
        if entry_start < entry_stop <= offsets[-1]:
            first, last = bisect_right(offsets, entry_start) - 1, bisect_left(offsets, entry_stop)
            whole = self._joined(range(first, last), library)
            ends = [offsets[first], offsets[last]]
            if whole is not None and len(whole) == ends[1] - ends[0]:
                options = {"ak_add_doc": False}
                return self._kind.final_array({0: whole}, *wanted, ends, library, branch, options)
        return branch.array(None, *wanted, library=library.name)

    def _joined(self, numbers: range, library: Any) -> Any:
        """As if they were one basket. None if their lengths are not as the branch describes."""
        parts, starts, size = [], [], 0
        for number in numbers:
            values, table, key = self._contents(number)
            entries = self._offsets[number + 1] - self._offsets[number]
            if self._are_lists:
                # The table has its length before it, a spare place at its end, and counts the key.
                starts.append(table.view(">i4")[1:-1] + np.int64(size - key))
                fits = len(starts[-1]) == entries
            else:
                fits = len(values) == entries * self._kind.itemsize
            if not fits:
                return None
            parts.append(values)
            size += len(values)
        data = parts[0] if len(parts) == 1 else np.concatenate(parts)
        bounds = np.concatenate([*starts, [size]]) if self._are_lists else None
        return self._kind.basket_array(data, bounds, None, self._branch, {}, 0, library, {})

    def _contents(self, number: int) -> tuple[np.ndarray, np.ndarray, int]:
        """The bytes of the values, those of the table of where entries start, the key's length."""
        place, size = int(self._places[number]), int(self._sizes[number])
        chunk = self._branch.file.source.chunk(place, place + size)
        stored = chunk.raw_data
        length, key = _LENGTHS.unpack_from(stored)
        (end,) = _END_OF_VALUES.unpack_from(stored, key - _END_OF_VALUES.size)
        content = stored[key:]
        if len(content) != length:
            content = decompress(chunk, Cursor(place + key), {}, size - key, length).raw_data
        return content[: end - key], content[end - key :], key
