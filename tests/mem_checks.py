"""Integrals done another way, for the tests and the benchmarks of the matrix element method."""

import itertools
import math

import numpy as np
from scipy import stats

import higgskit as hk
from higgskit import mem
from higgskit.amplitudes.top_pair import top_pair
from higgskit.kinematics.maps import Propagator
from higgskit.kinematics.phase_space import Channel, PhaseSpace
from higgskit.kinematics.vectors import FourVector
from higgskit.mem.recoil import moving, polar
from higgskit.mem.top.theory import _decay

FEMTOBARNS = 0.3893793721e12


def massless(pt, eta, phi):
    return pt * np.array(
        np.broadcast_arrays(np.cos(phi), np.sin(phi), np.sinh(eta), np.cosh(eta), pt)[:4]
    )


def mass2(p):
    return p[3] ** 2 - p[0] ** 2 - p[1] ** 2 - p[2] ** 2


def mean_and_error(samples):
    return np.mean(samples, axis=0), np.std(samples, axis=0, ddof=1) / math.sqrt(len(samples))


def plain_top_integral(process, event, mass, jes, size, repeats=8, thinning=0.0):
    """∫ W |M|² T dx over the four pT and the neutrino's η, for a positive, exact lepton.

    Where the four propagators are below `thinning` of their peak, only some points are evaluated.
    """
    theory, pdf, jets = process.theory, hk.load_pdf(process.theory.pdf), event.jets[0]
    lepton, missing = (
        massless(*event.lepton[0]),
        massless(event.missing[0, 0], 0.0, event.missing[0, 1]),
    )
    recoil = (lepton + missing + massless(*jets.T).sum(axis=1))[:2] * bool(process.recoil.mean)
    prior = process.recoil.density(*recoil) if process.recoil.mean else 1.0
    estimates = np.zeros(repeats)
    for order, repeat in itertools.product(itertools.permutations(range(4)), range(repeats)):
        if not (tags := process.tagging.probability(event.tagged[0, list(order)])):
            continue
        u = stats.qmc.Sobol(5, seed=np.random.default_rng([repeat, *order])).random(size).T
        pt, eta, phi = jets[list(order)].T[..., np.newaxis]
        law = stats.norm(pt / jes, 0.09 * pt)
        true, rapidity = law.ppf(u[:4]), event.lepton[0, 1] + 7 * (u[4] - 0.5)
        weight = 7 * tags / law.pdf(true).prod(axis=0)
        for function, measured, x in zip(process.jets, pt, true, strict=True):
            weight = weight * function.density(measured, x, jes=jes) * x / 2
        b1, b2, down, up = massless(true, eta, phi).swapaxes(0, 1)
        seen = b1 + b2 + down + up + lepton[:, np.newaxis]
        px, py = recoil[:, np.newaxis] - seen[:2]
        neutrino = massless(np.hypot(px, py), rapidity, np.arctan2(py, px))
        momenta = np.array([b1, lepton[:, np.newaxis] + 0 * b1, neutrino, b2, down, up])
        if thinning:
            poles = [theory.poles(mass)[0], theory.couplings[:2]] * 2
            groups = momenta[:3], momenta[1:3], momenta[3:], momenta[4:]
            offsets = [
                (mass2(g.sum(axis=0)) - m * m) / (m * w)
                for g, (m, w) in zip(groups, poles, strict=True)
            ]
            chance = np.clip(1 / np.prod(1 + np.square(offsets), axis=0) / thinning, 0.002, 1)
            kept = np.flatnonzero(np.random.default_rng(repeat).random(size) < chance)
            kept = np.pad(kept, (0, -len(kept) % 8), "edge")
            first = np.diff(kept, prepend=-1) > 0
            momenta, weight = (
                np.ascontiguousarray(momenta[..., kept]),
                first * (weight / chance)[kept],
            )
        total = momenta.sum(axis=0)
        s, growth = mass2(total), np.sqrt((total[3] + total[2]) / (total[3] - total[2]))
        x1, x2 = np.sqrt(s) / theory.sqrts * np.array([growth, 1 / growth])

        def partons(a, b, x1=x1, x2=x2):
            return np.nan_to_num(pdf.xf(a, x1, theory.scale) * pdf.xf(b, x2, theory.scale)) / (
                x1 * x2
            )

        sign = -1 if theory.beams == "pp" else 1
        quarks = sum(partons(q, sign * q) for q in (1, 2, 3, 4, -1, -2, -3, -4))
        squared = np.empty((1, len(s)))
        top_pair(
            momenta,
            np.array([partons(21, 21), quarks]),
            theory.poles(mass),
            theory.couplings,
            squared,
        )
        space = (2 * math.pi) ** -14 * event.lepton[0, 0] / 4 / size
        estimates[repeat] += np.sum(weight * space * squared[0] / (2 * s)) * 2 / theory.sqrts**2
    return mean_and_error(2 * FEMTOBARNS * prior * estimates)  # W → ud̄ and cs̄


def _summed(calculator, events, inverse_density, accuracy):
    """The mean of P over the density that the events were drawn from."""
    values = np.nan_to_num(calculator.weights(events, accuracy).values)
    return mean_and_error(values * inverse_density.reshape(-1, *[1] * (values.ndim - 1)))


# Laws of m(jj), m(bjj), m(bℓ), the pT and rapidity of bjj, and those of bℓ given them.
_CENTRES = np.array([80, 168, 95, 0, 0, 0, 0, 0, 0])[:, np.newaxis]
_WIDTHS = np.array([9, 17, 33, 95, 95, 0.95, 42, 42, 0.8])[:, np.newaxis]
_FOLLOWS, _LAW = np.array([-0.72, -0.72, 0.35])[:, np.newaxis], stats.t(6)


def top_total_probability(calculator, size, seed):
    """∫ P(y|a) dy over events drawn from a made-up density. Needs exact tags and no recoil."""
    rng = np.random.default_rng(seed)
    x, u = _CENTRES + _WIDTHS * _LAW.rvs((9, size), random_state=rng), rng.random((3, 2, size))
    is_possible = (x[0] > 0) & (x[1] > x[0]) & (x[2] > 0)
    x[:3] = np.where(is_possible, x[:3], _CENTRES[:3])
    x[6:] += _FOLLOWS * x[3:6]

    def system(mass, px, py, y):
        transverse = np.sqrt(mass**2 + px**2 + py**2)
        return FourVector(px, py, transverse * np.sinh(y), transverse * np.cosh(y))

    b2, boson = _decay(system(x[1], *x[3:6]), x[1] ** 2, 0.0, x[0] ** 2, *u[0])
    light = _decay(boson, x[0] ** 2, 0.0, 0.0, *u[1])
    b1, lepton = _decay(system(x[2], *x[6:]), x[2] ** 2, 0.0, 0.0, *u[2])
    momenta = np.array([lepton, b1, b2, *light])

    def density(leptonic, hadronic):
        """With respect to Π d³p/2E."""
        w, pair = momenta[3] + momenta[4], momenta[0] + leptonic
        top = w + hadronic
        masses = np.sqrt([mass2(w), mass2(top), mass2(pair)])
        first, second = (np.array([p[0], p[1], np.arctanh(p[2] / p[3])]) for p in (top, pair))
        z = (np.vstack([masses, first, second - _FOLLOWS * first]) - _CENTRES) / _WIDTHS
        space = (
            (2 * masses).prod(axis=0) / 4 * (math.pi / 2) ** 3 * (1 - (masses[0] / masses[1]) ** 2)
        )
        return (_LAW.pdf(z) / _WIDTHS).prod(axis=0) / space

    objects = np.transpose(polar(momenta))
    unordered = 2 * (density(momenta[1], momenta[2]) + density(momenta[2], momenta[1]))
    inverse = 4 * is_possible * (2 / objects[..., 0]).prod(axis=1) / unordered  # e± and μ±
    tags, codes = np.tile([1, 1, 0, 0], (size, 1)), rng.choice([-13, -11, 11, 13], size)
    events = mem.TopEvents(codes, objects[:, 0], objects[:, 1:], tags, np.zeros((size, 2)))
    return _summed(calculator, events, inverse, mem.Accuracy(error=0.3, floor=1.0))


def lepton_total_probability(calculator, size, seed):
    """∫ P(y|a) dy of each four-lepton channel, over measured events drawn from phase space."""
    rng, model = np.random.default_rng(seed), calculator.channels["signal"]
    shares = dict(zip(Channel, (0.5, 0.25, 0.125, 0.125), strict=True))
    low, high = model.window
    line = stats.truncnorm((low - 125) / 7, (high - 125) / 7, 125, 7)
    samples = []
    for flavours in (11, 11), (13, 13), (11, 13), (13, 11):
        identical = flavours[0] == flavours[1]
        space = PhaseSpace(
            Propagator(91.19, 3.5, 0.2), 2.5, *model.cuts.least_masses(identical), shares
        )
        for channel, share in shares.items():
            count = round(share * size / 32) * 8
            mass, rapidity = line.rvs(count, random_state=rng), rng.normal(0, 1.2, count)
            at_rest, recoil = (
                space.sample(channel, mass, rng.random((7, count))),
                model.recoil.draw(rng.random((3, count))),
            )
            density = space.density(at_rest, mass, identical) / (2 * math.pi) ** 8 / mass
            density *= (
                line.pdf(mass) * stats.norm.pdf(rapidity, 0, 1.2) * model.recoil.density(*recoil)
            )
            momenta = moving(at_rest, mass, rapidity, *recoil)
            inverse = (4 if identical else 2) * (2 / polar(momenta)[0]).prod(axis=0) / density
            ids = np.tile(np.repeat(flavours, 2) * [1, -1, 1, -1], (count, 1))
            samples.append(hk.Events(ids, momenta.transpose(2, 0, 1), columns={"inverse": inverse}))
    events = hk.Events.concatenate(samples)
    return _summed(calculator, events, events.columns["inverse"], mem.Accuracy(0.3, 1.0))


def plain_lepton_integral(process, event, mass, size, seed=0, shape=None):
    """∫ W |M|² T dx with each pT drawn about its measured value, and m4l in a narrow slice.

    W is Gaussian with the event's own errors, or a `shape` that does not depend on pT.
    """
    rng, (pt, eta, phi) = np.random.default_rng(seed), polar(event.momenta[0][..., np.newaxis])
    if shape:
        true = pt / rng.choice(shape.exceeded((np.arange(4000) + 0.5) / 4000, 50.0), (4, size))
        weight = true / 2 * true / pt
    else:
        errors = event.columns["pt_error"][0][:, np.newaxis]
        true = rng.normal(pt, 1.3 * errors, (4, size))
        drawn = stats.norm.pdf(true, pt, 1.3 * errors)
        weight = true / 2 * stats.norm.pdf(pt, true, true * errors / pt) / drawn
    momenta = massless(true, eta, phi)
    total = momenta.sum(axis=1)
    weight, s = weight.prod(axis=0) * process.recoil.density(*total[:2]), mass2(total)
    if mass is not None:
        weight *= (np.abs(np.sqrt(s) - mass) < 0.1) / 0.2 * process._peak_area(np.array([mass]))
    events = hk.Events(np.repeat(event.ids, size, axis=0), momenta.T)
    squared = hk.matrix_elements(
        events, {"h": process.hypothesis}, process.pdf, process.sqrts, threads=1
    )["h"]
    return mean_and_error(
        FEMTOBARNS * (2 * math.pi) ** -8 * 2 / process.sqrts**2 * weight * squared / (2 * s)
    )


def scatter_over_error(calculator, events, accuracy, seeds):
    """Between seeds, at each grid point above the floor; and the share of pulls beyond 3."""
    runs = [calculator.weights(events, accuracy, seed) for seed in range(seeds)]
    values, errors = np.array([r.values for r in runs]), np.array([r.errors for r in runs])
    mean = values.mean(axis=0)
    counts = mean > accuracy.floor * mean.max(axis=tuple(range(1, mean.ndim)), keepdims=True)
    values, errors = values[:, counts], errors[:, counts]
    ratios = values.var(axis=0, ddof=1) / np.square(errors).mean(axis=0)
    return math.sqrt(ratios.mean()), (np.abs(values - mean[counts]) > 3 * errors).mean()


class Falling(mem.Process):
    """An exponential spectrum with a Gaussian error in GeV and a cut, which has a closed form."""

    dimensions, error, cut = 1, 4.0, 30.0

    def __init__(self):
        self.parameters, self.cuts = {"slope": 20.0, "jes": 1.0}, {"pt": self.cut}
        self.transfer = {"pt": mem.TypeI(mem.Gaussian((0, 0, self.error)))}

    def phase_space(self, u):
        return {"pt": 40 * u[0] / (1 - u[0])}, 40 / (1 - u[0]) ** 2

    def around(self, u, measured):
        pt, jacobian = self.transfer["pt"].around(measured["pt"], u[0])
        return {"pt": pt}, jacobian

    def squared(self, x, slope):
        return np.exp(-x["pt"] / slope)

    def exact(self, pt, slope, jes):
        law = stats.exponnorm(slope / self.error, scale=self.error * jes)
        return law.pdf(pt) / law.sf(self.cut)
