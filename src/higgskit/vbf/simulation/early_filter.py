"""Abandons most of the events that have little chance to pass the selection.

One such event in n goes on, with the weight n. This is Russian roulette, which changes no
expected value, however wrong the guess of an event's chance may be. Only a boson below
`least_hard_pt` is dropped outright.
"""

import itertools
import math
from typing import Any

import numpy as np
import pythia8mc

from higgskit.errors import InputError
from higgskit.vbf.detector.objects import wrapped
from higgskit.vbf.selection import Cuts
from higgskit.vbf.simulation.settings import least_hard_pt

_SHOWER_SCALE = 15.0  # GeV; most of an event's time goes into what is softer
_INCOMING = 3  # the place of an incoming parton in the record
_RESONANCE_DECAY = 5  # the position at which Pythia calls `doVetoPT` a second time
_SOFTEST_JET = 0.4  # of the cut on the second jet
# A shortfall is the distance from the cuts, in units of what the rest of the shower and the
# detector seldom exceed. Each of these is a largest shortfall, and its n.
_PRESCALES, _HOPELESS = ((0.5, 1), (1.0, 4), (1.5, 16)), 64
_SOFT_BOSON, _SOFT_BOSON_PRESCALE = 0.5, 8  # of the cut on MET, before the shower
_LEPTON_PRESCALE = 3  # a central electron or muon is missed about once in five
_PATIENCE = 50_000


def _lack(value: float, cut: float, unit: float) -> float:
    """The shortfall of a momentum, whose `unit` is a share of the cut."""
    return (cut - value) / (unit * max(cut, 1.0))


class EarlyFilter(pythia8mc.UserHooks):
    """Judges the hard process, and the event part-way through the shower.

    `finished` gains, for each complete event, its place among the hard events and its n. Without
    `enforce` every event goes on. `failed` gains the place of each event that Pythia gives up.
    """

    def __init__(self, pythia: Any, cuts: Cuts, enforce: bool, rng: np.random.Generator) -> None:
        super().__init__()
        self._pythia, self._cuts, self.enforce, self._rng = pythia, cuts, enforce, rng
        self._jets = pythia8mc.SlowJet(-1, 0.5, max(_SOFTEST_JET * cuts.second_pt, 5), 5.0, 2, 2)
        self._prescale = 1.0
        self._leptons: list[Any] = []
        self._beyond_boson = 0.0
        self.finished: list[tuple[int, float]] = []
        self.failed: list[int] = []
        self.tried = self._vetoes = 0

    def canVetoProcessLevel(self) -> bool:
        return True

    def canVetoPT(self) -> bool:
        return True

    def scaleVetoPT(self) -> float:
        return _SHOWER_SCALE

    def doVetoProcessLevel(self, process: Any) -> bool:
        self._prescale = 1.0
        every = (process[n] for n in range(_INCOMING + 2, process.size()))
        final = [p for p in every if p.isFinal() and not p.colType()]
        colourless = sum((particle.p() for particle in final), pythia8mc.Vec4())
        # A W's lepton may pass for a jet, and its neutrino may have more pT than the W itself.
        self._leptons = [pythia8mc.Vec4(p.p()) for p in final if p.isCharged()]
        unseen = colourless - sum(self._leptons, pythia8mc.Vec4())
        pt = max(unseen.pT(), colourless.pT())
        self._beyond_boson = pt - colourless.pT()
        if pt < _SOFT_BOSON * self._cuts.met:
            too_soft = pt < least_hard_pt(self._cuts)
            if self._drops(math.inf if too_soft else _SOFT_BOSON_PRESCALE):
                return True
        found = 2 * self._cuts.lepton_veto
        central = (p.idAbs() in (11, 13) and p.pT() > found and abs(p.eta()) < 2.3 for p in final)
        return any(central) and self._drops(_LEPTON_PRESCALE)

    def doVetoPT(self, position: int, event: Any) -> bool:
        if position == _RESONANCE_DECAY:
            return False
        if (shortfall := self._shortfall(event)) <= 1:
            self._vetoes = 0
        return self._drops(next((n for most, n in _PRESCALES if shortfall <= most), _HOPELESS))

    def onEndEvent(self, status: Any) -> None:
        info = self._pythia.infoPython()
        # Pythia's own count lags behind when it refuses a hard process.
        self.tried = max(info.nTried(), self.tried + (not info.atEndOfFile()))
        if status == pythia8mc.PhysicsBase.Status.COMPLETE:
            self.finished.append((self.tried - 1, self._prescale))
        elif not info.atEndOfFile():
            self.failed.append(self.tried - 1)

    def _drops(self, prescale: float) -> bool:
        self._prescale *= prescale
        dropped = self.enforce and bool(self._rng.random() >= 1 / prescale)
        self._vetoes += dropped
        if self._vetoes > _PATIENCE:  # Pythia would try for ever
            raise InputError(f"none of {_PATIENCE:,} events in a row comes near the cuts")
        return dropped

    def _shortfall(self, event: Any) -> float:
        # The products of the hard process have been copied at each recoil since.
        products = [event[n] for n in event[_INCOMING].daughterList()]
        latest = (event[p.iBotCopyId()].p() for p in products if not p.colType())
        cuts, boson = self._cuts, sum(latest, pythia8mc.Vec4())
        of_met = _lack(boson.pT() + self._beyond_boson, cuts.met, 0.2)
        if of_met > _PRESCALES[-1][0]:
            return of_met
        self._jets.analyze(event)
        jets = [self._jets.p(n) for n in range(min(self._jets.sizeJet(), 4))]
        jets = sorted(jets + self._leptons, key=lambda jet: -jet.pT())
        ways = [self._shortfall_of_pair(a, b) for a, b in itertools.combinations(jets, 2)]
        # A second jet may yet grow anywhere, out of what is too soft to be found.
        ways += [self._shortfall_in_pt(jet.pT(), _SOFTEST_JET * cuts.second_pt) for jet in jets[:1]]
        return max(of_met, min(ways, default=math.inf))

    def _shortfall_in_pt(self, leading: float, second: float) -> float:
        cuts = self._cuts
        return max(_lack(leading, cuts.leading_pt, 0.2), _lack(second, cuts.second_pt, 0.45))

    def _shortfall_of_pair(self, a: Any, b: Any) -> float:
        cuts, (low, high) = self._cuts, sorted((a.eta(), b.eta()))
        return max(
            self._shortfall_in_pt(a.pT(), b.pT()),
            max(low, -high, cuts.delta_eta - (high - low)) / 0.3,
            (abs(wrapped(a.phi() - b.phi())) - cuts.delta_phi) / 0.4,
            _lack((a + b).mCalc(), cuts.mjj, 0.4),
        )
