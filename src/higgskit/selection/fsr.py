"""Gives leptons back the photons that they radiated (lepFiller.py in CJLST/ZZAnalysis)."""

from typing import NamedTuple

import numpy as np

from higgskit.events.particles import Particles, runs
from higgskit.selection.cuts import PhotonCuts
from higgskit.selection.ranking import first_of_each

# A photon this close to a lepton is the lepton's own energy, seen twice.
_SAME_OBJECT = 0.001
# A photon counts in a lepton's isolation between these distances.
_ISOLATION_CONE = (0.01, 0.3)


class Dressed(NamedTuple):
    """For each lepton: its momentum with its photon, and what photons added to its isolation."""

    momenta: np.ndarray
    isolation: np.ndarray | float


def dress(
    leptons: Particles, photons: Particles | None, loose: np.ndarray, cuts: PhotonCuts
) -> Dressed:
    """Only the leptons in the mask `loose` take photons, unless the file has matched them."""
    if photons is None or not cuts.recover or not len(photons.ids):
        return Dressed(leptons.momenta, 0.0)
    photons = photons.where(np.isfinite(photons.momenta[:, 3] + photons.polar[1]))
    momenta = leptons.momenta.copy()
    if "lepton" in photons.details:
        number = photons.details["lepton"]
        photon = np.flatnonzero((number >= 1) & (number <= leptons.counts[photons.entry]))
        lepton = leptons.offsets[photons.entry[photon]] + number[photon].astype(int) - 1
        np.add.at(momenta, lepton, photons.momenta[photon])
        return Dressed(momenta, 0.0)

    pt, eta, _ = photons.polar
    not_isolated = photons.details.get("isolation", -np.inf) >= cuts.isolation
    photons = photons.where((pt > cuts.pt) & (np.abs(eta) < cuts.eta) & ~np.asarray(not_isolated))
    photon, lepton, distance = _pairs(photons, leptons)
    pt = photons.polar[0, photon]
    measure = distance / (pt * pt)
    near = (distance > _SAME_OBJECT) & (distance < cuts.delta_r)
    pairs = np.flatnonzero(loose[lepton] & near & (measure < cuts.delta_r_over_pt2))
    # Each photon goes to its nearest lepton, which keeps the one with the lowest ΔR/pT².
    pairs = pairs[first_of_each(photon[pairs], distance[pairs])]
    pairs = pairs[first_of_each(lepton[pairs], measure[pairs])]
    momenta[lepton[pairs]] += photons.momenta[photon[pairs]]

    recovered = np.zeros(len(photons.ids), bool)
    recovered[photon[pairs]] = True
    in_cone = recovered[photon] & (distance > _ISOLATION_CONE[0]) & (distance < _ISOLATION_CONE[1])
    with np.errstate(all="ignore"):
        relative_pt = pt[in_cone] / leptons.polar[0, lepton[in_cone]]
    return Dressed(momenta, np.bincount(lepton[in_cone], relative_pt, len(leptons.ids)))


def _pairs(photons: Particles, leptons: Particles) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every photon with every lepton of its entry, and their ΔR."""
    counts = leptons.counts[photons.entry]
    photon = np.repeat(np.arange(len(counts)), counts)
    lepton = runs(leptons.offsets[photons.entry], counts)
    eta, phi = photons.polar[1:, photon] - leptons.polar[1:, lepton]
    return photon, lepton, np.hypot(eta, np.pi - np.abs(np.pi - np.abs(phi)))
