"""The samples and networks of the study. Each is saved when it is made, and found again later.

A file's name has a hash of all that went into it, higgskit's own source included.
"""

import hashlib
import json
from collections.abc import Sequence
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


class Samples(NamedTuple):
    """Only `gluon_fusion` and `piled`, the reference signal and the background, have pile-up."""

    signals: dict[str, Sample]
    gluon_fusion: Sample
    backgrounds: list[Sample]
    background: Sample
    piled: tuple[Sample, Sample]


def samples(stages: Stages, further: Sequence[Path]) -> Samples:
    """`further` samples are signals, by the names of their files, or electroweak backgrounds."""
    given = {path.stem: Sample.load(path) for path in further}
    if len({*given, "Global-LO", REFERENCE}) < len(further) + 2:
        raise InputError("each further sample needs a file name of its own, which is its label")
    n = stages.size.events
    z = round(n * 0.65)  # a W event takes three times as long; the weights restore the shares
    w, z_sample, dipole, plain, gluon_fusion = stages.simulated(
        ("w", n - z, "global", PILEUP),
        ("z", z, "global", PILEUP),
        ("vbf", n, "dipole", PILEUP),
        ("vbf", n, "global", 0),
        ("ggf", n // 8, "global", PILEUP),
    )
    signals, piled = {"Global-LO": plain, REFERENCE: dipole}, [z_sample, w]
    signals |= {label: s for label, s in given.items() if s.process not in vbf.PAPER_SHARES}
    others = [sample for sample in given.values() if sample.process in vbf.PAPER_SHARES]
    backgrounds = [sample.without_pileup() for sample in (*piled, *others)]
    return Samples(
        {label: sample.without_pileup() for label, sample in signals.items()},
        gluon_fusion,
        backgrounds,
        vbf.mix(backgrounds, vbf.PAPER_SHARES),
        (dipole, vbf.mix(piled, vbf.PAPER_SHARES)),
    )
