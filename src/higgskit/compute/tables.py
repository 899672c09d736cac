"""Makes rows out of columns."""

from collections.abc import Sequence

import numpy as np

from higgskit.compute.devices import read_only
from higgskit.compute.jit import lean_kernel


def side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray:
    """`np.stack(columns, axis=1)`, which passes over its result once for each column.

    Four columns of floats, such as a momentum's, take one pass and become doubles.
    """
    alike = all(c.dtype.kind == "f" and c.shape == columns[0].shape for c in columns)
    if len(columns) != 4 or not alike:
        return np.stack(columns, axis=1)
    a, b, c, d = (read_only(column.astype(float, copy=False)) for column in columns)
    table = np.empty((len(a), 4))
    _interleave(a, b, c, d, table.reshape(-1))
    return table


@lean_kernel
def _interleave(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, flat: np.ndarray
) -> None:
    for row in range(len(a)):
        flat[4 * row] = a[row]
        flat[4 * row + 1] = b[row]
        flat[4 * row + 2] = c[row]
        flat[4 * row + 3] = d[row]
