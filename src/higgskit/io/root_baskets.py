"""Gets the baskets of a TTree at a cost that does not grow with the file.

ROOT's baskets start at 32 kB, so a large ntuple has thousands in each branch.
"""

import threading
from bisect import bisect_left, bisect_right
from functools import cached_property
from pathlib import Path
from queue import Queue
from struct import Struct
from typing import Any, NamedTuple, Self

import numpy as np
import uproot
from uproot.compression import decompress
from uproot.interpretation.library import Awkward, NumPy
from uproot.source.chunk import Chunk, Source
from uproot.source.cursor import Cursor
from uproot.source.futures import TrivialFuture

from higgskit.events.particles import offsets_of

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


def is_misread(branch: Any) -> bool:
    """With ROOT's `kGenerateOffsetMap`, uproot takes the lengths of texts for their places."""
    features = branch.member("fIOFeatures", none_if_missing=True)
    is_text = isinstance(branch.interpretation, uproot.AsStrings)
    return is_text and features is not None and bool(features.member("fIOBits"))


class _Basket(NamedTuple):
    values: np.ndarray  # as bytes
    table: np.ndarray  # the same
    key_length: int

    def starts(self, first: int) -> np.ndarray:
        """Of the entries, in bytes. The table has its length first, and a spare place last."""
        return self.table.view(">i4")[1:-1] + np.int64(first - self.key_length)


class Baskets:
    """Those of one branch.

    `TBranch.array` goes through all of them four times in each call, and holds the GIL for
    longer with a small one than it takes to inflate it. It is left with the unusual cases.
    """

    def __init__(self, branch: Any) -> None:
        self._branch, self._kind = branch, branch.interpretation
        numbers = holds_numbers(branch)
        self._is_flat = numbers and isinstance(self._kind, uproot.AsDtype)
        # The last may be stored inside the branch.
        count = branch.num_baskets - len(branch.embedded_baskets) if numbers else 0
        self._offsets = branch.entry_offsets[: count + 1]
        self._places, self._sizes = branch.member("fBasketSeek"), branch.member("fBasketBytes")

    @cached_property
    def _counts(self) -> "Baskets | None":
        """With `kGenerateOffsetMap`, only this other branch has the lengths of the lists."""
        counter = self._branch.count_branch
        return None if counter is None or counter is self._branch else Baskets(counter)

    def array(self, entry_start: int, entry_stop: int) -> Any:
        """A NumPy array if each entry has as many numbers, or else an awkward one."""
        library = NumPy() if self._is_flat else Awkward()
        branch, offsets, wanted = self._branch, self._offsets, (entry_start, entry_stop)
        if not entry_start < entry_stop <= offsets[-1]:
            return branch.array(None, *wanted, library=library.name)
        first, last = bisect_right(offsets, entry_start) - 1, bisect_left(offsets, entry_stop)
        # They are interpreted as if they were one.
        baskets = [self._basket(number) for number in range(first, last)]
        data = np.concatenate([b.values for b in baskets]) if baskets[1:] else baskets[0].values
        bounds = self._bounds(baskets, offsets[first : last + 1])
        whole = self._kind.basket_array(data, bounds, None, branch, {}, 0, library, {})
        ends, options = [offsets[first], offsets[last]], {"ak_add_doc": False}
        return self._kind.final_array({0: whole}, *wanted, ends, library, branch, options)

    def _bounds(self, baskets: list[_Basket], offsets: list[int]) -> np.ndarray | None:
        """`_list_bounds`, or None if there are no lists. Entries must end where baskets do."""
        firsts = np.subtract(offsets, offsets[0])
        edges = offsets_of(np.array([len(basket.values) for basket in baskets]))
        if self._is_flat:
            bounds, fits = None, np.array_equal(firsts * self._kind.itemsize, edges)
        else:
            bounds = self._list_bounds(baskets, offsets, edges)
            rising = len(bounds) == firsts[-1] + 1 and bool((bounds[1:] >= bounds[:-1]).all())
            fits = rising and np.array_equal(bounds[firsts], edges)
        if not fits:
            raise ValueError(f"the entries of {self._branch.name} do not fit their baskets")
        return bounds

    def _list_bounds(
        self, baskets: list[_Basket], offsets: list[int], edges: np.ndarray
    ) -> np.ndarray:
        """The byte at which each list starts, and the last one ends."""
        if any(len(basket.table) for basket in baskets) or self._counts is None:
            starts = [b.starts(edge) for b, edge in zip(baskets, edges, strict=False)]
            return np.concatenate([*starts, edges[-1:]])
        counts = self._counts.array(offsets[0], offsets[-1])
        return offsets_of(counts) * self._kind.content.itemsize

    def _basket(self, number: int) -> _Basket:
        place, size = int(self._places[number]), int(self._sizes[number])
        chunk = self._branch.file.source.chunk(place, place + size)
        stored = chunk.raw_data
        length, key = _LENGTHS.unpack_from(stored)
        (end,) = _END_OF_VALUES.unpack_from(stored, key - _END_OF_VALUES.size)
        content = stored[key:]
        if len(content) != length:
            content = decompress(chunk, Cursor(place + key), {}, size - key, length).raw_data
        return _Basket(content[: end - key], content[end - key :], key)
