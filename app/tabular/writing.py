"""Tables out: CSV, Parquet and Arrow as streams of bytes, and rows for JSON."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from app.tabular.parsing import text as texts
from app.tabular.parsing.arrow_types import as_text
from app.tabular.parsing.cells import Cells
from app.tabular.readers.columnar.conversions import unpacked_size
from app.tabular.stored import parquet_writer, row_groups

_SLICE_BYTES = 8 << 20


def csv_chunks(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """CSV in UTF-8, with text escaped so that no spreadsheet runs it as a formula."""
    names = _text_cells(pa.array(schema.names, pa.string())).to_pylist()
    yield f"{','.join(names)}\n".encode()
    for batch in chain.from_iterable(map(_bounded_slices, batches)):
        columns = [_csv_cells(column).fill_null("") for column in batch.columns]
        lines = pc.binary_join_element_wise(*columns, ",")
        # A row of bare commas is a blank row to a reader, and not a row of nulls.
        blank = "," * (len(columns) - 1)
        lines = pc.if_else(pc.equal(lines, blank), f'""{blank}', lines)
        yield texts.buffers(pc.binary_join_element_wise(lines, "\n", ""))[0].tobytes()


def parquet_chunks(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[bytes]:
    sink = _DrainableBuffer()
    with parquet_writer(sink, schema) as writer:
        for group in row_groups(batches):
            writer.write_table(group)
            yield sink.drain()
    yield sink.drain()


def arrow_chunks(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[bytes]:
    """Arrow's streaming format."""
    sink = _DrainableBuffer()
    with pa.ipc.new_stream(sink, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            yield sink.drain()
    yield sink.drain()


def json_rows(table: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """Rows of values that JSON can hold, with dates in ISO 8601."""
    batches = table.to_batches() if isinstance(table, pa.Table) else [table]
    rows: list[dict[str, Any]] = []
    names = table.schema.names
    for batch in batches:
        columns = [
            (
                as_text(cells.array)
                if cells.native in ("datetime", None)
                else cells.array
            ).to_pylist()
            for cells in map(Cells, batch.columns)
        ]
        rows += (
            dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)
        )
    return rows


def text_bytes(batch: pa.RecordBatch) -> int:
    """Roughly its size as text, in which every row spells out its categories."""
    return sum(
        unpacked_size(column) if pa.types.is_dictionary(column.type) else column.nbytes
        for column in batch.columns
    )


def _bounded_slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """None is empty, and only a single row can be large as text."""
    if len(batch) > 1 and text_bytes(batch) > _SLICE_BYTES:
        yield from _bounded_slices(batch.slice(0, len(batch) // 2))
        yield from _bounded_slices(batch.slice(len(batch) // 2))
    elif len(batch):
        yield batch


def _csv_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):  # Sets of labels, as JSON.
        return _text_cells(Cells(column.to_pylist()).array)
    cells = Cells(column)
    if pa.types.is_dictionary(cells.array.type):
        return _text_cells(cells.array.dictionary).take(cells.array.indices)
    return as_text(cells.array) if cells.native else _text_cells(cells.array)


def _text_cells(text: pa.Array) -> pa.Array:
    # The apostrophe marks text for a spreadsheet, and our reader takes it off again.
    text = pc.replace_substring_regex(text, r"^('*[-=+@]|\s+[-=+@]|[\t\r])", r"'\1")
    # A spreadsheet may split on any of these, and find a formula in the second half.
    special = pc.match_substring_regex(text, r'[",;|\t\r\n]')
    quoted = pc.binary_join_element_wise(
        '"', pc.replace_substring(text, '"', '""'), '"', ""
    )
    return pc.if_else(special, quoted, text)


class _DrainableBuffer(io.RawIOBase):
    """An in-memory file. `drain` returns and clears what was written."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(self._parts[-1])

    def drain(self) -> bytes:
        data, self._parts = b"".join(self._parts), []
        return data
