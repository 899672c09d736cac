"""Parquet files, with flat, list or struct columns."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from higgskit.io import table
from higgskit.io.arrow import leaf_column, leaves, to_batch
from higgskit.io.table import Columns, Piece, Sink, Table, blaming_the_file, with_momentum_names


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        self._path = path
        with blaming_the_file(f"{path}, footer"), pq.ParquetFile(path) as file:
            self._leaves = with_momentum_names(leaves(file.schema_arrow))
            super().__init__(str(path), "Parquet", list(self._leaves), size=file.metadata.num_rows)

    def pieces(self, names: Sequence[str], any_type: Set[str] = frozenset()) -> Iterator[Piece]:
        stored = list(dict.fromkeys(self._leaves[name][0] for name in names))
        # A buffer makes pyarrow read page by page, however large a row group is. A page that
        # does not fit into it is spared a copy.
        with pq.ParquetFile(
            self._path, buffer_size=1 << 14, pre_buffer=False, page_checksum_verification=True
        ) as file:
            size, done = file.metadata.num_rows, 0
            floats = _integers_with_gaps(file, stored)
            batches = file.iter_batches(table.PIECE_ENTRIES, columns=stored, use_threads=False)
            while done < size:
                with blaming_the_file(f"{self.place}, after entry {done}"):
                    batch = next(batches)
                done += len(batch)
                for name in floats:
                    index = batch.schema.get_field_index(name)
                    batch = batch.set_column(index, name, batch[name].cast("float64", safe=False))
                yield Piece(partial(self._load, batch, names), done / size)

    def _load(self, batch: pa.RecordBatch, names: Sequence[str]) -> Columns:
        return {name: leaf_column(batch, self._leaves[name], self.place) for name in names}


def _integers_with_gaps(file: pq.ParquetFile, names: Sequence[str]) -> set[str]:
    """A null becomes NaN, so such a column must be floats from its first piece on."""
    schema, metadata = file.schema_arrow, file.metadata
    integers = {name for name in names if pa.types.is_integer(schema.field(name).type)}
    chunks = (
        metadata.row_group(group).column(index)
        for index in range(metadata.num_columns)
        if file.schema.column(index).path in integers
        for group in range(metadata.num_row_groups)
    )
    return {c.path_in_schema for c in chunks if c.is_stats_set and c.statistics.null_count}


@contextmanager
def parquet_sink(
    path: Path, first: Mapping[str, np.ndarray], metadata: Mapping[str, Any]
) -> Iterator[Sink]:
    """`first` gives the names and types. Measured floats do not compress, so they are left raw."""
    schema = pa.schema(field.with_nullable(False) for field in to_batch(first).schema)
    codecs = {name: "none" if v.dtype.kind == "f" else "snappy" for name, v in first.items()}
    with pq.ParquetWriter(
        path,
        schema,
        use_dictionary=False,
        compression=codecs,
        write_statistics=False,
        write_batch_size=table.PIECE_ENTRIES,
        store_schema=False,
    ) as writer:
        yield lambda columns: writer.write_batch(to_batch(columns, schema))
        writer.add_key_value_metadata({"higgskit": json.dumps(metadata)})
