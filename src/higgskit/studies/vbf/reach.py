"""The limits on the invisible branching ratio: Fig. 1."""

from collections.abc import Mapping

import numpy as np

from higgskit import vbf
from higgskit.plots.style import INNER_BAND, OUTER_BAND, new_panels
from higgskit.studies.report import Section
from higgskit.vbf.classifier import Classifier
from higgskit.vbf.sample import Sample

_ERRORS = {"simulated events": False, "as many as data": True}


def limits(cases: Mapping[str, tuple[Sample, Sample, str | Classifier]]) -> Section:
    figure, panels = new_panels(1, len(_ERRORS), size=(5.4, 3.7))
    percent: dict[str, dict[str, np.ndarray]] = {}
    bins: dict[str, int] = {}  # the same for all errors
    for axes, (title, many) in zip(panels, _ERRORS.items(), strict=True):
        errors = vbf.Uncertainties(as_many_as_data=many)
        found = {name: vbf.limit(*case, uncertainties=errors) for name, case in cases.items()}
        bins |= {name: len(each.edges) + 1 for name, each in found.items()}
        percent[title] = {
            name: 100 * np.where(each.valid, each.expected, np.nan) for name, each in found.items()
        }
        bands = np.array(list(percent[title].values())).T
        axes.barh(list(cases), bands[4] - bands[0], left=bands[0], color=OUTER_BAND)
        axes.barh(list(cases), bands[3] - bands[1], left=bands[1], color=INNER_BAND)
        axes.plot(bands[2], list(cases), "k|", markersize=18)
        axes.set(
            title=f"Bin errors: {title}", xlabel="Limit on B(H → invisible) [%]", xlim=(0, None)
        )
        axes.invert_yaxis()

    def cell(bands: np.ndarray) -> str:
        return f"{bands[2]:.2f} ({bands[1]:.2f} to {bands[3]:.2f})"

    ours, large = (each["cnn"][2] for each in percent.values())
    rows = ([k, *(cell(each[k]) for each in percent.values()), str(bins[k])] for k in cases)
    return Section(
        "fig1",
        "Fig. 1: expected limits at 300/fb",
        figure,
        "The CNN sets stricter limits than mjj or Δηjj, and pile-up weakens them within 1σ. With "
        "Dipole-NLO and gluon fusion the median is 2.22%.",
        f"With Dipole-LO and gluon fusion the CNN gives {large:.2f}% if the simulation were as "
        f"large as the data, and {ours:.2f}% with the errors of the events simulated here.",
        {"expected_percent": percent, "bins": bins},
        [["median (±1σ) in %; bin errors of", *_ERRORS, "bins"], *rows],
    )
