"""Writes TTrees."""

import json
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from higgskit.io.root import entry_ranges, open_root, rntuple_leaves
from higgskit.io.root_baskets import Baskets, holds_numbers, is_misread
from higgskit.io.table import Sink, blaming_the_file

TREE = "events"


@contextmanager
def _tree_sink(
    path: Path, name: str, types: dict[str, Any], metadata: Mapping[str, Any], **options: Any
) -> Iterator[Sink]:
    # Uncompressed: measured floats shrink by a few percent, for several times the time.
    with path.open("w+b") as stream, uproot.recreate(stream, compression=None) as file:
        tree = file.mktree(name, types, **options)
        yield tree.extend
        file["higgskit"] = json.dumps(metadata)


def _branch(values: np.ndarray) -> Any:
    if values.dtype.kind in "biuf":
        return values
    if len(values) and isinstance(values[0], np.ndarray):
        return ak.unflatten(np.concatenate(list(values)), [len(row) for row in values])
    return ak.enforce_type(ak.Array(list(map(str, values))), "string")


def _type(branch: Any) -> Any:
    if isinstance(branch, np.ndarray):
        return np.dtype((branch.dtype, branch.shape[1:]))
    return branch.type.content


@contextmanager
def root_sink(
    path: Path, first: Mapping[str, np.ndarray], metadata: Mapping[str, Any]
) -> Iterator[Sink]:
    """`first` gives the names and types."""

    def write(columns: Mapping[str, np.ndarray]) -> None:
        if len(next(iter(columns.values()))):
            extend({name: _branch(values) for name, values in columns.items()})

    types = {name: _type(_branch(values[:1])) for name, values in first.items()}
    with _tree_sink(path, TREE, types, metadata) as extend:
        yield write


def _copyable(branch: Any) -> bool:
    """Whether it holds numbers, lists of numbers or text, which is what uproot can write."""
    is_text = isinstance(branch.interpretation, uproot.AsStrings)
    return holds_numbers(branch) or (is_text and not is_misread(branch))


def _fits_a_branch(field: ak.Array) -> bool:
    """`_copyable`, for a field of an RNTuple."""
    kind = field.type.content
    if isinstance(kind, ak.types.ListType | ak.types.RegularType):
        kind = kind.content  # Text is a list of characters.
    return isinstance(kind, ak.types.NumpyType)


@contextmanager
def extended_tree_sink(
    path: Path, source: Path, name: str, added: list[str], metadata: Mapping[str, Any]
) -> Iterator[Sink]:
    """A copy of a tree, basket by basket as the values of the `added` float branches arrive."""
    with open_root(source) as directory:
        tree = directory[name]
        counters: dict[str, str] = {}
        if isinstance(tree, uproot.TTree):
            # The writer would add the size of a member such as `x[3]` to its name once more.
            branches = {b.name.partition("[")[0]: b for b in tree.itervalues() if not b.branches}
            lost = [key for key, branch in branches.items() if not _copyable(branch)]
            branches = {key: b for key, b in branches.items() if key not in (*lost, *added)}
            counters = {
                key: branch.count_branch.name
                for key, branch in branches.items()
                if branch.count_branch is not None and branch.count_branch.name in branches
            }
            # uproot writes the counter of a list by itself.
            branches = {key: b for key, b in branches.items() if key not in counters.values()}
            readers = {key: Baskets(branch) for key, branch in branches.items()}
        else:
            # A member of a record is a branch `record.member`, as in a split TTree.
            leaves = rntuple_leaves(tree).items()
            lost = [key for key, leaf in leaves if not _fits_a_branch(leaf)]
            readers = branches = {k: tree[k] for k, _ in leaves if k not in (*lost, *added)}
        if lost:
            warnings.warn(f"{source}: cannot copy the objects in {', '.join(lost)}", stacklevel=2)

        def read(start: int, stop: int) -> dict[str, Any]:
            with blaming_the_file(f"{source}, after entry {start}"):
                return {k: r.array(entry_start=start, entry_stop=stop) for k, r in readers.items()}

        ranges = deque(entry_ranges(tree, [branch.name for branch in branches.values()]))
        held = np.empty((len(added), 0))

        def write(columns: Mapping[str, np.ndarray]) -> None:
            nonlocal held
            held = np.hstack([held, [columns[key] for key in added]])
            while ranges and (size := ranges[0][1] - ranges[0][0]) <= held.shape[1]:
                extend(read(*ranges.popleft()) | dict(zip(added, held[:, :size], strict=True)))
                held = held[:, size:]

        types = {key: _type(array) for key, array in read(0, 1).items()}
        with _tree_sink(
            path,
            name.split(";")[0],
            types | dict.fromkeys(added, np.float64),
            metadata,
            title=getattr(tree, "title", ""),
            counter_name=lambda key: counters.get(key, f"n_{key}"),
        ) as extend:
            yield write
