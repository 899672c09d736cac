"""ROOT files: TTrees and RNTuples."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import uproot

from higgskit.compute.chunks import chunk_slices
from higgskit.errors import InputError
from higgskit.io import jagged, table
from higgskit.io.root_baskets import Baskets, SharedFile, is_misread
from higgskit.io.table import Columns, Piece, Table, blaming_the_file

Read = Callable[[int, int], dict[str, Any]]


def open_root(path: Path) -> Any:
    """The top directory. Nothing is cached, so memory does not grow as the file is read."""
    with blaming_the_file(f"{path}, {path.stat().st_size} bytes"):
        # A Path, not a string: uproot would read a colon in the name as the start of a tree's.
        directory = uproot.open(path, array_cache=None, handler=SharedFile)
    size, expected = path.stat().st_size, directory.file.fEND
    if size < expected:
        directory.close()
        raise InputError(f"{path}: the file is truncated; it ends at byte {size} of {expected}")
    return directory


def tree_names(directory: Any) -> list[str]:
    kinds = ["TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"]
    return list(dict.fromkeys(directory.keys(filter_classname=kinds, cycle=False)))


def open_trees(path: Path, name: str | None) -> list["RootTable"]:
    """The tree called `name`, or all trees."""
    with open_root(path) as directory, blaming_the_file(str(path)):
        names = tree_names(directory)
        if not names:
            raise InputError(f"{path}: the file holds no TTree or RNTuple")
        if name is not None and name.split(";")[0] not in names:
            raise InputError(f"{path}: no tree {name!r}; it has {', '.join(names)}")
        return [RootTable(path, tree, directory[tree]) for tree in ([name] if name else names)]


def entry_ranges(tree: Any, names: Sequence[str]) -> list[tuple[int, int]]:
    """Ranges that end where the largest baskets do, so that those are unpacked only once."""
    if isinstance(tree, uproot.TTree):
        bounds = min((tree[name].entry_offsets for name in names), key=len)
    else:
        bounds = [cluster.num_first_entry for cluster in tree.cluster_summaries]
    cuts = [0]
    for bound in bounds:
        if cuts[-1] + table.PIECE_ENTRIES // 2 <= bound < tree.num_entries:
            cuts.append(int(bound))
    return list(pairwise([*cuts, int(tree.num_entries)])) if tree.num_entries else []


class RootTable(Table):
    def __init__(self, path: Path, name: str, tree: Any) -> None:
        self._path, self._files = path, ExitStack()
        if isinstance(tree, uproot.TTree):
            kind, names = "ROOT TTree", [b.name for b in tree.itervalues() if not b.branches]
        else:
            kind, names = "ROOT RNTuple", list(rntuple_leaves(tree))
        names = list(dict.fromkeys(names))
        super().__init__(str(path), kind, names, tree=name, size=int(tree.num_entries))

    def pieces(self, names: Sequence[str], any_type: Set[str] = frozenset()) -> Iterator[Piece]:
        tree = self._files.enter_context(open_root(self._path))[self.tree]
        with blaming_the_file(self.place):
            reads, ranges = _reads(tree, names, self.place), entry_ranges(tree, names)
        for start, stop in ranges:
            stretch = _Stretch(reads, start, stop, self.place)
            for rows in chunk_slices(stop - start, table.PIECE_ENTRIES):
                done = (start + rows.stop) / tree.num_entries
                yield Piece(partial(stretch.columns, names, rows), done)

    def close(self) -> None:
        self._files.close()


class _Stretch:
    """Entries that are unpacked together, once, by whichever threads need a piece of them."""

    def __init__(self, reads: Sequence[Read], start: int, stop: int, place: str) -> None:
        self._place, self._entries = place, (start, stop)
        self._results: list[Future[dict[str, Any]]] = [Future() for _ in reads]
        self._unread = iter(list(zip(reads, self._results, strict=True)))

    def columns(self, names: Sequence[str], rows: slice) -> Columns:
        start, stop = self._entries
        for read, result in self._unread:
            try:
                result.set_result(read(start, stop))
            except Exception as error:
                result.set_exception(error)
        with blaming_the_file(f"{self._place}, entries {start} to {stop - 1}"):
            arrays = ChainMap(*(result.result() for result in self._results))
        return {name: jagged.column(arrays[name][rows], f"{self._place}: {name}") for name in names}


def _reads(tree: Any, names: Sequence[str], place: str) -> list[Read]:
    if isinstance(tree, uproot.TTree):
        for name in (name for name in names if is_misread(tree[name])):
            raise InputError(f"{place}: cannot read {name}, text stored with kGenerateOffsetMap")
        return [partial(_read_branch, name, Baskets(tree[name])) for name in names]
    wanted = {*names, *(name.split(".")[0] for name in names)}
    return [partial(_read_fields, tree, [f for f in tree.field_names if f in wanted])]


def _read_branch(name: str, baskets: Baskets, start: int, stop: int) -> dict[str, Any]:
    """Branch by branch, because `TTree.arrays` would evaluate the names as Python."""
    return {name: baskets.array(start, stop)}


def _read_fields(tree: Any, fields: list[str], start: int, stop: int) -> dict[str, Any]:
    return jagged.leaves(tree.arrays(fields, entry_start=start, entry_stop=stop))


def rntuple_leaves(tree: Any) -> dict[str, Any]:
    """Every field by name, as an array with its type and no entries."""
    import awkward as ak

    form, _ = tree.to_akform()
    return jagged.leaves(ak.Array(form.length_zero_array()))
