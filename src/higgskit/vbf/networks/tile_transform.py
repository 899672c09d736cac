"""M x Mᵀ for a small, fixed matrix M and a square tile x, in all channels at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from higgskit.compute.jit import formula

CHANNELS = 64
_VECTOR = ir.VectorType(ir.FloatType(), 16)


def _product_with(matrix: np.ndarray) -> Any:
    """`out = matrix @ rows`, unrolled. Numba's own loop would load each row once for each use."""

    def lowering(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
        def address(argument: int, row: int, channel: ir.Value) -> ir.Value:
            kind = sig.args[argument]
            array = context.make_array(kind)(context, builder, values[argument])
            start = cgutils.get_item_pointer(
                context, builder, kind, array, [cgutils.intp_t(row), cgutils.intp_t(0)]
            )
            return builder.gep(builder.bitcast(start, _VECTOR.as_pointer()), [channel])

        with cgutils.for_range(builder, cgutils.intp_t(CHANNELS // _VECTOR.count)) as loop:
            rows = [builder.load(address(0, k, loop.index), align=4) for k in range(len(matrix.T))]
            for place, factors in enumerate(matrix.tolist()):
                total = _VECTOR(None)
                for factor, row in zip(factors, rows, strict=True):
                    term = builder.fmul(_VECTOR(factor), row, flags=["contract"])
                    total = builder.fadd(total, term, flags=["contract", "nsz"])
                builder.store(total, address(1, place, loop.index), align=4)
        return context.get_dummy_value()

    return intrinsic(lambda _, rows, out: (types.none(rows, out), lowering))


def transform_with(matrix: np.ndarray) -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
    """For kernels. The arrays are (row, column, channel), with a place's channels side by side."""
    multiply, (rows, columns) = _product_with(matrix), matrix.shape

    @formula
    def transform(tile: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
        for column in range(columns):
            multiply(tile[:, column], scratch[:, column])
        for row in range(rows):
            multiply(scratch[row], out[row])

    return transform
