"""The samples, and what tells their showers apart: Figs. 2 and 3."""

from collections.abc import Mapping

import numpy as np

from higgskit import vbf
from higgskit.plots.style import literal, new_axes, new_panels
from higgskit.studies.report import Estimate, Section
from higgskit.studies.vbf.stages import Classes
from higgskit.vbf.sample import Sample

_PAPER_SHARES = "Global-LO 55%, Dipole-LO 37%, Global-NLO 35% and Dipole-NLO 30%"


def mean(values: np.ndarray, weights: np.ndarray) -> Estimate:
    value = np.average(values, weights=weights)
    return Estimate(value, np.linalg.norm(weights * (values - value)) / weights.sum())


def cross_sections(samples: Classes) -> Section:
    every = samples.signals | {s.process: s for s in (samples.gluon_fusion, *samples.backgrounds)}
    sizes = {label: Estimate(*sample.cross_section) for label, sample in every.items()}
    cuts = list(samples.background.cut_flow)
    rows = [[cut, *(f"{s.cut_flow[cut][0]:,.0f}" for s in every.values())] for cut in cuts]
    return Section(
        "samples",
        "The samples and their cut flow",
        None,
        "100,000 training and 25,000 validation events per class, from MadGraph, POWHEG, Pythia "
        "and Delphes. The backgrounds are MLM-matched, and 3.9% of them electroweak.",
        f"{len(samples.background):,} background events ({samples.background.process}), mixed in "
        "the paper's proportions. The cut flow counts what the early filter has let through.",
        {
            label: {"cross_section": sizes[label], "cut_flow": s.cut_flow}
            for label, s in every.items()
        },
        [["", *every], *rows, ["σ [fb]", *(f"{size:.1f}" for size in sizes.values())]],
    )


def zeppenfeld(signals: Mapping[str, Sample]) -> Section:
    figure, axes = new_axes("z*(j3)", "Share of all events")
    shares, edges = {}, np.linspace(-1.5, 1.5, 31)
    for label, sample in signals.items():
        z3, weights = vbf.variables(sample)["z3"], sample.weights / sample.weights.sum()
        shares[label] = mean(100 * np.isfinite(z3), weights)
        counts = np.histogram(z3, edges, weights=weights)[0]
        axes.stairs(counts, edges, label=literal(label), linewidth=1.5)
    axes.margins(y=0.3)
    axes.legend(frameon=False, ncols=2)
    return Section(
        "fig2",
        "Fig. 2: the third jet",
        figure,
        f"The share of events with a third jet above 20 GeV is {_PAPER_SHARES}.",
        ", ".join(f"{label} {share:.1f}%" for label, share in shares.items()) + ".",
        {"third_jet_percent": shares},
    )


def hardness(signals: Mapping[str, Sample]) -> Section:
    figure, panels = new_panels(1, len(signals))
    central = {}
    for axes, (label, sample) in zip(panels, signals.items(), strict=True):
        known, weights = vbf.variables(sample), sample.weights / sample.weights.sum()
        z3, pt3 = np.abs(known["z3"]), known["pt3"]
        bins = np.linspace(0, 1.5, 16), np.linspace(20, 120, 11)
        figure.colorbar(axes.hist2d(z3, pt3, bins, weights=weights, cmap="Blues")[3])
        axes.set(title=literal(label), xlabel="|z*(j3)|", ylabel="pT(j3) [GeV]")
        central[label] = mean(100 * ((z3 < 0.5) & (pt3 > 40)), weights)
    return Section(
        "fig3",
        "Fig. 3: how hard and how central it is",
        figure,
        "The global recoil gives harder third jets between the tagging jets, above all at LO.",
        "A third jet above 40 GeV lies between them in "
        + ", ".join(f"{share:.1f}% of {label}" for label, share in central.items())
        + ".",
        {"hard_central_percent": central},
    )
