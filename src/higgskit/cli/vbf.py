"""`higgskit vbf`: the search for invisible Higgs decays."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option, Typer

from higgskit import vbf
from higgskit.cli import inputs, physics
from higgskit.cli.cluster import on_cluster
from higgskit.cli.model_reports import table
from higgskit.cli.progress import progress_bar
from higgskit.cli.study import Seed
from higgskit.errors import InputError
from higgskit.files import whole_file
from higgskit.vbf.extra import require_extra

if TYPE_CHECKING:
    from higgskit.vbf.sample import Sample

app = Typer(
    help="Invisible Higgs decays in vector-boson fusion. Needs the extra `vbf`.",
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _vbf(context: Context) -> None:
    require_extra()
    if context.invoked_subcommand is None:
        print(context.get_help())


Output = Annotated[Path, Option("--output", "-o", metavar="FILE")]
Signal = Annotated[
    list[Path], Option("--signal", "-s", metavar="SAMPLE", help="Repeat it for a mixture.")
]
Background = Annotated[
    list[Path], Option("--background", "-b", metavar="SAMPLE", help="Repeat it for a mixture.")
]
PaperShares = Annotated[
    bool, Option("--paper-shares", help="Mix z, w, ew-z and ew-w as the paper does.")
]


def _mixed(signal: list[Path], background: list[Path], paper: bool) -> tuple["Sample", "Sample"]:
    signals, backgrounds = ([vbf.Sample.load(p) for p in paths] for paths in (signal, background))
    return vbf.mix(signals), vbf.mix(backgrounds, vbf.PAPER_SHARES if paper else None)


def _print(numbers: dict[str, Any], lines: list[str], as_json: bool) -> None:
    print(json.dumps(numbers) if as_json else "\n".join(lines))


@app.command()
@on_cluster
def simulate(
    process: Annotated[
        str, Argument(metavar="PROCESS", help="vbf, ggf, z or w; with --from, any name.")
    ],
    output: Output,
    n: Annotated[int | None, Option("-n", help="The number of selected events.")] = None,
    file: Annotated[
        Path | None, Option("--from", metavar="FILE", help="LHE, HepMC or Delphes events.")
    ] = None,
    recoil: Annotated[
        str | None, Option(metavar="global|dipole", help="By default dipole for vbf, else global.")
    ] = None,
    matching: Annotated[
        str | None,
        Option(metavar="none|mlm|powheg|mcatnlo", help="By default as the LHE header says."),
    ] = None,
    sqrts: Annotated[float | None, Option(metavar="GEV", help="13000 by default.")] = None,
    pileup: Annotated[float, Option(help="The mean number of further collisions.")] = 0.0,
    detector: Annotated[str, Option(metavar="builtin|delphes")] = "builtin",
    cuts: Annotated[Path | None, Option(metavar="TOML", help="Changes to the selection.")] = None,
    cross_section: Annotated[
        float | None, Option(metavar="FB", help="Of the whole file, in place of its own.")
    ] = None,
    pythia: Annotated[
        list[str] | None, Option(metavar="SETTING", help="Such as 'PartonLevel:MPI = off'.")
    ] = None,
    seed: Seed = 1,
    threads: physics.Threads = None,
    as_json: inputs.AsJson = False,
) -> None:
    """Shower, detect and select events. After an interruption, run it again to go on."""
    from higgskit.compute.parts import discard_parts

    resume = output.with_name(f"{output.name}.shards")
    with whole_file(output, filter(None, (file, cuts))) as temporary, progress_bar() as progress:
        try:
            sample = vbf.simulate(
                process,
                n,
                file=file,
                recoil=recoil,
                matching=matching,
                sqrts=sqrts,
                pileup=pileup,
                detector=detector,
                cuts=cuts,
                cross_section=cross_section,
                pythia=pythia or (),
                seed=seed,
                threads=threads,
                resume=resume,
                progress=progress,
            )
        finally:
            if not any(resume.glob("*.shards")):  # there is nothing to resume
                discard_parts(resume)
        sample.save(temporary)
    discard_parts(resume)
    value, error = (None if math.isnan(each) else each for each in sample.cross_section)
    unit = "weight" if value is None else "fb"
    flow = {cut: (int(n), w / (sample.luminosity or 1)) for cut, (n, w) in sample.cut_flow.items()}
    lines = table(["cut", "events", unit], ([c, str(n), f"{w:.4g}"] for c, (n, w) in flow.items()))
    size = "an unknown cross section" if value is None else f"{value:.4g} ± {error:.2g} fb"
    numbers = {"events": len(sample), "cross_section": value, "cross_section_error": error}
    lines.append(f"Wrote {len(sample):,} events, of {size}, to {output}")
    _print(numbers | {"cut_flow": flow}, lines, as_json)


@app.command()
def train(
    signal: Signal,
    background: Background,
    output: Output,
    network: Annotated[str, Option(metavar="cloud|cnn|cnn-fine|baseline")] = "cloud",
    epochs: Annotated[int | None, Option(help="20 by default.")] = None,
    paper_shares: PaperShares = False,
    seed: Seed = 1,
    threads: physics.Threads = None,
    as_json: inputs.AsJson = False,
) -> None:
    """Train a network. After an interruption, run it again to go on."""
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    with whole_file(output, signal + background) as temporary, progress_bar() as progress:
        classifier = vbf.train(
            *_mixed(signal, background, paper_shares),
            network,
            epochs=epochs,
            seed=seed,
            threads=threads,
            checkpoint=checkpoint,
            progress=progress,
        )
        classifier.save(temporary)
    checkpoint.unlink()
    history = classifier.history
    rows = ([str(n), *(f"{v:.4f}" for v in epoch.values())] for n, epoch in enumerate(history, 1))
    lines = [*table(["epoch", *history[0]], rows), f"Wrote {output}"]
    _print({"network": network, "history": history}, lines, as_json)


@app.command()
def evaluate(
    networks: Annotated[list[Path], Argument(metavar="NETWORK...")],
    signal: Signal,
    background: Background,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the ROC curves.")] = None,
    paper_shares: PaperShares = False,
    as_json: inputs.AsJson = False,
) -> None:
    """The AUC of each network, on events that no training uses."""
    samples = _mixed(signal, background, paper_shares)
    curves = {str(path): vbf.evaluate(vbf.Classifier.load(path), *samples) for path in networks}
    if plot:
        from higgskit import plots

        plots.save(plots.roc_curves(curves), plot, [*networks, *signal, *background])
    numbers = {name: {"auc": c.auc, "auc_error": c.auc_error} for name, c in curves.items()}
    rows = ([name, f"{c.auc:.4f} ± {c.auc_error:.4f}"] for name, c in curves.items())
    _print(numbers, table(["network", "AUC"], rows), as_json)


@app.command()
def limit(
    shape: Annotated[str, Argument(metavar="SHAPE", help="mjj, delta_eta, or a network's file.")],
    signal: Signal,
    background: Background,
    lumi: Annotated[float, Option(help="The luminosity in 1/fb.")] = 300.0,
    cross_section_error: Annotated[float, Option(help="Relative, for each class.")] = 0.05,
    simulation_error: Annotated[float, Option(help="Relative, for each class.")] = 0.05,
    lumi_error: Annotated[float, Option(help="Relative.")] = 0.025,
    as_many_as_data: Annotated[
        bool, Option("--as-many-as-data", help="Take each bin's error as √N of its yield.")
    ] = False,
    cl: Annotated[float, Option(help="The confidence level.")] = 0.95,
    workspace: Annotated[Path | None, Option(metavar="FILE", help="Write it for pyhf.")] = None,
    paper_shares: PaperShares = False,
    as_json: inputs.AsJson = False,
) -> None:
    """The expected upper limit on the invisible branching ratio."""
    from higgskit.vbf.limits import SHAPES

    if shape not in SHAPES and not Path(shape).exists():
        raise InputError(f"{shape}: neither {' nor '.join(SHAPES)} nor the file of a network")
    errors = vbf.Uncertainties(cross_section_error, simulation_error, lumi_error, as_many_as_data)
    quantity = shape if shape in SHAPES else vbf.Classifier.load(shape)
    found = vbf.limit(*_mixed(signal, background, paper_shares), quantity, lumi, errors, cl)
    if workspace:
        with whole_file(workspace, [shape, *signal, *background]) as temporary:
            temporary.write_text(json.dumps(found.workspace, indent=1) + "\n")
    rows = zip(("−2σ", "−1σ", "median", "+1σ", "+2σ"), found.expected, strict=True)
    lines = table(
        ["expected", f"B(H → invisible), {100 * cl:g}% CL"], ([n, f"{v:.2%}"] for n, v in rows)
    )
    numbers = {name: getattr(found, name) for name in ("median", "expected", "quantiles", "valid")}
    lines.append(
        f"From {len(found.edges) + 1} bins"
        if len(found.edges)
        else "From one bin: the background has too few simulated events to show a shape"
    )
    if not found.valid:
        lines.append("A fit failed: not to be trusted")
    _print(numbers | {"edges": found.edges.tolist()}, lines, as_json)
