"""Selected events with their normalisation, their file, and mixtures of them."""

import itertools
import json
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pyarrow.parquet as pq

from higgskit.errors import InputError
from higgskit.files import whole_file
from higgskit.io.table import blaming_the_file
from higgskit.version import __version__

FORMAT_VERSION = 1
_KEY, _CHECKSUM_KEY = b"higgskit.vbf", b"higgskit.vbf.crc32"

# An event's part follows from the last digit of its number, so no mixture, size or order of samples
# can bring a test event into a training.
PARTS = {"training": (0, 1, 3, 5, 8), "validation": (4,), "test": (2, 6, 7, 9)}
# The background of arXiv:2201.01040, after the selection.
PAPER_SHARES = {"z": 0.51221, "w": 0.44896, "ew-z": 0.02295, "ew-w": 0.01587}


@dataclass(frozen=True, eq=False)
class Sample:
    """`events` has `number`, `weight`, `met`, `met_phi`, `jets`, `towers` and `clean_towers`.

    `luminosity` is the weight that stands for 1 fb, or None if no cross section is known.
    `cut_flow` has the count and the summed weight after each cut. `origins` has the settings of
    each simulation that went into the sample.
    """

    process: str
    events: ak.Array = field(repr=False)
    luminosity: float | None
    cut_flow: Mapping[str, Sequence[float]] = field(repr=False)
    origins: Sequence[Mapping[str, Any]] = field(repr=False)

    def __len__(self) -> int:
        return len(self.events)

    @property
    def weights(self) -> np.ndarray:
        """In fb, where the cross section is known."""
        return ak.to_numpy(self.events.weight) / (self.luminosity or 1)

    @property
    def cross_section(self) -> tuple[float, float]:
        """Of the selected events in fb, and its statistical error; NaN if it is not known."""
        if self.luminosity is None:
            return math.nan, math.nan
        return float(self.weights.sum()), float(np.linalg.norm(self.weights))

    def part(self, name: str) -> "Sample":
        """The `training`, `validation` or `test` events, which keep the whole cross section."""
        if name not in PARTS:
            raise InputError(f"the part must be one of {', '.join(PARTS)}, not {name!r}")
        chosen = np.isin(ak.to_numpy(self.events.number) % 10, PARTS[name])
        if not self.weights[chosen].sum() > 0:
            raise InputError(f"{self.process}: {len(self)} events are too few for a {name} part")
        share = self.weights[chosen].sum() / self.weights.sum()
        luminosity = self.luminosity and self.luminosity * share
        return replace(self, events=self.events[chosen], luminosity=luminosity)

    def without_pileup(self) -> "Sample":
        """The same events, with the towers that they would have had alone."""
        piled = ak.num(self.events.clean_towers) > 0
        towers = ak.where(piled, self.events.clean_towers, self.events.towers)
        origins = [{**origin, "pileup": origin["pileup"] and 0.0} for origin in self.origins]
        return replace(self, events=ak.with_field(self.events, towers, "towers"), origins=origins)

    def save(self, path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
        """As Parquet, whole or not at all, and never over one of `inputs`."""
        head = {"format_version": FORMAT_VERSION, "version": __version__}
        head |= {name: value for name, value in vars(self).items() if name != "events"}
        table = ak.to_arrow_table(self.events, extensionarray=False)
        text = json.dumps(head).encode()
        table = table.replace_schema_metadata({_KEY: text, _CHECKSUM_KEY: _checksum(text)})
        with whole_file(path, inputs) as temporary:
            pq.write_table(table, temporary, write_page_checksum=True)

    @classmethod
    def load(cls, path: str | Path) -> "Sample":
        not_ours = f"{path}: not a sample; make one with `higgskit vbf simulate`"
        with Path(path).open("rb") as file:
            if file.read(4) != b"PAR1":
                raise InputError(not_ours)
        with (
            blaming_the_file(str(path)),
            pq.ParquetFile(path, page_checksum_verification=True) as parquet,
        ):
            metadata = parquet.schema_arrow.metadata or {}
            if _KEY not in metadata:
                raise InputError(not_ours)
            if metadata.get(_CHECKSUM_KEY) not in (None, _checksum(metadata[_KEY])):
                raise InputError(f"{path}: the description of the sample is damaged")
            head = json.loads(metadata[_KEY])
            if head["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path}: written by higgskit {head['version']}; upgrade to read it"
                )
            table = parquet.read().replace_schema_metadata()
            events = ak.Array({name: ak.from_arrow(table[name]) for name in table.column_names})
            events = ak.enforce_type(events, _EVENT_TYPE)
            return cls(
                head["process"], events, head["luminosity"], head["cut_flow"], head["origins"]
            )


def _checksum(text: bytes) -> bytes:
    """Parquet's own cover the pages, but not the metadata."""
    return b"%08x" % zlib.crc32(text)


_DIRECTION = "pt: float32, eta: float32, phi: float32"
_EVENT_TYPE = f"""{{
    number: int64, weight: float64, met: float32, met_phi: float32,
    jets: var * {{{_DIRECTION}, mass: float32, b_tag: bool, tau_tag: bool}},
    towers: var * {{{_DIRECTION}}}, clean_towers: var * {{{_DIRECTION}}}
}}"""


def no_events() -> ak.Array:
    return ak.enforce_type(ak.Array([]), _EVENT_TYPE)


def joined(samples: Sequence[Sample]) -> Sample:
    """Runs of one process as one longer run: their luminosities add up."""
    cuts = max((sample.cut_flow for sample in samples), key=len)
    known = [sample.luminosity for sample in samples if sample.luminosity is not None]
    return Sample(
        samples[0].process,
        ak.concatenate([sample.events for sample in samples]),
        sum(known) if len(known) == len(samples) else None,
        {
            cut: np.sum([s.cut_flow.get(cut, (0, 0)) for s in samples], axis=0).tolist()
            for cut in cuts
        },
        [origin for sample in samples for origin in sample.origins],
    )


def mix(samples: Sequence[Sample], shares: Mapping[str, float] | None = None) -> Sample:
    """Processes in the proportions of their cross sections, or of `shares` by process name.

    Samples of the same process are joined, not added. Shares leave the total cross section as is.
    """
    check_together(samples)
    names = list(dict.fromkeys(sample.process for sample in samples))
    processes = [_one_run([s for s in samples if s.process == name]) for name in names]
    if len(processes) == 1:
        return processes[0]
    unknown = [sample.process for sample in processes if sample.luminosity is None]
    sizes = np.array([sample.weights.sum() for sample in processes])
    if shares is None and unknown:
        raise InputError(
            f"{unknown[0]}: its cross section is not known; give one, or mix by shares"
        )
    factors = np.ones(len(names))
    if shares is not None:
        for name in (name for name in names if not shares.get(name, 0) > 0):
            raise InputError(f"no share is given for {name}; there are: {', '.join(shares)}")
        wanted = np.array([shares[name] for name in names])
        factors = wanted / wanted.sum() * sizes.sum() / sizes
    scaled = [_scaled(s, f / (s.luminosity or 1)) for s, f in zip(processes, factors, strict=True)]
    return replace(joined(scaled), process=" + ".join(names), luminosity=None if unknown else 1.0)


def _one_run(samples: Sequence[Sample]) -> Sample:
    """Joining averages cross sections, which is wrong for two slices of a process, say."""
    for first, second in itertools.combinations(samples, 2):
        for name in ("recoil", "matching", "pythia"):
            # As JSON, since a loaded sample has lists where a new one has tuples.
            ours, theirs = ({json.dumps(o[name]) for o in s.origins} for s in (first, second))
            if ours and theirs and ours != theirs:
                raise InputError(
                    f"two samples of {first.process} differ in their {name} settings, so they are "
                    "not runs of one simulation"
                )
    return joined(samples)


def _scaled(sample: Sample, factor: float) -> Sample:
    events = ak.with_field(sample.events, sample.events.weight * factor, "weight")
    cut_flow = {cut: (count, weight * factor) for cut, (count, weight) in sample.cut_flow.items()}
    return replace(sample, events=events, cut_flow=cut_flow)


def check_together(samples: Sequence[Sample]) -> None:
    """Refuses samples that share events, or that a network could tell apart by their settings."""
    if not samples:
        raise InputError("there is no sample to mix")
    origins = [origin for sample in samples for origin in sample.origins]
    for first, second in itertools.combinations(origins, 2):
        if first["source"] == second["source"]:
            raise InputError(
                f"{first['process']}: the same events are given twice; "
                "further samples need another seed or input file"
            )
        for name in ("sqrts", "cuts", "pileup"):
            if first[name] != second[name] and None not in (first[name], second[name]):
                raise InputError(
                    f"{first['process']} and {second['process']} differ in their {name}"
                )
