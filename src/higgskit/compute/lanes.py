"""What formulas and kernels need beside arithmetic to work on eight events at once.

Formulas are annotated as if for one event: in a kernel a `float` or `complex` holds `LANES`
of them. Called from Python, the same formulas take NumPy arrays.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from higgskit.compute.jit import formula
from higgskit.compute.lane_types import (
    LANES,
    VECTOR,
    Lanes,
    Mask,
    common_type,
    define,
    join,
    mask,
    real_lanes,
    split,
)

# A table with eight numbers side by side is read in one batch here, and in eight on a GPU.
WIDTH = 8
# Look-ups do each step for a block of events before the next, so that the processor overlaps them.
BLOCK = 64

_CACHE_LINE = 64
_SMALL = 1024
_SINGLE = ir.VectorType(ir.FloatType(), LANES)


@functools.lru_cache(maxsize=256)
def _padded(shape: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
    padded = (*shape[:-1], -(-shape[-1] // LANES) * LANES)
    return padded, math.prod(padded)


def empty_lanes(*shape: int) -> np.ndarray:
    """An array for kernels to fill: the event index is last and is padded to whole batches.

    It starts on a cache line, so that no batch straddles two.
    """
    padded, size = _padded(shape)
    if size < _SMALL:
        return np.empty(padded)
    memory = np.empty(size + _CACHE_LINE // 8)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(padded)


@formula
def batches(events: int) -> range:
    """The first event of each batch."""
    return range(0, events, LANES)


@formula
def blocks(events: int) -> range:
    """The first event of each block."""
    return range(0, events, BLOCK)


@formula
def worker() -> int:
    """The row of a scratch array that this loop may use."""
    return 0


def sqrt(x: Any) -> Any:
    return np.sqrt(x)


def rough_ratio(a: Any, b: Any) -> Any:
    """a / b in single precision, which is faster: for choosing where to sample."""
    return np.divide(a, b, dtype=np.float32).astype(float)


def rough_sqrt(x: Any) -> Any:
    """As `rough_ratio`."""
    return np.sqrt(x, dtype=np.float32).astype(float)


def absolute(x: Any) -> Any:
    return np.abs(x)


def floor(x: Any) -> Any:
    return np.floor(x)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(condition, if_true, if_false)


def any_lane(condition: Any) -> bool:
    return bool(np.any(condition))


def swap_halves(x: Any) -> Any:
    return np.roll(x, LANES // 2)


def load(array: np.ndarray, index: tuple[Any, ...]) -> Any:
    """The `LANES` numbers from `index` on, along the last axis."""
    return array[index[:-1]][index[-1] : index[-1] + LANES]


def store(array: np.ndarray, index: tuple[Any, ...], value: Any) -> None:
    """The inverse of `load`."""
    array[index[:-1]][index[-1] : index[-1] + LANES] = value


def load_across(array: np.ndarray, index: tuple[Any, ...]) -> Any:
    """The `LANES` numbers from `index` on, along the first axis. Past its end the last repeats."""
    rows = np.minimum(index[0] + np.arange(LANES), len(array) - 1)
    return array[(rows, *index[1:])].astype(float)


def gather(array: np.ndarray, index: tuple[Any, ...], steps: Any) -> Any:
    """For each lane, the number that lies so many `steps` past `index`. Nothing checks them."""
    return array[index[:-1]][index[-1] + steps.astype(int)]


def prefetch(array: np.ndarray, index: tuple[Any, ...]) -> None:
    """Start to fetch this element from memory. It may lie past the end of the array."""


def _llvm_function(name: str) -> Callable[..., ir.Value]:
    def lowering(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
        kind = ir.FunctionType(VECTOR, [VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{LANES}f64")
        return builder.call(function, values)

    return lowering


def _same_if_real(*kinds: types.Type) -> types.Type | None:
    return real_lanes if set(kinds) == {real_lanes} else None


def _where_type(condition: types.Type, *choices: types.Type) -> types.Type | None:
    return common_type(real_lanes, *choices) if condition == mask else None


def _if_lanes_array(result: types.Type) -> Callable[..., types.Type | None]:
    def typer(array: Any, index: Any, *value: types.Type) -> types.Type | None:
        is_plain = array.dtype == types.float64 and array.layout == "C"
        return result if is_plain and len(index) == array.ndim else None

    return typer


def _array_and_index(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> tuple[Any, Any]:
    array = context.make_array(sig.args[0])(context, builder, values[0])
    indices = zip(cgutils.unpack_tuple(builder, values[1]), sig.args[1], strict=True)
    return array, [context.cast(builder, index, kind, types.intp) for index, kind in indices]


def _address(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    array, index = _array_and_index(context, builder, sig, values)
    first = cgutils.get_item_pointer(context, builder, sig.args[0], array, index)
    return builder.bitcast(first, VECTOR.as_pointer())


define(sqrt, _same_if_real, (Lanes,))(_llvm_function("llvm.sqrt"))
define(floor, _same_if_real, (Lanes,))(_llvm_function("llvm.floor"))
define(absolute, _same_if_real, (Lanes,))(_llvm_function("llvm.fabs"))


@define(rough_ratio, _same_if_real, (Lanes, Lanes))
def _rough_ratio(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    return builder.fpext(builder.fdiv(*(builder.fptrunc(v, _SINGLE) for v in values)), VECTOR)


@define(rough_sqrt, _same_if_real, (Lanes,))
def _rough_sqrt(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    kind = ir.FunctionType(_SINGLE, [_SINGLE])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
    return builder.fpext(builder.call(function, [builder.fptrunc(values[0], _SINGLE)]), VECTOR)


@define(where, _where_type, (Mask, types.Any, types.Any))
def _where(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    yes, no = (split(context, builder, values[i], sig.args[i]) for i in (1, 2))
    real, imag = (
        builder.select(values[0], a or VECTOR(None), b or VECTOR(None))
        for a, b in zip(yes, no, strict=True)
    )
    return join(builder, (real, imag), sig.return_type)


@define(any_lane, lambda kind: types.boolean if kind == mask else None, (Mask,))
def _any_lane(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    bits = builder.bitcast(values[0], ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@define(swap_halves, _same_if_real, (Lanes,))
def _swap_halves(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    order = ir.VectorType(ir.IntType(32), LANES)(swap_halves(np.arange(LANES)).tolist())
    return builder.shuffle_vector(values[0], values[0], order)


@define(load, _if_lanes_array(real_lanes), (types.Array, types.BaseTuple))
def _load(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    return builder.load(_address(context, builder, sig, values), align=8)


@define(store, _if_lanes_array(types.none), (types.Array, types.BaseTuple, types.Any))
def _store(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    vector, _ = split(context, builder, values[2], sig.args[2])
    builder.store(vector, _address(context, builder, sig, values), align=8)
    return context.get_dummy_value()


@define(load_across, lambda array, index: real_lanes, (types.Array, types.BaseTuple))
def _load_across(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    array, (first, *rest) = _array_and_index(context, builder, sig, values)
    last = builder.sub(builder.extract_value(array.shape, 0), first.type(1))
    vector = VECTOR(ir.Undefined)
    for lane in range(LANES):
        row = builder.add(first, first.type(lane))
        row = builder.select(builder.icmp_signed("<", row, last), row, last)
        pointer = cgutils.get_item_pointer(context, builder, sig.args[0], array, [row, *rest])
        number = context.cast(builder, builder.load(pointer), sig.args[0].dtype, types.float64)
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector


@define(gather, _if_lanes_array(real_lanes), (types.Array, types.BaseTuple, Lanes))
def _gather(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    first = builder.bitcast(_address(context, builder, sig, values), VECTOR.element.as_pointer())
    steps = builder.fptosi(values[2], ir.VectorType(ir.IntType(32), LANES))
    vector = VECTOR(ir.Undefined)
    for lane in map(ir.IntType(32), range(LANES)):
        number = builder.load(builder.gep(first, [builder.extract_element(steps, lane)]))
        vector = builder.insert_element(vector, number, lane)
    return vector


@define(prefetch, lambda array, index: types.none, (types.Array, types.BaseTuple))
def _prefetch(context: Any, builder: ir.IRBuilder, sig: Any, values: Any) -> ir.Value:
    pointer = builder.bitcast(_address(context, builder, sig, values), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, keep_in_every_level, as_data = (cgutils.int32_t(n) for n in (0, 3, 1))
    builder.call(function, [pointer, for_reading, keep_in_every_level, as_data])
    return context.get_dummy_value()
