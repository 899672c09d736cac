"""Turns columns, as a layout describes them, into leptons in GeV."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from os.path import commonprefix

import numpy as np

from higgskit.compute.tables import side_by_side
from higgskit.errors import InputError
from higgskit.events.particles import (
    ELECTRON,
    MUON,
    PHOTON,
    Entries,
    Particles,
    RowError,
    offsets_of,
    runs,
)
from higgskit.io.layout import (
    CARTESIAN,
    FLAVOURS,
    POLAR,
    UNITS,
    Collection,
    Derived,
    FixedIds,
    Layout,
    Origin,
    columns_of,
    lead_column,
    words_of,
)
from higgskit.io.table import Column, Columns, Lists

_NO_LEPTON = ("", "0", "nan", "none", "15", "tau", "τ")
_ELECTRON_MASS, _MUON_MASS = 0.000510999, 0.1056584
_NOT_A_LEPTON = 99
_DETAILS = ("pt_error", "dxy", "dz", "sip", "isolation", "identified", "lepton")


@dataclass(frozen=True)
class Assembler:
    """`keep` names the further columns that travel with the entries."""

    layout: Layout
    keep: Sequence[str]
    place: str

    def __call__(self, columns: Columns) -> Entries:
        owners = {name: self._owner(name) for name in self.keep if isinstance(columns[name], Lists)}
        # Bad numbers are for the checks of single events to find.
        with np.errstate(all="ignore"):
            leptons = Particles.merge(
                [
                    self._particles(collection, columns, [n for n in owners if owners[n] == index])
                    for index, collection in enumerate(self.layout.leptons)
                ]
            )
            photons = self._particles(self.layout.photons, columns) if self.layout.photons else None
            event = {q: self._per_entry(q, o, columns) for q, o in self.layout.event.items()}
        triggered = event.pop("triggered", None)
        for name in self.keep:
            if owners.get(name) is None:
                event.setdefault(name, _whole_rows(columns[name]))
        travelling = [name for name in leptons.details if name == "pt_error" or name in owners]
        return Entries(leptons, photons, event, tuple(travelling), triggered)

    def _owner(self, name: str) -> int | None:
        """The collection that a list column belongs to, going by the start of its name."""
        for index, collection in enumerate(self.layout.leptons):
            momentum = [collection[q] for q in _form(collection)]
            if isinstance(momentum[0], list):
                continue  # Numbered leptons have no lists.
            prefix = commonprefix([str(column).lower() for column in momentum])  # noqa: RUF071
            prefix = prefix.removesuffix("p") if "px" in collection else prefix
            if name.lower().startswith(prefix) if prefix else len(words_of(name)) == 1:
                return index
        return None

    def _numbers(self, values: np.ndarray, name: str) -> np.ndarray:
        if values.dtype.kind not in "biuf":
            raise InputError(f"{self.place}: the column {name} holds text, not numbers")
        return values

    def _per_entry(self, quantity: str, origin: Origin, columns: Columns) -> np.ndarray:
        names = columns_of(origin)
        if isinstance(origin, Derived) and quantity == "triggered":
            return origin.function(*(columns[name] for name in names))
        inputs = [self._numbers(_first_of_each_row(columns[name]), name) for name in names]
        values = origin.function(*inputs) if isinstance(origin, Derived) else inputs[0]
        if quantity in ("weight", "triggered"):
            return values.astype(float) if quantity == "weight" else values > 0
        if values.dtype.kind == "f":
            values = np.where(np.isfinite(values), values, 0.0)
            if (unfit := (values != np.round(values)) | (np.abs(values) >= 2.0**63)).any():
                raise InputError(
                    f"{self.place}: the {quantity} number {values[unfit][0]} in the column "
                    f"{names[0]} is not a whole number below 2⁶³"
                )
        return values.astype(np.int64)

    def _lists(self, origin: Origin, columns: Columns) -> Lists:
        names = columns_of(origin)
        found = [columns[name] for name in names]
        if isinstance(origin, list):
            if nested := [name for name in names if isinstance(columns[name], Lists)]:
                raise InputError(f"{self.place}: {nested[0]} holds lists, not one lepton's value")
            table = side_by_side([np.asarray(column) for column in found])
            return Lists(np.full(len(table), len(found)), table.ravel())
        lists = [column for column in found if isinstance(column, Lists)]
        if len(lists) < len(found):
            raise InputError(
                f"{self.place}: the column {names[0]} has one value per row. A row must be an "
                "event, with a list of its leptons or with numbered columns."
            )
        for name, other in zip(names, lists, strict=True):
            self._require_same_lengths(name, other.counts, names[0], lists[0].counts)
        if isinstance(origin, Derived):
            return Lists(lists[0].counts, origin.function(*(column.values for column in lists)))
        return lists[0]

    def _require_same_lengths(self, a: str, of_a: np.ndarray, b: str, of_b: np.ndarray) -> None:
        if not np.array_equal(of_a, of_b):
            row = int(np.argmax(of_a != of_b))
            raise RowError(row, f"{a} has {of_a[row]} values but {b} has {of_b[row]}")

    def _particles(
        self, source: Collection, columns: Columns, keep: Sequence[str] = ()
    ) -> Particles:
        lead = lead_column(source)
        found = {q: self._lists(o, columns) for q, o in source.items() if columns_of(o)}
        counts = found["px" if "px" in found else "pt"].counts
        values = {}
        for quantity, (lengths, content) in found.items():
            name = columns_of(source[quantity])[0]
            if quantity == "flavour" and content.dtype == object:
                content = _flavours(Lists(lengths, content), name)
            if quantity in _DETAILS:
                content = _aligned(Lists(lengths, self._numbers(content, name)), counts)
            else:
                self._require_same_lengths(name, lengths, lead, counts)
            values[quantity] = self._numbers(content, name).astype(float, copy=False)
        if isinstance(flavour := source.get("flavour"), int):
            values["flavour"] = np.full(counts.sum(), float(flavour))
        if isinstance(fixed := source.get("id"), FixedIds):
            lengths = np.full(len(counts), len(fixed.ids))
            self._require_same_lengths("the column map's id", lengths, lead, counts)
            values["id"] = np.tile(np.array(fixed.ids, float), len(counts))

        is_photon = source is self.layout.photons
        ids = np.full(counts.sum(), PHOTON, np.int32) if is_photon else _pdg_ids(values)
        if "phi" in values and _in_degrees(values["phi"]):
            name = columns_of(source["phi"])[0]
            raise InputError(f"{self.place}: {name} looks like degrees; φ must be in radians")
        unit = UNITS[self.layout.unit]
        momenta, polar = _momenta(values, ids, unit), None
        if "pt" in values:
            # Kept, so that a value stored exactly on a cut stays on it.
            polar = np.array([values["pt"] / (1 / unit), values["eta"], values["phi"]])
        if "e_error" in values:
            pt_over_energy = np.hypot(momenta[:, 0], momenta[:, 1]) / momenta[:, 3]
            values.setdefault("pt_error", values["e_error"] * pt_over_energy)
        if "pt_error" in values:
            values["pt_error"] = values["pt_error"] * unit
        details = {name: values[name] for name in _DETAILS if name in values}
        for name in keep:
            lengths, content = self._lists(name, columns)
            self._require_same_lengths(name, np.where(lengths, lengths, counts), lead, counts)
            details.setdefault(name, _aligned(Lists(lengths, self._numbers(content, name)), counts))
        particles = Particles(counts.astype(np.int64, copy=False), ids, momenta, details, polar)
        # Where each lepton has its own columns, an id of 0 or none marks an empty place.
        is_numbered = isinstance(source[_form(source)[0]], list)
        return particles.where(ids != 0) if is_numbered else particles


def _form(quantities: Container[str]) -> tuple[str, ...]:
    return CARTESIAN if "px" in quantities else POLAR


def _flavours(words: Lists, name: str) -> np.ndarray:
    """A charge may follow the name, as in `mu+`."""
    known = FLAVOURS | dict.fromkeys(_NO_LEPTON, 0)
    codes = {word: known.get(str(word).lower().strip("+-"), -1) for word in set(words.values)}
    flavours = np.array([codes[word] for word in words.values], int)
    for index in np.flatnonzero(flavours < 0)[:1]:
        row = int(np.searchsorted(offsets_of(words.counts), index, "right")) - 1
        raise RowError(row, f"the flavour {words.values[index]!r} ({name}) is not e, mu or tau")
    return flavours


def _in_degrees(phi: np.ndarray) -> bool:
    """Whole numbers, such as 0 or −99, may only mark empty places."""
    size = np.abs(phi[:4096])
    size = size[(size % 1 > 0) & (size <= 360)]
    return len(size) >= 4 and bool(np.median(size) > 4 * np.pi)


def _pdg_ids(values: dict[str, np.ndarray]) -> np.ndarray:
    """A charge decides the sign, since many files store the flavour unsigned."""
    ids = values["id" if "id" in values else "flavour"]
    if (charge := values.get("charge")) is not None:
        ids = -np.sign(charge) * np.abs(ids)
        # Empty places are filled with a number such as −999, or with −1 throughout.
        minus_one = np.all([values[q] == -1 for q in _form(values)], axis=0)
        ids[(np.abs(charge) > 3) | minus_one] = 0
    codes = ids.astype(np.int32)
    if (odd := codes != ids).any():
        codes[odd] = np.where(np.isnan(ids[odd]), 0, _NOT_A_LEPTON)
    return codes


def _momenta(values: dict[str, np.ndarray], ids: np.ndarray, unit: float) -> np.ndarray:
    if "px" in values:
        px, py, pz = values["px"], values["py"], values["pz"]
    else:
        pt, phi = np.where(values["pt"] < 0, np.nan, values["pt"]), values["phi"]
        # One tangent of the half angle takes a third of the time of a cosine and a sine.
        half = np.tan(0.5 * phi)
        scale = pt / (1 + half * half)
        px, py, pz = scale * (1 - half * half), scale * (2 * half), pt * np.sinh(values["eta"])
    energy = values.get("e")
    if energy is None:
        mass = values.get("mass")
        if mass is None:
            kinds = [np.abs(ids) == ELECTRON, np.abs(ids) == MUON]
            mass = np.select(kinds, [_ELECTRON_MASS, _MUON_MASS]) / unit
        # As in ROOT, a negative mass stands for a negative m². No momentum means no energy.
        squared = px * px + py * py + pz * pz
        energy = np.sqrt(np.maximum(squared + mass * np.abs(mass) * (squared > 0), 0.0))
    momenta = side_by_side([px, py, pz, energy])
    return momenta if unit == 1.0 else momenta * unit


def _aligned(column: Lists, counts: np.ndarray) -> np.ndarray:
    """One float per particle. Rows that are not filled, like truth flags in data, give NaN."""
    same = column.counts == counts
    if same.all():
        return column.values.astype(float, copy=False)
    values = np.full(counts.sum(), np.nan)
    values[runs(offsets_of(counts)[:-1][same], counts[same])] = column.values[
        np.repeat(same, column.counts)
    ]
    return values


def _first_of_each_row(column: Column) -> np.ndarray:
    """Delphes stores even an event's weight as a list of one."""
    if not isinstance(column, Lists):
        return column
    values = column.values if column.counts.all() else np.append(column.values, np.nan)
    return values[np.where(column.counts > 0, offsets_of(column.counts)[:-1], -1)]


def _whole_rows(column: Column) -> np.ndarray:
    if not isinstance(column, Lists):
        return column
    rows = np.split(column.values, offsets_of(column.counts)[1:-1])
    return np.fromiter(rows, object, count=len(column.counts))
