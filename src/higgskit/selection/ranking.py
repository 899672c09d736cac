"""Picks one member of each group."""

import numpy as np

from higgskit.compute.jit import formula, lean_kernel


def first_of_each(groups: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """The index of the member of each group that sorts first by `keys`, by rising group.

    Groups are numbered from 0. NaN sorts last, and of equals the earlier one wins.
    """
    first = np.full(groups.max(initial=-1) + 1, -1)
    _find_first(np.array(groups, np.int64), np.array(keys, float), first)
    return first[first >= 0]


@formula
def _sorts_before(keys: np.ndarray, one: int, other: int) -> bool:
    for rank in range(len(keys)):
        a, b = keys[rank, one], keys[rank, other]
        if a != b and not (np.isnan(a) and np.isnan(b)):
            return a < b or np.isnan(b)
    return False


@lean_kernel
def _find_first(groups: np.ndarray, keys: np.ndarray, first: np.ndarray) -> None:
    for member in range(len(groups)):
        group = groups[member]
        if first[group] < 0 or _sorts_before(keys, member, first[group]):
            first[group] = member
