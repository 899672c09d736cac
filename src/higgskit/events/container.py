"""The container of four-lepton events."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from higgskit.compute.chunks import chunk_slices
from higgskit.compute.devices import CPU, Device, device_named, is_on_gpu, read_only
from higgskit.errors import InputError
from higgskit.events.checks import require_on_shell
from higgskit.events.ordering import OrderedEvents, order_events

# Is given a chunk and the momenta of `Events.ordered`, which it must not change.
ChunkVisitor = Callable[[slice, np.ndarray], None]


class Events:
    """One four-lepton candidate per entry.

    Parameters
    ----------
    ids
        PDG codes, shape (n, 4), in any order. 11 and 13 are the negative leptons.
    momenta
        (px, py, pz, E) in GeV, shape (n, 4, 4), or a vector or awkward array of shape (n, 4).
        A single event may leave out the first axis of both. CuPy arrays stay on the GPU.
    status
        What a reader or a selection already knows against an entry, as `Status` codes.
    columns
        Arrays of length n that travel with the events, such as `weight`.
    check
        Refuse momenta whose components are plainly in another order.
    """

    def __init__(
        self,
        ids: Any,
        momenta: Any,
        *,
        status: Any = None,
        columns: Mapping[str, Any] | None = None,
        check: bool = True,
    ) -> None:
        self._on_gpu = is_on_gpu(momenta)
        xp = self.device.xp
        try:
            ids = _pdg_codes(xp.asarray(ids))
            momenta = xp.asarray(_cartesian(momenta), dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                "Events takes numbers for exactly four leptons per event; "
                f"higgskit.read builds candidates from any number of leptons ({error})"
            ) from error
        if ids.shape == (4,) and momenta.shape == (4, 4):
            ids, momenta = ids[np.newaxis], momenta[np.newaxis]
        if ids.shape[1:] != (4,) or momenta.shape != (len(ids), 4, 4):
            raise InputError(
                "Events takes ids of shape (n, 4) and momenta of shape (n, 4, 4), "
                f"not {ids.shape} and {momenta.shape}"
            )
        self.ids, self.momenta = read_only(ids), read_only(momenta)
        self._known_status = None if status is None else np.asarray(status, dtype=np.uint8)
        self.columns = {name: np.asarray(values) for name, values in (columns or {}).items()}
        for name, values in {"status": self._known_status, **self.columns}.items():
            if values is not None and values.shape[:1] != (len(ids),):
                raise InputError(f"{name!r} has shape {values.shape} for {len(ids)} events")
        if check:
            require_on_shell(self.momenta, "Events")

    @property
    def device(self) -> Device:
        """Where the ids and momenta are."""
        return device_named("cuda") if self._on_gpu else CPU

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Events: {len(self)} entries, columns {list(self.columns)}>"

    def __getitem__(self, index: Any) -> "Events":
        """The entries that a number, a slice, a mask or a list of numbers picks."""
        index = [index] if isinstance(index, int | np.integer) else index
        return Events(
            self.ids[index],
            self.momenta[index],
            status=None if self._known_status is None else self._known_status[index],
            columns={name: values[index] for name, values in self.columns.items()},
            check=False,
        )

    @staticmethod
    def concatenate(parts: Sequence["Events"]) -> "Events":
        """All of `parts`, in order. They must have the same columns."""
        if not parts:
            return Events(np.empty((0, 4)), np.empty((0, 4, 4)))
        names = parts[0].columns.keys()
        for part in parts:
            if differing := names ^ part.columns.keys():
                raise InputError(f"cannot join events: only some have {sorted(differing)}")
        return Events(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.momenta for part in parts]),
            status=np.concatenate([part.status for part in parts]),
            columns={name: np.concatenate([p.columns[name] for p in parts]) for name in names},
            check=False,
        )

    @cached_property
    def status(self) -> np.ndarray:
        """A `Status` code per entry: 0 for a good event."""
        status = np.empty(len(self), dtype=np.uint8)
        for chunk in self.chunks():
            status[chunk] = self.ordered(chunk).status[: chunk.stop - chunk.start]
        return status

    def chunks(self, device: Device = CPU, threads: int | None = 1) -> list[slice]:
        """Slices of a size that suits the kernels; twice that for threads, which share the GIL."""
        shared = device is CPU and threads != 1
        return chunk_slices(len(self), device.chunk_size * (2 if shared else 1))

    def ordered(self, chunk: slice, device: Device = CPU) -> OrderedEvents:
        """One of `chunks`, checked and laid out for the kernels."""
        ordered = order_events(self.ids[chunk], self.momenta[chunk], device)
        if self._known_status is not None:
            known = device.put(self._known_status[chunk])
            rejected = np.flatnonzero(known)
            ordered.status[rejected] = known[rejected]
            ordered.momenta[:, :, rejected] = np.nan
        return ordered


def _pdg_codes(ids: np.ndarray) -> np.ndarray:
    """As int32; whatever is no such integer becomes 0, which is no lepton."""
    if ids.dtype == np.int32:
        return ids
    with np.errstate(invalid="ignore"):
        codes = ids.astype(np.int32)
    return np.where(codes == ids, codes, np.int32(0))


def _cartesian(momenta: Any) -> Any:
    """The components of an array of records, in whichever coordinates vector knows."""
    if isinstance(momenta, np.ma.MaskedArray):
        return np.ma.filled(momenta.astype(float), np.nan)
    if isinstance(momenta, np.ndarray) and momenta.dtype.names:
        import vector

        momenta = vector.array({name: np.asarray(momenta)[name] for name in momenta.dtype.names})
    elif getattr(momenta, "fields", None):
        import vector

        momenta = vector.Array(momenta)
    else:
        return momenta
    if not hasattr(momenta, "t"):
        raise ValueError("the momenta have neither an energy nor a mass")
    components = (momenta.x, momenta.y, momenta.z, momenta.t)
    return np.stack([np.asarray(component) for component in components], axis=-1)
