"""Between Arrow and NumPy.

Numbers cross as raw buffers, because pyarrow's own conversions import pandas where it is
installed, which would take a third of a short run.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from higgskit.errors import InputError
from higgskit.io.table import Column, Lists

_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def to_arrow(values: np.ndarray) -> pa.Array:
    if values.dtype.kind not in "iuf":
        is_text = values.dtype == object and not any(isinstance(v, np.ndarray) for v in values[:1])
        return pa.array(values, pa.string() if is_text else None)
    buffer = pa.py_buffer(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_batch(columns: Mapping[str, np.ndarray], schema: pa.Schema | None = None) -> pa.RecordBatch:
    """With a `schema`, only the columns of another type are cast, which spares a slow import."""
    arrays = [to_arrow(values) for values in columns.values()]
    return pa.RecordBatch.from_arrays(arrays, list(columns) if schema is None else None, schema)


def to_numpy(array: pa.Array) -> np.ndarray:
    """Missing numbers become NaN and missing text is empty."""
    kind = array.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return array.to_numpy(zero_copy_only=False) if array.null_count else np.from_dlpack(array)
    if pa.types.is_boolean(kind):
        return to_numpy(array.cast(pa.uint8())) == 1
    if pa.types.is_null(kind) or pa.types.is_decimal(kind):
        return to_numpy(array.cast(pa.float64()))
    if pa.types.is_dictionary(kind):
        return to_numpy(array.dictionary_decode())
    return array.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False)


def leaves(schema: pa.Schema | pa.StructType) -> dict[str, tuple[str, ...]]:
    """The path to each column, by name. A member of a struct is called `struct.member`."""
    paths = {}
    for column in schema:
        kind = column.type.value_type if isinstance(column.type, _LIST_TYPES) else column.type
        if pa.types.is_struct(kind):
            for name, path in leaves(kind).items():
                paths[f"{column.name}.{name}"] = (column.name, *path)
        else:
            paths[column.name] = (column.name,)
    return paths


def leaf_column(batch: pa.RecordBatch, path: tuple[str, ...], place: str) -> Column:
    """One of `leaves`."""
    array, counts = batch.column(path[0]), None
    for member in (*path[1:], None):
        if isinstance(array.type, _LIST_TYPES) and counts is None:
            counts = np.nan_to_num(to_numpy(array.value_lengths())).astype(np.int64)
            array = array.flatten()
        if member is not None and pa.types.is_struct(array.type):
            array = array.flatten()[array.type.get_field_index(member)]
    if pa.types.is_nested(array.type):
        raise InputError(f"{place}: the column {'.'.join(path)} nests deeper than one list")
    return to_numpy(array) if counts is None else Lists(counts, to_numpy(array))
