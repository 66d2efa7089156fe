"""Parquet and Arrow files, whose columns come with types."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.errors import Notice
from app.tabular.options import ReadOptions
from app.tabular.parsing.arrow_types import is_readable
from app.tabular.parsing.text import quote
from app.tabular.readers.content import FileContent
from app.tabular.readers.source import (
    RawBatch,
    RawTable,
    batch_bytes,
    check_width,
    no_rows_error,
    too_large_error,
    unreadable_error,
)

_FAILURES = (pa.ArrowException, OSError, UnicodeError)
_MAX_BATCH_ROWS = 1 << 17
_FRAME_MAGICS = (0x184D2204, 0xFD2FB528)  # LZ4 and Zstandard.


def open_parquet(content: FileContent, options: ReadOptions) -> RawTable:
    try:
        with _open(content) as file:
            parquet = pq.ParquetFile(file)
            schema, metadata = parquet.schema_arrow, parquet.metadata
    except _FAILURES as error:
        raise unreadable_error("Parquet", error) from None
    check_width(len(schema))
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    cells = metadata.num_rows * len(schema)
    if max(size, cells) > content.max_bytes:
        raise too_large_error(content.max_bytes)
    row_bytes = max(size, 8 * cells, 1) / max(metadata.num_rows, 1)
    rows = min(int(batch_bytes(len(schema)) / row_bytes) + 1, _MAX_BATCH_ROWS)
    # Read as dictionaries, a long text repeated in every row can be measured first.
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    text = [n for n, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]

    def read() -> Iterator[pa.RecordBatch]:
        with _open(content) as file:
            parquet = pq.ParquetFile(
                file,
                metadata=metadata,
                read_dictionary=text,
                buffer_size=1 << 16,
                pre_buffer=False,
            )
            yield from parquet.iter_batches(rows, use_threads=False)

    return _source("Parquet", schema, read, content, options)


def open_arrow(content: FileContent, options: ReadOptions) -> RawTable:
    def read() -> Iterator[pa.RecordBatch]:
        with _open(content) as file:
            file.seek(8 if content.head.startswith(b"ARROW1") else 0)
            yield from pa.ipc.open_stream(file)

    _check_compressed_size(content)
    try:
        first = next(read(), None)
    except _FAILURES as error:
        raise unreadable_error("Arrow", error) from None
    if first is None:
        raise no_rows_error()
    return _source("Arrow", first.schema, read, content, options)


def _open(content: FileContent) -> pa.NativeFile:
    origin = content.origin
    return (
        pa.OSFile(str(origin)) if isinstance(origin, Path) else pa.BufferReader(origin)
    )


def _check_compressed_size(content: FileContent) -> None:
    """Add up what an Arrow file's compressed buffers claim, before any is unpacked.

    Each starts on a multiple of 8 bytes with its full size, then its codec's magic.
    """
    total, last = 0, b""
    for block in content.blocks(1 << 22):
        words = np.frombuffer(last + block[: len(block) & ~7], "<u8")
        magic = words[1:] & 0xFFFFFFFF
        # A plain integer that happens to equal a magic has nothing in its upper half.
        framed = np.isin(magic, _FRAME_MAGICS) & (words[1:] != magic)
        sizes = words[:-1][framed]
        total += int(sizes[sizes < 1 << 40].sum())
        last = block[-8:]
    if total > content.max_bytes:
        raise too_large_error(content.max_bytes)


def _source(
    format_name: str,
    schema: pa.Schema,
    read: Callable[[], Iterable[pa.RecordBatch]],
    content: FileContent,
    options: ReadOptions,
) -> RawTable:
    kept, notices = [], []
    for index, column in enumerate(schema):
        if not is_readable(column.type):
            message = f"Left out {quote(column.name)}: its cells are not single values."
            notices.append(
                Notice(code="skipped_column", message=message, column=column.name)
            )
        elif not column.name.startswith("__index_level_"):  # A data frame's row labels.
            kept.append(index)
    if not kept:
        raise no_rows_error()

    def batch(rows: pa.RecordBatch, first: int) -> RawBatch:
        return RawBatch(rows.columns, lambda row: f"row {first + row}")

    def batches() -> Iterator[RawBatch]:
        first, size = 1, 0
        try:
            for whole in read():
                chosen = whole.select(kept)
                chosen.validate(full=True)
                size += sum(map(_unpacked_size, chosen.columns))
                if size > content.max_bytes:
                    raise too_large_error(content.max_bytes)
                for start in range(0, len(chosen), _MAX_BATCH_ROWS):
                    yield batch(chosen.slice(start, _MAX_BATCH_ROWS), first + start)
                first += len(chosen)
        except _FAILURES as error:
            raise unreadable_error(format_name, error) from None

    columns = [schema.field(index) for index in kept]
    names, types = [c.name for c in columns], [c.type for c in columns]
    return RawTable(names, batches, options, notices, types)


def _unpacked_size(column: pa.Array) -> int:
    """The least that a column would take as CSV."""
    if pa.types.is_dictionary(column.type) and column.type.value_type == pa.string():
        lengths = pc.binary_length(column.dictionary).take(column.indices)
        return len(column) + int(pc.sum(lengths, min_count=0).as_py())
    return len(column)
