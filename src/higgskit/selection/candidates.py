"""One four-lepton candidate, or a status, for each entry."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from higgskit.events.container import Events
from higgskit.events.particles import Entries, Particles, RowError, is_lepton, offsets_of
from higgskit.events.status import Status
from higgskit.selection.cut_flow import CutFlow, Step
from higgskit.selection.cuts import Selection
from higgskit.selection.leptons import cut_leptons
from higgskit.selection.quadruplets import (
    CANDIDATE_CUTS,
    MOST_LEPTONS,
    Cuts,
    Leptons,
    find_quadruplets,
)
from higgskit.selection.ranking import first_of_each

Ranking = Callable[[Events], np.ndarray]

_QUADRUPLETS_AT_ONCE = 1 << 18
_NO_CUTS = Selection()


def candidates(entries: Entries, cuts: Selection, rank: Ranking) -> tuple[Events, CutFlow]:
    """The best candidate of each entry. With `cuts.best == "kd"` it has the highest `rank`.

    Where nothing is cut, an entry of four leptons passes as it is, and there is no cut flow.
    """
    leptons = entries.leptons
    if cuts == _NO_CUTS and entries.photons is None and (leptons.counts == 4).all():
        details = {name: leptons.details[name].reshape(-1, 4) for name in entries.lepton_columns}
        ids, momenta = leptons.ids.reshape(-1, 4), leptons.momenta.reshape(-1, 4, 4)
        return Events(ids, momenta, columns=entries.columns | details, check=False), CutFlow()

    good = is_lepton(leptons.ids)
    broken = leptons.count(good & _not_finite(leptons.momenta)) > 0
    with np.errstate(all="ignore"):
        masks, dressed = cut_leptons(entries, cuts)
    paired = leptons.has_two_pairs(good)
    steps: dict[str, np.ndarray | None] = {"two_pairs": paired & ~broken}
    if cuts.trigger:
        steps["trigger"] = entries.triggered
    for name, mask in masks.items():
        good = good if mask is None else good & mask
        steps[name] = None if mask is None else leptons.has_two_pairs(good)
    if cuts.exactly_four:
        steps["exactly_four"] = leptons.count(good) == 4
    searched = np.all([step for step in steps.values() if step is not None], axis=0)

    chosen = np.full((len(entries), 4), -1)
    if cuts == _NO_CUTS:
        as_stored = np.flatnonzero(leptons.counts == 4)
        chosen[as_stored] = leptons.offsets[as_stored, np.newaxis] + np.arange(4)
        searched[as_stored] = False
    passed = np.zeros(len(entries), np.int64)
    if searched.any():
        good &= searched[leptons.entry]
        _search(leptons, dressed, good, cuts, rank, chosen, passed)
    for count, name in enumerate(CANDIDATE_CUTS):
        if getattr(cuts, name) != getattr(_NO_CUTS, name):
            steps[name] = passed > count

    status = np.select(
        [chosen[:, 0] >= 0, broken, paired],
        [Status.OK, Status.NOT_FINITE, Status.FAILED_SELECTION],
        Status.NO_CANDIDATE,
    )
    details = {name: _pick(leptons.details[name], chosen) for name in entries.lepton_columns}
    events = Events(
        _pick(leptons.ids, chosen),
        _pick(dressed, chosen),
        status=status,
        columns=entries.columns | details,
        check=False,
    )
    return events, CutFlow() if cuts == _NO_CUTS else _cut_flow(steps, entries)


def _not_finite(momenta: np.ndarray) -> np.ndarray:
    """`any(axis=1)` is slow on rows of four, so their flags are read as one integer."""
    return (~np.isfinite(momenta, order="C")).view(np.int32)[:, 0] != 0


def _pick(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """An entry without a candidate gets NaN, or an id of 0, never another entry's values."""
    nothing = np.nan if values.dtype.kind == "f" else 0
    if not len(values):
        return np.full((*chosen.shape, *values.shape[1:]), nothing, values.dtype)
    picked = values.take(chosen, axis=0)
    picked[chosen[:, 0] < 0] = nothing
    return picked


def _cut_flow(steps: dict[str, np.ndarray | None], entries: Entries) -> CutFlow:
    left = np.ones(len(entries), bool)
    weights = entries.columns.get("weight")
    flow = []
    for name, step in {"all": left, **steps}.items():
        left = left if step is None else left & step
        skipped = len(entries) if step is None else 0
        count = int(np.count_nonzero(left))
        weight = count if weights is None else np.where(left, weights, 0).sum()
        flow.append(Step(name, count, float(weight), skipped))
    return CutFlow(tuple(flow))


def _search(
    everything: Particles,
    dressed: np.ndarray,
    good: np.ndarray,
    cuts: Selection,
    rank: Ranking,
    chosen: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Fills `chosen` with the best four of the `good` leptons, and `passed` for the cut flow."""
    counts, negative = everything.count(good), everything.count(good & (everything.ids > 0))
    if counts.max() > MOST_LEPTONS:
        raise RowError(
            int(counts.argmax()),
            f"{counts.max()} leptons, and the limit is {MOST_LEPTONS}; select fewer with a pT cut",
        )
    index = np.flatnonzero(good)
    index = index[
        np.argsort(2 * everything.entry[index] + (everything.ids[index] < 0), kind="stable")
    ]
    leptons = Leptons(
        everything.ids[index],
        everything.momenta.take(index, axis=0),
        dressed.take(index, axis=0),
        *everything.polar.take(index, axis=1),
    )
    offsets, positive = offsets_of(counts), counts - negative
    most = negative * (negative - 1) * positive * (positive - 1) // 4
    distance = np.empty((MOST_LEPTONS, MOST_LEPTONS))
    for start, stop in _batches(most):
        size = most[start:stop].sum() + 1
        found, from_z = np.empty((size, 5), np.int64), np.empty(size)
        starts, stops = offsets[start:stop], offsets[start + 1 : stop + 1]
        rows = find_quadruplets(
            starts, stops, leptons, Cuts.of(cuts), distance, passed[start:stop], found, from_z
        )
        best = _best(found[:rows], from_z[:rows], leptons, rank if cuts.best == "kd" else None)
        chosen[start + best[:, 0]] = index[best[:, 1:]]


def _batches(most: np.ndarray) -> Iterator[tuple[int, int]]:
    """Runs of entries that cannot have too many quadruplets between them."""
    batch = np.cumsum(most) // _QUADRUPLETS_AT_ONCE
    return pairwise([0, *(np.flatnonzero(np.diff(batch)) + 1), len(most)])


def _best(
    found: np.ndarray, from_z: np.ndarray, leptons: Leptons, rank: Ranking | None
) -> np.ndarray:
    """One row of `found` per entry: by rank, then Z1 nearest mZ, then the harder Z2 leptons."""
    contested = np.bincount(found[:, 0])[found[:, 0]] > 1
    rivals, four = found[contested], found[contested, 1:]
    keys = [from_z[contested], -leptons.pt[four[:, 2:]].sum(axis=1)]
    if rank is not None and len(rivals):
        # NaN, the rank of a bad candidate, sorts last.
        keys.insert(0, -rank(Events(leptons.ids[four], leptons.dressed[four], check=False)))
    return np.concatenate([found[~contested], rivals[first_of_each(rivals[:, 0], *keys)]])
