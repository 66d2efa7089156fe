"""A dataset's typed Parquet file: writing it, and reading it back."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from app.tabular.columns import Column, Profile
from app.tabular.parsing.arrow_types import ARROW_TYPES
from app.tabular.parsing.text import normalize
from app.tabular.readers.source import batch_bytes

# What a sample may decode, unless that is fewer row groups than these.
_MOST_SAMPLED_CELLS = 20_000_000
_FEWEST_SAMPLED_GROUPS = 8


@dataclass(frozen=True)
class StoredTable:
    """A typed table on disk. Category columns come back dictionary-encoded."""

    path: Path
    profile: Profile

    @property
    def rows(self) -> int:
        return self.profile.rows

    @property
    def columns(self) -> list[Column]:
        return self.profile.columns

    @property
    def chosen_types(self) -> set[str]:
        return set(map(normalize, self.profile.options.types))

    def schema(self, names: Sequence[str] | None = None) -> pa.Schema:
        """The types of the named columns, or of all."""
        types = {column.name: ARROW_TYPES[column.type] for column in self.columns}
        return pa.schema((n, types[n]) for n in (types if names is None else names))

    def read(self, names: Sequence[str] | None = None) -> pa.Table:
        """Whole columns. All chunks of a category share one dictionary."""
        with pq.ParquetFile(self.path, memory_map=True) as file:
            table = file.read(names)
        return table.unify_dictionaries()

    def batches(self, names: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """The named columns, or all, a few megabytes at a time."""
        with pq.ParquetFile(self.path) as file:
            for group in range(file.num_row_groups):
                yield from file.read_row_group(group, names).to_batches()

    def slice(self, offset: int, limit: int) -> pa.Table:
        """Up to `limit` rows, reading only the row groups that hold them."""
        parts = [self.schema().empty_table()]
        with pq.ParquetFile(self.path) as file:
            for group in range(file.num_row_groups):
                size = file.metadata.row_group(group).num_rows
                if offset < size and limit > 0:
                    parts.append(file.read_row_group(group).slice(offset, limit))
                    limit -= len(parts[-1])
                offset = max(0, offset - size)
        return pa.concat_tables(parts)

    def sample(self, names: Sequence[str], rows: int) -> pa.Table:
        """About so many random rows, in the file's order and the same every time.

        Of a large file, only some row groups are read, spread through all of it.
        """
        rng, schema = np.random.default_rng(0), self.schema(names)
        # As text, a few rows do not bring their row group's whole dictionary along.
        plain = pa.schema(
            c.with_type(pa.string()) if pa.types.is_dictionary(c.type) else c
            for c in schema
        )
        parts = [plain.empty_table()]
        with pq.ParquetFile(self.path) as file:
            total = file.num_row_groups
            affordable = total * _MOST_SAMPLED_CELLS // (self.rows * len(names))
            count = min(max(affordable, _FEWEST_SAMPLED_GROUPS), total)
            edges = np.arange(count + 1) * total // count
            groups = rng.integers(edges[:-1], edges[1:]).tolist()
            share = rows / sum(file.metadata.row_group(g).num_rows for g in groups)
            for group in groups:
                part = file.read_row_group(group, names)
                kept = np.flatnonzero(rng.random(len(part)) < share)
                parts.append(part.take(kept).cast(plain))
        return pa.concat_tables(parts).combine_chunks().cast(schema)


def parquet_writer(
    sink: object, schema: pa.Schema, uncompressed: Collection[str] = ()
) -> pq.ParquetWriter:
    """The columns named in `uncompressed` are not compressed."""
    # Dictionaries of numbers, and statistics that nobody reads, would double the time.
    categories = [c.name for c in schema if pa.types.is_dictionary(c.type)]
    return pq.ParquetWriter(
        sink,
        schema,
        use_dictionary=categories,
        compression={
            n: "none" if n in uncompressed else "snappy" for n in schema.names
        },
        write_statistics=False,
        write_batch_size=8192,
    )


def open_sink(path: Path) -> pa.NativeFile:
    """Buffered, since a wide table is written in thousands of small pieces."""
    return pa.output_stream(path, compression=None, buffer_size=1 << 20)


def incompressible(sample: pa.Table) -> set[str]:
    """The columns of numbers that compression would shrink by less than a fifth."""
    return {
        name
        for name, column in zip(sample.column_names, sample.columns, strict=True)
        if not pa.types.is_dictionary(column.type)
        and len(pa.compress(data := column.chunk(0).buffers()[1], "snappy"))
        > 0.8 * len(data)
    }


def row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Batches of any size, gathered or cut to a size that is good to stream."""
    pending: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        target = batch_bytes(batch.num_columns)
        nbytes = batch.nbytes
        step = max(1, len(batch) * 3 * target // max(nbytes, 1))
        for start in range(0, len(batch), step):
            pending.append(batch.slice(start, step))
            size += nbytes * len(pending[-1]) // len(batch)
            if size >= target // 2:
                yield pa.Table.from_batches(pending).combine_chunks()
                pending, size = [], 0
    if pending:
        yield pa.Table.from_batches(pending).combine_chunks()
