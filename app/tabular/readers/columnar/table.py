"""The table in a columnar file: every column of it that can be read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from app.errors import InvalidInputError, Notice
from app.tabular.earlier import EarlierFile
from app.tabular.faults import MOST_FAULTS
from app.tabular.options import ReadOptions
from app.tabular.parsing.text import normalize, quote
from app.tabular.readers.columnar import conversions
from app.tabular.readers.columnar.conversions import UnreadableColumnError
from app.tabular.readers.columnar.schema import FileColumn, data_columns
from app.tabular.readers.content import FileContent
from app.tabular.readers.encoding import HEAD_BYTES
from app.tabular.readers.source import (
    RawBatch,
    RawTable,
    check_width,
    no_rows_error,
    too_large_error,
    unreadable_error,
)

MAX_BATCH_ROWS = 1 << 17


@dataclass(frozen=True)
class ColumnarFile:
    """An opened file. `read` gives the columns at some places of `schema`."""

    format_name: str
    schema: pa.Schema
    read: Callable[[Sequence[int]], Iterator[pa.RecordBatch]]
    content: FileContent


@contextmanager
def reading(format_name: str) -> Iterator[None]:
    """Turn Arrow's failures into a refusal of the file."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        # Arrow cannot open such a file at all, so it cannot skip the column either.
        is_wide = "more than 64 bits" in str(error)
        cause = "it has a column of 128-bit integers. Cast that to Int64 or to text."
        raise unreadable_error(format_name, cause if is_wide else error) from None


def open_columnar(
    file: ColumnarFile, options: ReadOptions, earlier: EarlierFile
) -> RawTable:
    check_width(len(file.schema))
    with reading(file.format_name):
        columns, row_labels = data_columns(file.schema)
        reasons = {c: "its cells are not single values" for c in columns if c.is_nested}
        flat = [column for column in columns if column not in reasons]
        # A column's last cell may make it unreadable, so finding out takes a pass.
        held = _read_at_once(file, flat)
        if held is None and (doubtful := [c for c in flat if not c.is_plain_number]):
            reasons |= _try_columns(file, doubtful, _Budget(file.content.max_bytes))
    skipped = {column: reasons[column] for column in columns if column in reasons}
    kept = [column for column in columns if column not in reasons]
    _reject_loss(skipped, kept, earlier.required)

    def batch(arrays: list[pa.Array], first: int) -> RawBatch:
        rows = np.arange(first, first + len(arrays[0]))
        labels = [pa.array(index.start + index.step * rows) for index in row_labels]
        return RawBatch(arrays + labels, lambda row: f"row {first + row + 1}")

    def batches() -> Iterator[RawBatch]:
        first = 0
        with reading(file.format_name):
            for arrays in held or _converted(file, kept):
                yield batch(arrays, first)
                first += len(arrays[0])

    notices = [
        Notice(
            code="skipped_column",
            message=f"Left out {quote(column.name)}: {reason}.",
            column=column.name,
        )
        for column, reason in skipped.items()
    ]
    header = [column.name for column in kept] + [
        str(index.name) for index in row_labels
    ]
    types = [column.declared for column in kept] + [pa.int64()] * len(row_labels)
    return RawTable(header, batches, options, notices, types, has_nulls=True)


class _Budget:
    """Counts what one pass over a file unpacks to."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._size = max_bytes, 0

    def admit(self, array: pa.Array, column: FileColumn) -> pa.Array:
        """The array, once it is known to be sound and to fit."""
        array.validate()
        self._size += conversions.unpacked_size(array)
        if self._size > self._max_bytes:
            raise too_large_error(self._max_bytes)
        # Durations that are stored as times of day would not pass.
        array.validate(full=column.decode is not conversions.as_duration)
        return array


def _converted(
    file: ColumnarFile, columns: list[FileColumn]
) -> Iterator[list[pa.Array]]:
    budget = _Budget(file.content.max_bytes)
    for whole in file.read([column.place for column in columns]):
        pairs = zip(columns, whole.columns, strict=True)
        arrays = [column.convert(budget.admit(a, column)) for column, a in pairs]
        for start in range(0, len(whole), MAX_BATCH_ROWS):
            yield [array.slice(start, MAX_BATCH_ROWS) for array in arrays]


def _read_at_once(
    file: ColumnarFile, columns: list[FileColumn]
) -> list[list[pa.Array]] | None:
    """The only batch of a small, sound file, as most requests are."""
    if columns and len(file.content.head) < HEAD_BYTES:
        with suppress(UnreadableColumnError, pa.ArrowException, OSError):
            if len(batches := list(islice(_converted(file, columns), 2))) == 1:
                return batches
    return None


def _try_columns(
    file: ColumnarFile, columns: list[FileColumn], budget: _Budget
) -> dict[FileColumn, str]:
    """Why each that fails cannot be read."""
    reasons: dict[FileColumn, str] = {}
    try:
        for batch in file.read([column.place for column in columns]):
            for column, array in zip(columns, batch.columns, strict=True):
                if column in reasons:
                    continue
                try:
                    column.convert(budget.admit(array, column))
                except (UnreadableColumnError, pa.ArrowException) as error:
                    reasons[column] = conversions.reason_of(error)
    except (OSError, pa.ArrowNotImplementedError) as error:
        # An encoding that Arrow lacks fails the whole batch, and names no column.
        if "implemented" not in str(error):
            raise
        if len(columns) == 1:
            return {columns[0]: conversions.reason_of(error)}
        half = len(columns) // 2
        return _try_columns(file, columns[:half], budget) | _try_columns(
            file, columns[half:], budget
        )
    return reasons


def _reject_loss(
    skipped: dict[FileColumn, str], kept: list[FileColumn], required: Sequence[str]
) -> None:
    """Raise if the columns that are left will not do."""
    if not skipped and not kept:
        raise no_rows_error()
    absent = set(required) - {normalize(column.name) for column in kept}
    needed = {name.casefold() for name in absent}
    lost = [c for c in skipped if not kept or normalize(c.name).casefold() in needed]
    if lost:
        lines = [f"Column {quote(c.name)} cannot be read: {skipped[c]}." for c in lost]
        lines[MOST_FAULTS:] = ["There are more."] * (len(lines) > MOST_FAULTS)
        start = [] if kept else ["None of the file's columns can be read."]
        raise InvalidInputError("unreadable_column", " ".join(start + lines))
