"""What to simulate, and the Pythia 8 settings that follow from it."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from higgskit.vbf.selection import Cuts

# Invisible to the early filter: it must not take a boson that has yet to decay for a jet.
_INVISIBLE = [f"{boson}:isVisible = false" for boson in (23, 24, 25)]
_STABLE_HIGGS = ["25:m0 = 125", "25:mayDecay = off"]
# The leading-order processes of Pythia. All but VBF get their second jet from the shower.
PROCESSES = {
    "vbf": ["HiggsSM:ff2Hff(t:ZZ) = on", "HiggsSM:ff2Hff(t:WW) = on"],
    "ggf": [f"HiggsSM:{name}(l:t) = on" for name in ("gg2Hg", "qg2Hq", "qqbar2Hg")],
    "z": [
        *(f"WeakBosonAndParton:{name} = on" for name in ("qqbar2gmZg", "qg2gmZq")),
        *("WeakZ0:gmZmode = 2", "23:onMode = off", "23:onIfAny = 12 14 16"),
    ],
    "w": [
        *(f"WeakBosonAndParton:{name} = on" for name in ("qqbar2Wg", "qg2Wq")),
        *("24:onMode = off", "24:onIfAny = 11 13 15"),
    ],
}
# As the Pythia manual prescribes, in its pages on POWHEG, jet and aMC@NLO matching.
_MATCHING = {
    "none": [],
    "powheg": [
        f"{p}:pTmaxMatch = 2" for p in ("SpaceShower", "TimeShower", "MultipartonInteractions")
    ],
    "mlm": [
        "Beams:setProductionScalesFromLHEF = on",  # MadGraph exempts VBF's quarks through them
        "JetMatching:merge = on",
        "JetMatching:setMad = off",
        "JetMatching:jetAlgorithm = 2",
        "JetMatching:slowJetPower = 1",
        "JetMatching:coneRadius = 1",
        "JetMatching:etaJetMax = 1000",
    ],
    "mcatnlo": [
        *(
            f"{p}Shower:{s}"
            for p in ("Space", "Time")
            for s in ("pTmaxMatch = 1", "MEcorrections = off")
        ),
        *("TimeShower:globalRecoil = on", "TimeShower:globalRecoilMode = 2"),
        *("TimeShower:nMaxGlobalRecoil = 1", "TimeShower:nMaxGlobalBranch = 1"),
        *("TimeShower:limitPTmaxGlobal = on", "TimeShower:weightGluonToQuark = 1"),
    ],
}
LARGEST_PILEUP = 200


def least_hard_pt(cuts: Cuts) -> float:
    """Of the boson before the shower, which doubles it only in a rare selected event."""
    return 0.4 * cuts.met


@dataclass(frozen=True)
class Settings:
    """The arguments of `simulate` that decide which events come out."""

    process: Annotated[str, Field(min_length=1, max_length=100)]
    recoil: Literal["global", "dipole"] = "global"
    matching: Literal["none", "mlm", "powheg", "mcatnlo"] = "none"
    sqrts: Annotated[float, Field(ge=1000, le=100_000)] = 13_000.0
    pileup: Annotated[float, Field(ge=0, le=LARGEST_PILEUP)] = 0.0
    detector: Literal["builtin", "delphes"] = "builtin"
    cuts: Cuts = field(default_factory=Cuts)
    early_filter: bool = True
    seed: Annotated[int, Field(ge=0)] = 1
    pythia: tuple[str, ...] = ()

    def commands(self, showers_file: bool) -> list[str]:
        if not showers_file:
            source = [f"Beams:eCM = {self.sqrts}", *PROCESSES[self.process]]
            if self.process != "vbf":
                source += [f"PhaseSpace:pTHatMin = {max(least_hard_pt(self.cuts), 20.0)}"]
        else:
            source = ["Beams:frameType = 4", *_MATCHING[self.matching]]
        recoil = f"SpaceShower:dipoleRecoil = {self.recoil == 'dipole'}"
        return [*_STABLE_HIGGS, *_INVISIBLE, *source, recoil, *self.pythia]
