"""∫ W″ |M|² T dx of one ℓ + 4 jets event, for each assignment of its jets to the quarks."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from higgskit.compute.lanes import LANES
from higgskit.mem import recoil
from higgskit.mem.channel import Grid
from higgskit.mem.maps import Poles
from higgskit.mem.top import jet_tables, mapping
from higgskit.mem.top.events import ERROR, ETA, JETS, LABEL, OBJECTS, PHI, PT
from higgskit.mem.top.summation import Model, Room, add_points

if TYPE_CHECKING:
    from higgskit.mem.top.process import TopPair

# The jets of the leptonic b, the hadronic b and the W boson. The mapping swaps the last two.
ASSIGNMENTS = np.array([p for p in itertools.permutations(range(JETS)) if p[2] < p[3]])
# ud̄ and cs̄.
HADRONIC_DECAYS = 2

# Each jet has a table as a b quark, and after those one as a light quark.
_TABLES = ASSIGNMENTS + JETS * np.array([0, 0, 1, 1])
# Directions are drawn a little more widely than the response, whose width depends on the true pT.
_ANGULAR_MARGIN = 1.15
# The integrand is smooth in the lepton's pT, which is taken from the nodes of a midpoint rule.
_LEPTON_NODES = 1024


class Smeared(NamedTuple):
    """A jet whose direction was drawn from a Gaussian."""

    jet: int
    offsets: np.ndarray  # squared, in widths
    width: float


def maps_each_mass(grid: Grid) -> bool:
    """Whether the points are mapped on to each mass in turn, not spread once over the range.

    A spread point counts only within a few widths of its own mass, so it takes many masses to pay.
    """
    return 1 < len(grid["mass"]) <= 16


def dimensions(process: "TopPair") -> int:
    """The mapping's, then the lepton's pT, the recoil and the jets' directions, as needed."""
    if process.smears_directions:
        return mapping.DIMENSIONS + 3 + 2 * JETS
    return mapping.DIMENSIONS + 1 + 2 * bool(process.recoil.mean and process.recoil.resolution)


class EventIntegrand:
    def __init__(self, process: "TopPair", row: np.ndarray, grid: Grid) -> None:
        self._process = process
        objects, self._recoil = row[:-2].reshape(OBJECTS).copy(), row[-2:].copy()
        self._lepton, self._jets = objects[0], objects[1:]
        if self._lepton[LABEL] > 0:
            # By CP, a negative lepton's event is the mirror image of a positive one's.
            objects[:, PHI], self._recoil[0] = math.pi - objects[:, PHI], -self._recoil[0]
        self._directions = recoil.direction(objects[:, ETA], objects[:, PHI], axis=1)
        (pt, eta, _, error, code), nodes = (
            self._lepton,
            (np.arange(_LEPTON_NODES) + 0.5) / _LEPTON_NODES,
        )
        response = process.lepton(abs(code))
        error = None if response.response.is_exact else error or None
        true, slope = response.around(pt, nodes, eta, error)
        self._lepton_table = np.array([true, slope * response.density(pt, true, eta, error=error)])

        poles, (w_mass, w_width, _) = process.theory.poles(grid["mass"]), process.theory.couplings
        self._w_pole = Poles(w_mass**2, w_mass**2, w_mass * w_width)
        groups = np.split(poles, len(poles)) if maps_each_mass(grid) else [poles]
        self._groups = [
            (g, Poles(g[0, 0] ** 2, g[-1, 0] ** 2, g.prod(axis=1).mean())) for g in groups
        ]

        self._scales = len(grid["jes"])
        self._jet_tables = tables = [
            jet_tables.tabulate(function, jet[PT], jet[ETA], jet[ERROR] or None, grid["jes"])
            for function in (process.b_jet, process.light_jet)
            for jet in self._jets
        ]
        self._responses = jet_tables.Responses.of(tables)
        self._room = Room.of(len(groups[0]), self._scales)

        tags = process.tagging.probability(self._jets[ASSIGNMENTS, LABEL])
        self.factors = HADRONIC_DECAYS * recoil.measure(6, process.theory.sqrts) * tags
        self._peaks = [self._peaks_of(part) for part in range(len(ASSIGNMENTS))]

    def _peaks_of(self, part: int) -> mapping.Peaks:
        leptonic, hadronic, first, second = (self._jet_tables[index] for index in _TABLES[part])
        one, other = self._directions[1 + ASSIGNMENTS[part, 2:]]
        opening = 2 * (one[3] * other[3] - one[:3] @ other[:3])
        product, both = (
            first.centre * second.centre,
            math.hypot(first.resolution, second.resolution),
        )
        spread = math.hypot(first.width / first.centre, second.width / second.centre)
        # The jet that is measured less well takes more of the pull towards the W mass.
        pull = np.clip(np.log(self._w_pole.low / (opening * product)), -2 * both, 2 * both)
        lean = (first.resolution**2 - second.resolution**2) / (2 * both**2)
        return mapping.Peaks(
            leptonic.centre,
            leptonic.width,
            leptonic.lowest,
            leptonic.highest,
            hadronic.centre,
            hadronic.width,
            product,
            product * spread,
            np.sqrt(first.centre / second.centre) * np.exp(lean * pull),
            first.resolution * second.resolution / both,
        )

    def sums(self, part: int, u: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Over the points of `u` (dimension, replica, point), as (replica, mass, scale)."""
        replicas, masses, scales = u.shape[1], len(self._room.by_mass), self._room.by_scale.shape[1]
        sums = np.zeros((len(self._groups), replicas, masses, scales))
        jobs = self._jobs(part, u, weights.ravel() * self.factors[part])
        for own, job in zip(sums, jobs, strict=True):
            add_points(*job, self._room, own, np.empty((0, 0)), np.empty(0))
        return sums.swapaxes(0, 1).reshape(replicas, -1, scales)[..., : self._scales]

    def squares(self, part: int, u: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
        """Σ emphasis × value² of each point, without spelling out its grid."""
        total, rows = np.zeros(u.shape[1]), emphasis.reshape(len(self._groups), -1, self._scales)
        for own, job in zip(rows, self._jobs(part, u, self.factors[part]), strict=True):
            add_points(*job, self._room, np.empty((0, 0, 0)), own, total)
        return total

    def _jobs(
        self, part: int, u: np.ndarray, weights: np.ndarray | float
    ) -> Iterator[tuple[mapping.Points, mapping.Space, Model]]:
        """One for each group of masses."""
        u, theory = np.ascontiguousarray(u).reshape(len(u), -1), self._process.theory
        size, extra = u.shape[1], u[mapping.DIMENSIONS :]
        given = self._lepton_and_recoil(extra, weights)
        order = [0, *(1 + ASSIGNMENTS[part])]
        directions = np.repeat(self._directions[order, :, np.newaxis], LANES, axis=2)
        smeared: list[Smeared] = []
        if self._process.smears_directions:
            directions = np.repeat(directions[..., :1], size, axis=2)
            smeared = self._smear(part, extra[3:], directions)

        constants = theory.densities, float(theory.sqrts), theory.couplings
        for poles, reach in self._groups:
            points = mapping.Points(u, directions, given)
            space = mapping.Space(self._peaks[part], self._w_pole, reach)
            if smeared:
                points = self._with_angular_response(points, space, smeared)
            yield points, space, Model(*constants, poles, self._responses, _TABLES[part])

    def _with_angular_response(
        self, points: mapping.Points, space: mapping.Space, smeared: list[Smeared]
    ) -> mapping.Points:
        """Its width depends on the jets' true pT, which takes a mapping of its own to find."""
        given, partons = points.given.copy(), mapping.Partons.empty(points.u.shape[1])
        mapping.map_partons(points, 0, space, partons)
        for index, offsets, width in smeared:
            true = self._process.jets[index].response.angular_width(partons.jet_pt[index])
            ratio = np.square(width / true)
            given[3] *= ratio * np.exp(0.5 * offsets * (1 - ratio))
        return points._replace(given=given)

    def _lepton_and_recoil(self, u: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        """Rows of the lepton's true pT, qx, qy, and `weights` times theirs."""
        given, nodes = np.empty((4, u.shape[1])), (u[0] * _LEPTON_NODES).astype(np.intp)
        model, q = self._process.recoil, self._recoil[:, np.newaxis]
        if model.mean:
            q = q + model.resolution * ndtri(u[1:3]) if model.resolution else q
            weights = weights * model.density(*q)
        given[0], given[1:3] = self._lepton_table[0][nodes], q if model.mean else 0.0
        given[3] = self._lepton_table[1][nodes] * weights
        return given

    def _smear(self, part: int, u: np.ndarray, directions: np.ndarray) -> list[Smeared]:
        """Turn the jets' measured `directions` into true ones."""
        smeared = []
        for index, z in enumerate(ndtri(u).reshape(JETS, 2, -1)):
            jet, table = (
                self._jets[ASSIGNMENTS[part, index]],
                self._jet_tables[_TABLES[part, index]],
            )
            response = self._process.jets[index].response
            if width := _ANGULAR_MARGIN * response.angular_width(table.centre):
                eta, phi = jet[[ETA, PHI], np.newaxis] + width * z
                directions[1 + index] = recoil.direction(eta, phi, axis=0)
                smeared.append(Smeared(index, np.square(z).sum(axis=0), width))
        return smeared
