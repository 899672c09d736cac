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

from higgskit.errors import InputError
from higgskit.io.root import entry_ranges, open_root, rntuple_leaves
from higgskit.io.root_baskets import Baskets, holds_numbers, is_misread
from higgskit.io.table import Sink, blaming_the_file

TREE = "events"


def _branch_name(name: str) -> str:
    """ROOT takes brackets for an array's size, and the writer adds the true size by itself."""
    return name.partition("[")[0]


@contextmanager
def _tree_sink(
    path: Path, name: str, types: dict[str, Any], metadata: Mapping[str, Any], **options: Any
) -> Iterator[Sink]:
    keys: dict[str, str] = {}  # by the name of the branch
    for key in types:
        if (other := keys.setdefault(_branch_name(key), key)) != key:
            raise InputError(f"ROOT cannot tell the columns {other} and {key} apart; use Parquet")
    # Uncompressed: measured floats shrink by a few percent, for several times the time.
    with path.open("w+b") as stream, uproot.recreate(stream, compression=None) as file:
        tree = file.mktree(name, {branch: types[key] for branch, key in keys.items()}, **options)
        yield lambda columns: tree.extend({branch: columns[key] for branch, key in keys.items()})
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
            branches = {b.name: b for b in tree.itervalues() if not b.branches}
            lost = [key for key, branch in branches.items() if not _copyable(branch)]
            branches = {key: b for key, b in branches.items() if key not in (*lost, *added)}
            counters = {
                _branch_name(key): branch.count_branch.name
                for key, branch in branches.items()
                if branch.count_branch is not None and branch.count_branch.name in branches
            }
            # uproot writes the counter of a list by itself.
            readers = {k: Baskets(b) for k, b in branches.items() if k not in counters.values()}
        else:
            # A member of a record is a branch `record.member`, as in a split TTree.
            leaves = rntuple_leaves(tree).items()
            lost = [key for key, leaf in leaves if not _fits_a_branch(leaf)]
            readers = {key: tree[key] for key, _ in leaves if key not in (*lost, *added)}
        if lost:
            warnings.warn(f"{source}: cannot copy the objects in {', '.join(lost)}", stacklevel=2)

        def read(start: int, stop: int) -> dict[str, Any]:
            with blaming_the_file(f"{source}, after entry {start}"):
                return {k: r.array(entry_start=start, entry_stop=stop) for k, r in readers.items()}

        ranges = deque(entry_ranges(tree, list(readers)))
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
