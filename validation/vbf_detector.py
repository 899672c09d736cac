"""The built-in detector beside Delphes, on the same particle-level events.

    python validation/vbf_detector.py [PROCESS [SELECTED]]

`DelphesHepMC3` must be on the PATH. The events are those that the early filter lets through,
without its weights, so only the ratios carry over to a whole sample.
"""

import sys

import awkward as ak
import numpy as np

from higgskit.vbf.detector import builtin, delphes
from higgskit.vbf.detector.jets import clustered
from higgskit.vbf.detector.objects import Objects
from higgskit.vbf.detector.truth import truth_of
from higgskit.vbf.observables import ranked_jet
from higgskit.vbf.selection import decisions
from higgskit.vbf.simulation.settings import Settings
from higgskit.vbf.simulation.shower import Shower

BATCH = 1000


def measures(events, truth, cuts):
    """Per event; NaN where a quantity does not apply."""
    passes = decisions(events, cuts)
    selected = np.all(list(passes.values()), axis=0)
    visible = Objects.of(truth.particles.event, truth.particles.momentum)
    x, y = (np.bincount(visible.event, visible.pt * f(visible.phi)) for f in (np.cos, np.sin))
    true_jets = clustered(visible.take(np.abs(visible.eta) < 5), truth.size)[0]
    true_jets = true_jets.take(np.lexsort((-true_jets.pt, true_jets.event))).by_event(truth.size)
    true_jets["mass"] = 0
    found = {"selection efficiency": selected}
    responses = {"MET": ak.to_numpy(events.met) / np.hypot(x, y)}
    for rank, name in enumerate(("leading jet", "second jet")):
        ours, true = ranked_jet(events.jets, rank), ranked_jet(true_jets, rank)
        responses[name] = np.where(np.abs(ours.eta - true.eta) < 0.3, ours.pt / true.pt, np.nan)
    for name, response in responses.items():
        found[f"{name} response"] = response
        found[f"{name}, mean |response − 1|"] = np.abs(response - 1)
    of_selected = {
        "towers": ak.num(events.towers),
        "E_T of the towers": ak.sum(events.towers.pt, axis=1),
        "third-jet share": ak.num(events.jets) > 2,
    }
    found |= {name: np.where(selected, ak.to_numpy(v), np.nan) for name, v in of_selected.items()}
    found["third-jet share, before the cuts"] = ak.to_numpy(ak.num(events.jets) > 2)
    return found | {f"passes {cut}": passes[cut] for cut in passes if "veto" in cut}


def main(process="vbf", wanted=2000):
    settings, rng = Settings(process, recoil="dipole"), np.random.default_rng(1)
    shower, size, ours, theirs = Shower(settings, rng), 0, [], []
    while sum(each["selection efficiency"].sum() for each in theirs) < int(wanted):
        truth = truth_of(shower.batch(BATCH).record, "")
        ours.append(measures(builtin.reconstruct(truth, rng), truth, settings.cuts))
        theirs.append(measures(delphes.reconstruct(truth, rng), truth, settings.cuts))
        size += truth.size
    print(f"{size} events of {process}\n{'':36}{'higgskit':>10}{'Delphes':>10}  ratio")
    for name in ours[0]:
        both = [
            np.concatenate([each[name] for each in side]).astype(float) for side in (ours, theirs)
        ]
        means = [np.nanmean(values) for values in both]
        # Both see the same events, so the error is that of their difference, event by event.
        pulls = [
            np.nan_to_num(v / m - 1) / np.isfinite(v).sum()
            for v, m in zip(both, means, strict=True)
        ]
        ratio = f"{means[0] / means[1]:.3f} ± {np.linalg.norm(pulls[0] - pulls[1]):.3f}"
        print(f"{name:36}{means[0]:10.4g}{means[1]:10.4g}  {ratio}")


if __name__ == "__main__":
    main(*sys.argv[1:])
