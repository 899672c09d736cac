"""The samples and networks of the study. Each is saved when it is made, and found again later.

A file's name has a hash of all that went into it, higgskit's own source included.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from higgskit import vbf
from higgskit.compute.chunks import map_chunks
from higgskit.compute.parts import code_digest, discard_parts
from higgskit.errors import InputError
from higgskit.progress import Progress
from higgskit.vbf.classifier import Classifier
from higgskit.vbf.sample import Sample
from higgskit.vbf.simulation.simulate import SHARD_SIZE

PILEUP = 50
REFERENCE = "Dipole-LO"
_OWN = ("Global-LO", REFERENCE, "Z-LO", "W-LO")


class Size(NamedTuple):
    events: int  # selected, in each class
    epochs: int
    cnns: tuple[str, ...]
    piled_cnns: tuple[str, ...]  # those that are trained once more, with pile-up


class Stages:
    def __init__(
        self, folder: Path, size: Size, seed: int, threads: int | None, progress: Progress
    ) -> None:
        self._folder, self.size, self._seed = folder, size, seed
        self._threads, self._progress = threads, progress
        folder.mkdir(exist_ok=True)

    def _path(self, name: str, extension: str, *inputs: object) -> Path:
        digest = hashlib.sha256(code_digest() + json.dumps([*inputs, self._seed]).encode())
        return self._folder / f"{name}-{digest.hexdigest()[:12]}.{extension}"

    def simulated(self, *orders: tuple[str, int, str, int]) -> list[Sample]:
        """Samples of a single shard cannot fill the cores, so they are made side by side."""
        threads = self._threads if self.size.events <= SHARD_SIZE else 1
        made = map_chunks(lambda order: self._simulated(*order), orders, threads)
        discard_parts(self._folder)
        return made

    def _simulated(self, process: str, n: int, recoil: str, pileup: int) -> Sample:
        path = self._path(f"{process}-{recoil}", "parquet", n, pileup)
        if not path.exists():
            vbf.simulate(
                process,
                n,
                recoil=recoil,
                pileup=pileup,
                seed=self._seed,
                threads=self._threads,
                resume=self._folder,
                progress=self._progress,
            ).save(path)
        return Sample.load(path)

    def trained(self, network: str, label: str, signal: Sample, background: Sample) -> Classifier:
        epochs = self.size.epochs if network.startswith("cnn") else None
        parts = [(sample.origins, len(sample)) for sample in (signal, background)]
        path = self._path(network, "safetensors", label, parts, epochs)
        if not path.exists():
            checkpoint = path.with_suffix(".checkpoint")
            vbf.train(
                signal,
                background,
                network,
                epochs=epochs,
                seed=self._seed,
                threads=self._threads,
                checkpoint=checkpoint,
                progress=lambda done, text: self._progress(done, f"{label}, {text}"),
            ).save(path)
            checkpoint.unlink()
        return Classifier.load(path)


class Classes(NamedTuple):
    """Samples that have the same pile-up."""

    signals: dict[str, Sample]
    gluon_fusion: Sample
    backgrounds: list[Sample]
    background: Sample  # their mixture

    @property
    def higgs(self) -> Sample:
        """The signal of the limits."""
        return vbf.mix([self.signals[REFERENCE], self.gluon_fusion])


def _classes(samples: Mapping[str, Sample], gluon_fusion: Sample) -> Classes:
    signals = {label: s for label, s in samples.items() if s.process not in vbf.PAPER_SHARES}
    backgrounds = [sample for label, sample in samples.items() if label not in signals]
    return Classes(signals, gluon_fusion, backgrounds, vbf.mix(backgrounds, vbf.PAPER_SHARES))


def _further_samples(paths: Sequence[Path]) -> dict[str, Sample]:
    """By the names of their files."""
    given = {path.stem: Sample.load(path) for path in paths}
    if len({*given, *_OWN}) < len(paths) + len(_OWN):
        raise InputError(
            "each further sample needs a file name of its own, which is its label; "
            f"the study has taken {', '.join(_OWN)}"
        )
    for path, sample in zip(paths, given.values(), strict=True):
        if sample.process in vbf.PAPER_SHARES and sample.luminosity is None:
            raise InputError(f"{path}: the limits need the cross section of every background")
    return given


def samples(stages: Stages, further: Sequence[Path]) -> tuple[Classes, Classes]:
    """Without pile-up and with it. A `further` sample is in the second only if it has as much."""
    given, n = _further_samples(further), stages.size.events
    z = round(n * 0.7)  # a W event takes five times as long; the weights restore the shares
    w, z_sample, dipole, plain, gluon_fusion = stages.simulated(
        ("w", n - z, "global", PILEUP),
        ("z", z, "global", PILEUP),
        ("vbf", n, "dipole", PILEUP),
        ("vbf", n, "global", PILEUP),
        ("ggf", n // 8, "global", PILEUP),
    )
    every = dict(zip(_OWN, (plain, dipole, z_sample, w), strict=True)) | given
    clean = {label: sample.without_pileup() for label, sample in every.items()}
    piled = {k: s for k, s in every.items() if all(o["pileup"] == PILEUP for o in s.origins)}
    return _classes(clean, gluon_fusion.without_pileup()), _classes(piled, gluon_fusion)
