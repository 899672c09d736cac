"""The masses and the five angles of X → Z1 Z2 → 4ℓ, as MELA defines them (arXiv:1208.4018)."""

import numpy as np

from higgskit.compute.devices import CPU, Device
from higgskit.compute.jit import formula, lean_kernel
from higgskit.compute.lanes import absolute, batches, sqrt, store, where
from higgskit.kinematics.frames import boost_to_rest, massless_pair, velocity
from higgskit.kinematics.vectors import FourVector, choose, cross, dot, dot3, load_leptons


@formula
def _cosine(a: FourVector, b: FourVector) -> float:
    cosine = dot3(a, b) / sqrt(dot3(a, a) * dot3(b, b))
    return where(absolute(cosine) > 1.0, cosine / absolute(cosine), cosine)


@formula
def _helicity_cosine(lepton: FourVector, boson: FourVector, axis: FourVector) -> float:
    """Between the lepton in its boson's rest frame and the boson's flight along `axis`."""
    return _cosine(boost_to_rest(lepton, velocity(boson)), axis)


@formula
def _at_rest(pair: tuple[FourVector, FourVector], u: FourVector) -> tuple[FourVector, FourVector]:
    return boost_to_rest(pair[0], u), boost_to_rest(pair[1], u)


@lean_kernel
def _observables(momenta: np.ndarray, out: np.ndarray) -> None:
    for event in batches(momenta.shape[2]):
        p1, p2, p3, p4 = load_leptons(momenta, event)
        motion = velocity((p1 + p2) + (p3 + p4))
        l11, l12 = _at_rest(massless_pair(p1, p2), motion)
        l21, l22 = _at_rest(massless_pair(p3, p4), motion)
        z1, z2 = l11 + l12, l21 + l22
        mass = z1.t + z2.t
        zero = mass - mass
        beam = FourVector(zero, zero, zero + 1.0, zero)
        # Bosons at rest have no line of flight; the beam stands in for it.
        flight = choose(dot3(z1, z1) > 1e-24 * mass * mass, z1, beam)
        axis = (1.0 / sqrt(dot3(flight, flight))) * flight
        # The normals l11 × l12, l21 × l22 and z × q1, up to positive factors.
        first, second, scattering = cross(l11, axis), cross(axis, l21), cross(beam, axis)

        store(out, (0, event), mass)
        store(out, (1, event), sqrt(dot(z1, z1)))
        store(out, (2, event), sqrt(dot(z2, z2)))
        store(out, (3, event), _cosine(beam, axis))
        store(out, (4, event), _helicity_cosine(l11, z1, axis))
        store(out, (5, event), -_helicity_cosine(l21, z2, axis))
        store(out, (6, event), dot3(axis, cross(first, second)))
        store(out, (7, event), dot3(axis, cross(first, scattering)))
        store(out, (8, event), -dot3(first, second))
        store(out, (9, event), dot3(first, scattering))


def masses_and_angles(momenta: np.ndarray, device: Device = CPU) -> np.ndarray:
    """Rows of m4l, mZ1, mZ2, cos θ*, cos θ1, cos θ2, Φ and Φ1.

    `momenta` (lepton, component, event) are as measured, Z1 and negative leptons first.
    """
    out = device.empty(10, momenta.shape[2])
    device.run(_observables, momenta, out)
    device.xp.arctan2(out[6:8], out[8:10], out=out[6:8])
    return out[:8]
