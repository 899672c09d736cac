"""Finds the sets of four leptons that make two Z candidates and pass the cuts."""

from typing import NamedTuple

import numpy as np

from higgskit.compute.jit import formula, lean_kernel
from higgskit.kinematics.pairing import PAIRING_MASS
from higgskit.selection.cuts import Selection

MOST_LEPTONS = 64

# The cuts on a candidate, in the order of the cut flow.
CANDIDATE_CUTS = (
    "z1_mass",
    "z2_mass",
    "leading_pt",
    "delta_r",
    "opposite_sign_mass",
    "same_flavour_mass",
    "smart_cut",
    "m4l",
)
_ALL_PASSED = len(CANDIDATE_CUTS)


class Cuts(NamedTuple):
    """The part of a `Selection` that the kernel needs."""

    z1_mass: tuple[float, ...]
    z2_mass: tuple[float, ...]
    leading_pt: tuple[float, ...]
    delta_r: float
    opposite_sign_mass: float
    same_flavour_mass: float
    smart_cut: float
    m4l: tuple[float, ...]
    nearest_only: bool

    @classmethod
    def of(cls, selection: Selection) -> "Cuts":
        values = {name: getattr(selection, name) for name in CANDIDATE_CUTS}
        values["leading_pt"] = (*selection.leading_pt, *[-np.inf] * 4)[:4]
        floats = (tuple(map(float, v)) if np.ndim(v) else float(v) for v in values.values())
        return cls(*floats, selection.pairing == "nearest")  # type: ignore[arg-type, call-arg]


class Leptons(NamedTuple):
    """Flat arrays over the leptons of all entries. `dressed` includes photons."""

    ids: np.ndarray
    bare: np.ndarray
    dressed: np.ndarray
    pt: np.ndarray
    eta: np.ndarray
    phi: np.ndarray


@formula
def _mass(x: float, y: float, z: float, t: float) -> float:
    return np.sqrt(max(t * t - x * x - y * y - z * z, 0.0))


@formula
def _pair_mass(p: np.ndarray, i: int, j: int) -> float:
    return _mass(p[i, 0] + p[j, 0], p[i, 1] + p[j, 1], p[i, 2] + p[j, 2], p[i, 3] + p[j, 3])


@formula
def _outside(mass: float, window: tuple[float, ...]) -> bool:
    return mass <= window[0] or mass >= window[1]


@formula
def _from_z(mass: float) -> float:
    return abs(mass - PAIRING_MASS)


@formula
def _cuts_passed(leptons: Leptons, four: tuple[int, int, int, int], cuts: Cuts) -> int:
    """How many of `CANDIDATE_CUTS` pass for (Z1's ℓ⁻, ℓ⁺, Z2's ℓ⁻, ℓ⁺) before one fails."""
    ids, bare, p, pt, eta, phi = leptons
    a, b, c, d = four
    z1 = _pair_mass(p, a, b)
    other_a, other_b = _pair_mass(p, a, d), _pair_mass(p, c, b)
    if _from_z(other_b) < _from_z(other_a):
        other_a, other_b = other_b, other_a
    other_is_nearer = ids[a] == ids[c] and _from_z(other_a) < _from_z(z1)
    if _outside(z1, cuts.z1_mass) or (cuts.nearest_only and other_is_nearer):
        return 0
    if _outside(_pair_mass(p, c, d), cuts.z2_mass):
        return 1
    for rank in range(4):
        threshold = cuts.leading_pt[rank]
        above = 0
        for i in four:
            above += pt[i] > threshold
        if above <= rank:
            return 2
    for i, j in ((a, b), (a, c), (a, d), (b, c), (b, d), (c, d)):
        d_eta, d_phi = eta[i] - eta[j], np.pi - abs(np.pi - abs(phi[i] - phi[j]))
        if np.sqrt(d_eta * d_eta + d_phi * d_phi) <= cuts.delta_r:
            return 3
    lightest = lightest_same_flavour = np.inf
    for i, j in ((a, b), (c, d), (a, d), (c, b)):
        mass = _pair_mass(bare, i, j)
        lightest = min(lightest, mass)
        if ids[i] == -ids[j]:
            lightest_same_flavour = min(lightest_same_flavour, mass)
    if lightest <= cuts.opposite_sign_mass:
        return 4
    if lightest_same_flavour <= cuts.same_flavour_mass:
        return 5
    if other_is_nearer and other_b < cuts.smart_cut:
        return 6
    m4l = _mass(
        p[a, 0] + p[b, 0] + p[c, 0] + p[d, 0],
        p[a, 1] + p[b, 1] + p[c, 1] + p[d, 1],
        p[a, 2] + p[b, 2] + p[c, 2] + p[d, 2],
        p[a, 3] + p[b, 3] + p[c, 3] + p[d, 3],
    )
    return 7 if _outside(m4l, cuts.m4l) else 8


@lean_kernel
def find_quadruplets(
    starts: np.ndarray,
    stops: np.ndarray,
    leptons: Leptons,
    cuts: Cuts,
    distance: np.ndarray,
    passed: np.ndarray,
    found: np.ndarray,
    from_z: np.ndarray,
) -> int:
    """Search the entries whose leptons run from `starts` to `stops`, the negative ones first.

    `passed` gets the most cuts that any candidate of an entry passes. Each quadruplet that passes
    all adds a row to `found` (the entry, then Z1's and Z2's leptons) and to `from_z` (|mZ1 − mZ|),
    for its pairing with Z1 nearest the Z mass. Returns the number of rows.

    `distance` is room for each pair's |m − mZ|, computed once so that candidates which share a Z1
    tie exactly.
    """
    ids, rows = leptons.ids, 0
    for entry in range(len(starts)):
        start, stop = starts[entry], stops[entry]
        middle = start
        while middle < stop and ids[middle] > 0:
            middle += 1
        for i in range(start, middle):
            for j in range(middle, stop):
                distance[i - start, j - start] = _from_z(_pair_mass(leptons.dressed, i, j))
        for i in range(start, middle):
            for k in range(i + 1, middle):
                for j in range(middle, stop):
                    for m in range(j + 1, stop):
                        best = np.inf
                        for b, d in ((j, m), (m, j)):
                            if ids[i] != -ids[b] or ids[k] != -ids[d]:
                                continue
                            first = distance[i - start, b - start]
                            second = distance[k - start, d - start]
                            four = (i, b, k, d) if first <= second else (k, d, i, b)
                            count = _cuts_passed(leptons, four, cuts)
                            passed[entry] = max(passed[entry], count)
                            if count == _ALL_PASSED and min(first, second) < best:
                                best = from_z[rows] = min(first, second)
                                found[rows, 0] = entry
                                for position in range(4):
                                    found[rows, position + 1] = four[position]
                        rows += best < np.inf
    return rows
