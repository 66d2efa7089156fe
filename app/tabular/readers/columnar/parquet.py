"""Parquet files, measured before they are unpacked."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq

from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.readers.columnar.conversions import value_type
from app.tabular.readers.columnar.schema import EXTENSION_NAME, PARQUET_INTERVAL
from app.tabular.readers.columnar.table import (
    MAX_BATCH_ROWS,
    ColumnarFile,
    open_columnar,
    reading,
)
from app.tabular.readers.content import FileContent
from app.tabular.readers.source import (
    RawTable,
    batch_bytes,
    check_width,
    too_large_error,
)

# Spark's INT96 times reach the year 9999, and nanoseconds only 2262.
_OPTIONS = {"coerce_int96_timestamp_unit": "us", "pre_buffer": False}
_DELTAS = frozenset({"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"})


def open_parquet(
    content: FileContent, options: ReadOptions, earlier: EarlierFile
) -> RawTable:
    with reading("Parquet"):
        parquet = _Parquet(content)
    file = ColumnarFile("Parquet", parquet.schema, parquet.read, content)
    return open_columnar(file, options, earlier)


class _Parquet:
    """Reads columns in batches of a bounded size."""

    def __init__(self, content: FileContent) -> None:
        self._content = content
        with content.open() as file:
            parquet = pq.ParquetFile(file, **_OPTIONS)
            self.schema, self._metadata = parquet.schema_arrow, parquet.metadata
        check_width(len(self.schema))
        metadata = self._metadata
        self._groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
        self._starts = [0, *accumulate(map(_leaf_count, self.schema.types))]
        size = sum(group.total_byte_size for group in self._groups)
        cells = metadata.num_rows * len(self.schema)
        if max(size, cells) > content.max_bytes:
            raise too_large_error(content.max_bytes)

        # Read as dictionaries, a long text repeated in every row can be measured first.
        self._dictionaries: list[int] = []
        for place, field in enumerate(list(self.schema)):
            leaf = self._starts[place]
            if pa.types.is_nested(value_type(field.type)):
                continue
            column = metadata.schema.column(leaf)
            if column.converted_type == "INTERVAL":  # Arrow gives only its bytes.
                marked = field.with_metadata({EXTENSION_NAME: PARQUET_INTERVAL})
                self.schema = self.schema.set(place, marked)
            if column.physical_type == "FIXED_LEN_BYTE_ARRAY":
                size += column.length * metadata.num_rows
            elif column.physical_type == "BYTE_ARRAY":
                if self._can_be_dictionary(leaf, field.type):
                    self._dictionaries.append(leaf)
                else:
                    size += self._measure(leaf, content.max_bytes - size)
        row_bytes = max(size, 8 * cells, 1) / max(metadata.num_rows, 1)
        rows = int(batch_bytes(len(self.schema)) / row_bytes) + 1
        self._batch_rows = min(rows, MAX_BATCH_ROWS)

    def read(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        starts = self._starts
        leaves = [leaf for n in columns for leaf in range(starts[n], starts[n + 1])]
        return self._batches(leaves, self._batch_rows)

    def _batches(self, leaves: list[int], rows: int) -> Iterator[pa.RecordBatch]:
        with self._content.open() as file:
            parquet = pq.ParquetFile(
                file,
                metadata=self._metadata,
                read_dictionary=self._dictionaries,
                buffer_size=1 << 16,
                **_OPTIONS,
            )
            # By place, since a name may stand twice.
            groups = range(len(self._groups))
            yield from parquet.reader.iter_batches(
                rows, groups, column_indices=leaves, use_threads=False
            )

    def _can_be_dictionary(self, leaf: int, kind: pa.DataType) -> bool:
        return not isinstance(kind, pa.BaseExtensionType) and all(
            _DELTAS.isdisjoint(group.column(leaf).encodings) for group in self._groups
        )

    def _measure(self, leaf: int, room: int) -> int:
        """A column's unpacked size.

        One cell may be as long as its whole chunk, so batches must be short.
        """
        chunks = [group.column(leaf) for group in self._groups]
        longest = max((chunk.total_uncompressed_size for chunk in chunks), default=0)
        stored = max((chunk.total_compressed_size for chunk in chunks), default=0)
        rows = max(64 << 20, 256 * stored) // max(longest, 1) + 1
        size = 0
        for batch in self._batches([leaf], min(rows, MAX_BATCH_ROWS)):
            size += batch.nbytes
            if size > room:
                raise too_large_error(self._content.max_bytes)
        return size


def _leaf_count(kind: pa.DataType) -> int:
    """How many of Parquet's columns hold one of this type."""
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(n).type) for n in range(kind.num_fields)) or 1
