"""Runs every part of the study, and writes the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from higgskit.errors import InputError
from higgskit.progress import Progress, silent
from higgskit.studies.report import Report, Section
from higgskit.studies.vbf import performance, reach, third_jet
from higgskit.studies.vbf.stages import PILEUP, REFERENCE, Classes, Size, Stages, samples

_COARSE, _BOTH = ("cnn",), ("cnn", "cnn-fine")
QUICK, DEFAULT = Size(300, 10, _COARSE, _COARSE), Size(10_000, 20, _COARSE, ())
PAPER = Size(200_000, 20, _BOTH, _BOTH)  # half of the events train


def _networks(
    stages: Stages, cnns: Sequence[str], classes: Classes, suffix: str = ""
) -> performance.Networks:
    # A smaller sample would differ by its training, not by its physics, so it is only tested.
    large = {k: s for k, s in classes.signals.items() if len(s) >= 0.8 * stages.size.events}
    return {
        kind: {k: stages.trained(kind, k + suffix, s, classes.background) for k, s in large.items()}
        for kind in (*cnns, "cloud", "baseline")
    }


def _sections(stages: Stages, clean: Classes, piled: Classes) -> Iterator[Section]:
    tester = performance.Tester()
    yield third_jet.cross_sections(clean)
    yield third_jet.zeppenfeld(clean.signals)
    yield third_jet.hardness(clean.signals)

    networks = _networks(stages, stages.size.cnns, clean)
    yield performance.output_against_radiation(tester, networks["cnn"], clean.signals)
    yield performance.outputs(tester, networks["cnn"], clean.signals, clean.background)
    yield performance.cross_table(tester, networks, clean)
    yield performance.comparison(tester, networks, clean)

    in_pileup = _networks(stages, stages.size.piled_cnns, piled, " with pile-up")
    yield replace(
        performance.cross_table(tester, in_pileup, piled),
        name="table1_pileup",
        title=f"Table 1 with {PILEUP} collisions of pile-up",
        paper="",
    )
    yield replace(
        performance.comparison(tester, in_pileup, piled),
        name="pileup",
        title=f"The networks on {REFERENCE} with pile-up",
        paper="Pile-up costs the CNN little." if "cnn" in in_pileup else "",
    )

    pair, piled_pair = ((each.higgs, each.background) for each in (clean, piled))
    yield reach.limits(
        {shape: (*pair, shape) for shape in ("mjj", "delta_eta")}
        | {kind: (*pair, each[REFERENCE]) for kind, each in networks.items()}
        | {f"{kind}, pile-up": (*piled_pair, each[REFERENCE]) for kind, each in in_pileup.items()}
    )


def run(
    folder: Path,
    quick: bool = False,
    seed: int = 1,
    threads: int | None = None,
    progress: Progress = silent,
    paper_size: bool = False,
    further: Sequence[Path] = (),
) -> Report:
    if quick and paper_size:
        raise InputError("choose one of --quick and --paper-size")
    size = QUICK if quick else PAPER if paper_size else DEFAULT
    report = Report(
        folder,
        "Invisible Higgs decays in vector-boson fusion",
        "The figures of P. Konar and V. S. Ngairangbam, arXiv:2201.01040, from Pythia 8 at 13 TeV "
        f"and higgskit's CMS-like detector: {size.events:,} selected events per class, of which "
        f"half train the networks ({size.epochs} epochs for a CNN), 10% choose the epoch and 40% "
        "give the results. Errors are those of the test events; training seeds add to them.",
        {"study": "vbf", "seed": seed, **size._asdict()},
    )
    stages = Stages(report.folder / "stages", size, seed, threads, progress)
    report.sections.extend(_sections(stages, *samples(stages, further)))
    report.write()
    return report
