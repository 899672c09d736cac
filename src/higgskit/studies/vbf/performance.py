"""What the networks achieve: Figs. 4–6 and Table 1."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from matplotlib.axes import Axes

from higgskit import vbf
from higgskit.discriminants.roc import Roc, roc
from higgskit.plots.scores import draw_distributions
from higgskit.plots.style import literal, new_axes, new_panels
from higgskit.studies.report import Estimate, Section
from higgskit.studies.vbf.stages import REFERENCE, Classes
from higgskit.studies.vbf.third_jet import mean
from higgskit.vbf.classifier import Classifier
from higgskit.vbf.sample import Sample

# By kind, then by the signal that they were trained on.
Networks = Mapping[str, Mapping[str, Classifier]]

_AGAINST = {
    "pt3": ("pT(j3) [GeV]", 20, 120),
    "eta3": ("|η(j3)|", 0, 5),
    "ht_central": ("central H_T [GeV]", 0, 500),
}


class Tester:
    """Scores the test part of each sample once per network."""

    def __init__(self) -> None:
        self.part = cache(lambda sample: sample.part("test"))
        self.scores = cache(lambda network, sample: network.score(self.part(sample)))

    def roc(self, network: Classifier, signal: Sample, background: Sample) -> Roc:
        scores = self.scores(network, signal), self.scores(network, background)
        return roc(*scores, self.part(signal).weights, self.part(background).weights)


def _auc(curve: Roc) -> Estimate:
    return Estimate(curve.auc, curve.auc_error)


def output_against_radiation(
    tester: Tester, cnns: Mapping[str, Classifier], signals: Mapping[str, Sample]
) -> Section:
    figure, panels = new_panels(len(cnns), len(_AGAINST), size=(3.8, 3.0))
    places, means = iter(panels), {}
    for label, cnn in cnns.items():
        test, y0 = tester.part(signals[label]), tester.scores(cnn, signals[label])
        known, weights = vbf.variables(test), test.weights / test.weights.sum()
        for name, (title, low, high) in _AGAINST.items():
            axes, bins = next(places), (np.linspace(low, high, 11), np.linspace(0, 1, 11))
            image = axes.hist2d(np.abs(known[name]), y0, bins, weights=weights, cmap="Blues")[3]
            figure.colorbar(image)
            axes.set(xlabel=title, ylabel=f"y0, {literal(label)}")
        groups = {
            "central_third_jet": np.abs(known["z3"]) < 0.5,
            "no_third_jet": known["jets"] == 2,
        }
        means[label] = {
            k: mean(y0[rows], weights[rows]) for k, rows in groups.items() if rows.any()
        }
    found = (
        f"{label}: " + ", ".join(f"{y0:.2f} with {k.replace('_', ' ')}" for k, y0 in each.items())
        for label, each in means.items()
    )
    return Section(
        "fig4",
        "Fig. 4: what the CNN looks at",
        figure,
        "Events look most like signal where the third jet is soft and forward.",
        f"The mean output. {'; '.join(found)}.",
        {"mean_output": means},
    )


def outputs(
    tester: Tester,
    cnns: Mapping[str, Classifier],
    signals: Mapping[str, Sample],
    background: Sample,
) -> Section:
    figure, panels = new_panels(1, len(cnns) + 1)
    curves = {label: tester.roc(cnn, signals[label], background) for label, cnn in cnns.items()}
    for axes, (label, cnn) in zip(panels, cnns.items(), strict=False):
        classes = {label: signals[label], "background": background}
        scores = {name: tester.scores(cnn, sample) for name, sample in classes.items()}
        weights = {name: tester.part(sample).weights for name, sample in classes.items()}
        draw_distributions(axes, scores, np.linspace(0, 1, 21), weights)
        axes.set_xlabel("y0")
    _draw_rejection(panels[-1], curves)
    return Section(
        "fig5_6",
        "Figs. 5 and 6: the CNN's output and its ROC curve",
        figure,
        "The AUC is 0.9355 for Dipole-NLO and 0.9243 for Dipole-LO. Global-LO is the lowest.",
        ", ".join(f"{label} {_auc(curve):.4f}" for label, curve in curves.items()) + ".",
        {"auc": {label: _auc(curve) for label, curve in curves.items()}},
    )


def _draw_rejection(axes: Axes, curves: Mapping[str, Roc]) -> None:
    for label, curve in curves.items():
        shown = (curve.background > 0) & (curve.signal > 0.1)
        axes.semilogy(curve.signal[shown], 1 / curve.background[shown], label=literal(label))
    axes.set(xlim=(0.1, 1), xlabel="Signal efficiency", ylabel="1 / background efficiency")
    axes.legend(frameon=False, fontsize="small")


def cross_table(tester: Tester, networks: Networks, classes: Classes) -> Section:
    signals, background = classes.signals, classes.background
    aucs = {
        f"{kind}, trained on {label}": {
            tested: _auc(tester.roc(network, signal, background))
            for tested, signal in signals.items()
        }
        for kind, trained in networks.items()
        for label, network in trained.items()
    }
    moves = (
        f"{np.ptp([aucs[f'{kind}, trained on {k}'][REFERENCE].value for k in each]):.3f} ({kind})"
        for kind, each in networks.items()
    )
    return Section(
        "table1",
        "Table 1: trained on one signal, tested on another",
        None,
        "The signals keep their order whichever one the CNN is trained on, and the AUC of "
        "Dipole-NLO moves by 1.6%. MLM-matched signals give 0.8651 (global) and 0.9261 (dipole).",
        f"Between the trainings, the AUC for {REFERENCE} moves by {', '.join(moves)}.",
        {"auc": aucs},
        [
            ["AUC, tested on", *signals],
            *([n, *(f"{a:.4f}" for a in row.values())] for n, row in aucs.items()),
        ],
    )


def comparison(tester: Tester, trained: Networks, classes: Classes) -> Section:
    """Every kind of network on the same events."""
    networks = {kind: each[REFERENCE] for kind, each in trained.items()}
    pair = classes.signals[REFERENCE], classes.background
    curves = {kind: tester.roc(network, *pair) for kind, network in networks.items()}
    figure, axes = new_axes("", "")
    _draw_rejection(axes, curves)
    rival = "cnn" if "cnn" in curves else "baseline"
    gain = Estimate(*curves["cloud"].gain_over(curves[rival]))
    seconds = {kind: network.seconds for kind, network in networks.items()}
    rows = ([kind, f"{_auc(curves[kind]):.4f}", f"{seconds[kind]:.1f}"] for kind in networks)
    return Section(
        "networks",
        f"The networks on {REFERENCE}",
        figure,
        "",
        f"The point cloud's AUC differs from that of {rival} by {gain:+.4f}, "
        f"for {seconds['cloud'] / seconds[rival]:.3g} times its training time.",
        {"auc": {kind: _auc(c) for kind, c in curves.items()}, "gain": gain, "seconds": seconds},
        [["network", "AUC", "training [s]"], *rows],
    )
