"""`simulate`: from a process or a file to a sample of selected events."""

import hashlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from higgskit.compute.chunks import chunk_slices
from higgskit.compute.spread import CLUSTER
from higgskit.configuration import read_toml, validated
from higgskit.errors import InputError, positive
from higgskit.io import text
from higgskit.io.hepmc import LISTING
from higgskit.io.hepmc_record import read_records
from higgskit.progress import Progress, silent
from higgskit.vbf.detector import delphes
from higgskit.vbf.detector.truth import truth_of
from higgskit.vbf.sample import Sample
from higgskit.vbf.selection import Cuts
from higgskit.vbf.simulation import lhe_parts
from higgskit.vbf.simulation.collector import Collector
from higgskit.vbf.simulation.settings import PROCESSES, Settings
from higgskit.vbf.simulation.shards import Shards
from higgskit.vbf.simulation.worker import random_numbers

SHARD_SIZE = 1000
_SLOWER = {"w": 4}  # than the other processes, so that its shards are smaller by as much
MOST_EVENTS = 1_000_000
_FB_PER_PB = 1000
_Q_CUT_OVER_XQCUT = 1.5  # MadGraph's default


def simulate(
    process: str,
    n: int | None = None,
    *,
    file: str | Path | None = None,
    recoil: str | None = None,
    matching: str | None = None,
    sqrts: float | None = None,
    pileup: float = 0.0,
    detector: str = "builtin",
    cuts: Cuts | Mapping[str, float] | str | Path | None = None,
    cross_section: float | None = None,
    pythia: Sequence[str] = (),
    early_filter: bool = True,
    seed: int = 1,
    threads: int | None = None,
    resume: str | Path | None = None,
    progress: Progress = silent,
) -> Sample:
    """`n` selected events of `vbf`, `ggf`, `z` or `w`, or all that pass of an LHE, HepMC or Delphes
    `file`, which `process` then only names.

    `cross_section`, in fb, is that of the whole file. `pythia` holds further settings for it. In
    the folder `resume`, finished shards outlast an interruption.
    """
    if isinstance(cuts, str | Path):
        cuts = validated(Cuts, read_toml(cuts), str(cuts))
    values = {
        "process": process,
        # The dipole scheme is the right one for VBF; the paper's backgrounds have the global one.
        "recoil": recoil or ("dipole" if process == "vbf" else "global"),
        "matching": matching,
        "sqrts": sqrts,
        "pileup": pileup,
        "detector": detector,
        "cuts": asdict(cuts) if isinstance(cuts, Cuts) else cuts,
        # A file may hold any process, and the filter is right for a single boson only.
        "early_filter": early_filter and file is None,
        "seed": seed,
        "pythia": pythia,
    }
    settings = validated(Settings, {k: v for k, v in values.items() if v is not None}, "")
    if detector == "delphes":
        _refuse("Delphes; use the built-in detector or a Delphes file", pileup=pileup or None)
        delphes.installation()
    if cross_section is not None:
        cross_section = positive("cross_section", cross_section)

    with tempfile.TemporaryDirectory() as scratch:
        cluster = CLUSTER.get()
        run = _Run(Path(resume or (cluster and cluster.folder) or scratch), threads, progress)
        if file is None:
            _refuse("Pythia's own processes", matching=matching, cross_section=cross_section)
            return _from_pythia(settings, n, run)
        _refuse("a file, of which all events are used", n=n)
        source = _Source.of(Path(file), cross_section)
        if source.format == "LHE":
            _refuse("an LHE file, which states it", sqrts=sqrts)
            return _from_lhe(settings, source, run, recoil, matching)
        _refuse("showered events", recoil=recoil, matching=matching, pythia=pythia or None)
        unknown = {"recoil": None, "sqrts": sqrts}
        if source.format == "Delphes":
            _refuse("a Delphes file", pileup=pileup or None)
            unknown["pileup"] = None
        return _stamped(_from_showered(settings, source, run), settings, source.digest, **unknown)


class _Run(NamedTuple):
    folder: Path
    threads: int | None
    progress: Progress


class _Source(NamedTuple):
    path: Path
    format: str
    digest: str
    cross_section: float | None  # the user's, in fb

    @classmethod
    def of(cls, path: Path, cross_section: float | None) -> "_Source":
        with path.open("rb") as stream:
            is_root, digest = stream.peek(4)[:4] == b"root", hashlib.file_digest(stream, "sha256")
        head = "" if is_root else text.head(path)
        signs = {
            "Delphes": is_root,
            "LHE": "<LesHouchesEvents" in head,
            "HepMC": LISTING.search(head),
        }
        for name in (name for name, sign in signs.items() if sign):
            return cls(path, name, digest.hexdigest(), cross_section)
        raise InputError(f"{path}: not an LHE, HepMC or Delphes file")

    def luminosity(self, total_weight: float, stated: float | None) -> float | None:
        """`stated` is the file's own cross section, in pb."""
        if not total_weight > 0:
            raise InputError(
                f"{self.path}: there are no events, or their weights add up to 0 or less"
            )
        known = self.cross_section or _FB_PER_PB * (stated or 0)
        return total_weight / known if known > 0 else None


def _refuse(source: str, **arguments: object) -> None:
    for name in (name for name, value in arguments.items() if value is not None):
        raise InputError(f"{name} cannot be set for {source}")


def _stamped(sample: Sample, settings: Settings, source: str, **more: Any) -> Sample:
    return replace(sample, origins=[asdict(settings) | {"source": source} | more])


def _from_pythia(settings: Settings, n: int | None, run: _Run) -> Sample:
    if settings.process not in PROCESSES:
        raise InputError(
            f"Pythia makes {', '.join(PROCESSES)}; for {settings.process!r}, give a file of events"
        )
    if not (isinstance(n, int | np.integer) and 0 < n <= MOST_EVENTS):
        raise InputError(f"n must be a number of events from 1 to {MOST_EVENTS:,}, not {n}")
    source = f"{settings.process}, {settings.recoil} recoil, seed {settings.seed}"
    size = SHARD_SIZE // _SLOWER.get(settings.process, 1)
    jobs = [{"size": rows.stop - rows.start} for rows in chunk_slices(int(n), size)]
    with Shards(run.folder, settings, source) as shards:
        return _stamped(shards.collect(jobs, run.threads, run.progress), settings, source)


def _from_lhe(
    settings: Settings, source: _Source, run: _Run, recoil: str | None, matching: str | None
) -> Sample:
    """`recoil` and `matching` are the user's choices, if any."""
    path, header = source.path, lhe_parts.read_header(source.path)
    changes: dict[str, Any] = {"sqrts": header.sqrts, "matching": matching or header.matching}
    summaries = [(part.weights, part.most_jets) for part in lhe_parts.parts(path, header)]
    weights = np.concatenate([np.zeros(0), *(each for each, _ in summaries)])
    source.luminosity(weights.sum(), None)
    if changes["matching"] == "mcatnlo":
        if recoil == "dipole":
            raise InputError(f"{path}: MC@NLO events are made for the global recoil, and no other")
        changes["recoil"] = "global"
    if changes["matching"] == "mlm":
        if not (header.xqcut > 0 or "qcut" in str(settings.pythia).lower()):
            raise InputError(f"{path}: the header has no xqcut; set JetMatching:qCut for Pythia")
        changes["pythia"] = (
            f"JetMatching:qCut = {_Q_CUT_OVER_XQCUT * header.xqcut}",
            f"JetMatching:nQmatch = {header.jet_flavours}",
            f"JetMatching:nJetMax = {max(jets for _, jets in summaries)}",
            *settings.pythia,
        )
    settings, jobs, first = replace(settings, **changes), [], 0
    with Shards(run.folder, settings, source.digest) as shards:
        for shard, part in enumerate(lhe_parts.parts(path, header)):
            (lhe := shards.folder / f"{shard}.lhe").write_bytes(part.text)
            scaled = part.weights / np.abs(weights).mean()
            jobs.append(
                {"lhe": str(lhe), "first": first, "weights": scaled.tolist(), "ids": part.ids}
            )
            first += len(scaled)
        sample = shards.collect(jobs, run.threads, run.progress)
    stated = header.cross_section or (weights.mean() if header.weights_in_pb else None)
    luminosity = source.luminosity(sample.luminosity or 0, stated)
    return _stamped(replace(sample, luminosity=luminosity), settings, source.digest)


def _from_showered(settings: Settings, source: _Source, run: _Run) -> Sample:
    with Shards(run.folder, settings, source.digest) as shards:
        collector = Collector(settings, random_numbers(settings, 0), shards.pileup_pool())
    read: Any = delphes.read_delphes if source.format == "Delphes" else read_records
    total, stated = 0.0, None
    for content, weights, estimate, done in read(source.path):
        numbers = collector.taken + np.arange(len(weights))
        if source.format == "Delphes":
            collector.select(content, numbers, weights)
        else:
            collector.detect(truth_of(content, str(source.path)), numbers, weights)
        total, stated = total + weights.sum(), estimate or stated
        run.progress(done, source.path.name)
    return collector.sample(source.luminosity(total, stated))
