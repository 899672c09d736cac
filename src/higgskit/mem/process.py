"""A process of one's own, from its |M|² and its phase space in NumPy."""

import itertools
from abc import abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from higgskit.errors import InputError
from higgskit.events.status import Status
from higgskit.mem.channel import Channel, Grid, Observed, per_part, shape_of
from higgskit.mem.sampler import Integrand
from higgskit.mem.transfer import Transfer, usable
from higgskit.mem.unweighting import simulated

# Arrays by name, with one number for each point.
Variables = Mapping[str, np.ndarray]

SCALE = "jes"


class Process(Channel):
    """Subclass it, and set `parameters`, `dimensions` and `transfer`.

    `transfer` names the true variables that are measured, each with its transfer function, and
    `cuts` holds the lowest measured value of each, 0 by default. The events are a mapping from the
    same names to arrays. A parameter called "jes" scales the measured values named in `scaled`,
    by default all. σ(a)A(a) and the efficiencies are then taken care of.
    """

    dimensions: int
    transfer: Mapping[str, Transfer]
    cuts: Mapping[str, float] = MappingProxyType({})
    scaled: tuple[str, ...] | None = None

    @abstractmethod
    def phase_space(self, u: np.ndarray) -> tuple[Variables, Any]:
        """The true variables x and dx/du, from `dimensions` rows of uniform numbers."""

    @abstractmethod
    def squared(self, x: Variables, **parameters: float) -> np.ndarray:
        """|M|² times flux and parton densities. Each parameter but "jes" comes by its name."""

    def around(self, u: np.ndarray, measured: Variables) -> tuple[Variables, Any]:
        """`phase_space`, with its points near one event's values; see `Transfer.around`.

        It is needed only for a delta function, but is faster wherever the resolution is fine.
        """
        if any(function.response.is_exact for function in self._functions.values()):
            raise InputError("a delta function needs a map that lands on it: define `around`")
        return self.phase_space(u)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._functions}, {dict(self.cuts)}, {self.parameters})"

    @property
    def _functions(self) -> dict[str, Transfer]:
        if unknown := {*self.cuts, *(self.scaled or ())} - self.transfer.keys():
            raise InputError(f"{min(unknown)!r} is cut on or scaled, but has no transfer function")
        functions = {name: usable(function, name) for name, function in self.transfer.items()}
        for name, function in functions.items():
            if function.response.eta_edges or function.response.angular:
                raise InputError(f"{name}: a Process measures single numbers, without directions")
            if function.response.is_exact and SCALE in self.parameters and self._is_scaled(name):
                raise InputError(
                    f"{name}: a delta function cannot be scaled; leave it out of scaled"
                )
        return functions

    def _is_scaled(self, name: str) -> bool:
        return self.scaled is None or name in self.scaled

    def observe(self, events: Any) -> Observed:
        try:
            rows = np.column_stack([np.asarray(events[name], float) for name in self._functions])
        except (KeyError, IndexError, TypeError) as error:
            names = ", ".join(self.transfer)
            raise InputError(f"the events must hold an array for each of: {names}") from error
        passed = (rows > [self.cuts.get(name, 0.0) for name in self.transfer]).all(axis=1)
        status = np.where(passed, Status.OK, Status.FAILED_SELECTION)
        return Observed(rows, np.where(np.isfinite(rows).all(axis=1), status, Status.NOT_FINITE))

    def _factors(
        self, x: Variables, grid: Grid, measured: Variables | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """|M|² (other parameters, point), and W or else ε (scale, point)."""
        theory = {name: axis for name, axis in grid.items() if name != SCALE}
        combinations = itertools.product(*theory.values())
        squared = [self.squared(x, **dict(zip(theory, c, strict=True))) for c in combinations]
        scales = grid.get(SCALE, np.ones(1))[:, np.newaxis]
        response = np.ones_like(scales)
        for name, function in self._functions.items():
            true, scale = x[name], scales if self._is_scaled(name) else 1.0
            if measured is None:
                factor = function.efficiency(true, self.cuts.get(name, 0.0), jes=scale)
            else:
                factor = function.density(measured[name], true, jes=scale)
            response = response * np.where(true <= 0, 0.0, factor)
        return np.array(np.broadcast_arrays(*squared, response[0])[:-1]), response

    @staticmethod
    def _in_order(values: np.ndarray, grid: Grid) -> np.ndarray:
        """From (other parameters, scale, ...) to (*grid, ...)."""
        others = [len(axis) for name, axis in grid.items() if name != SCALE]
        values = values.reshape(*others, *values.shape[1:])
        if SCALE in grid:
            return np.moveaxis(values, len(others), list(grid).index(SCALE))
        return values.squeeze(len(others))

    def integrand(self, rows: np.ndarray, grid: Grid) -> Integrand:
        def sums(events: np.ndarray, parts: np.ndarray, u: np.ndarray, weights: Any) -> np.ndarray:
            columns = np.repeat(rows[events].T, u[0, 0].size, axis=1)
            measured = dict(zip(self.transfer, columns, strict=True))
            x, jacobian = self.around(u.reshape(len(u), -1), measured)
            squared, response = self._factors(x, grid, measured)
            response = (response * (jacobian * weights.ravel())).reshape(-1, *u.shape[1:])
            total = np.einsum("atrp,strp->astr", squared.reshape(-1, *u.shape[1:]), response)
            return np.moveaxis(self._in_order(total, grid), (-2, -1), (0, 1))

        return Integrand(sums, self.dimensions, shape_of(grid), np.ones((len(rows), 1), bool), 16)

    def accepted(self, grid: Grid) -> Integrand:
        def values(part: int, u: np.ndarray) -> np.ndarray:
            x, jacobian = self.phase_space(u)
            squared, efficiency = self._factors(x, grid, None)
            return self._in_order(squared[:, np.newaxis] * (jacobian * efficiency), grid)

        batch = 2 ** max(22 - int(np.prod(shape_of(grid))).bit_length(), 5)
        return per_part(values, self.dimensions, shape_of(grid))._replace(batch=min(batch, 8192))

    def simulate(
        self, n: int, seed: int | None = None, selected: bool = True, **parameters: float
    ) -> dict[str, np.ndarray]:
        """`n` measured events, with the true value of each name as "true_" + name.

        With `selected` False the events that fail are kept too; an object that is lost has 0.
        """
        if unknown := parameters.keys() - self.parameters.keys():
            raise InputError(f"the process has no parameter {min(unknown)!r}")
        values, functions = {**self.parameters, **parameters}, self._functions
        jes = values.pop(SCALE, 1.0)

        def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
            x, jacobian = self.phase_space(rng.random((self.dimensions, size)))
            truth = np.column_stack([x[name] for name in functions])
            return np.ones(size) * jacobian * self.squared(x, **values), truth

        def detect(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            measured = {
                name: function.measure(
                    true, rng.random(len(true)), jes=jes ** self._is_scaled(name)
                )
                for (name, function), true in zip(functions.items(), truth.T, strict=True)
            }
            rows, status = self.observe(measured)
            return np.hstack([rows, truth])[(status == Status.OK) | (not selected)]

        names = [*functions, *(f"true_{name}" for name in functions)]
        return dict(zip(names, simulated(draw, detect, n, seed).T, strict=True))
