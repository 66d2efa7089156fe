"""The one path from a request's rows, in any form, to the matrix that a model takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import chain
from operator import iadd, itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.tabular.columns import Spelling
from app.tabular.faults import until_refused
from app.tabular.fields import Field
from app.tabular.parsing.cell_faults import CellFaults
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.text import normalize
from app.tabular.readers.source import RawBatch
from app.tabular.rows import sent_columns
from app.tabular.rows.column_matching import match_columns, missing_feature_error
from app.tabular.rows.converters import ColumnValues
from app.tabular.rows.file_locale import FileLocale
from app.tabular.rows.findings import Findings
from app.tabular.rows.matrix import FEW_ROWS, MatrixMaker, Rows

__all__ = ["RowReader", "Rows"]

type _Getter = Callable[[Any], Sequence[Any]]

_ARROW_BLOCK_CELLS = 1 << 20
_REMEMBERED_CHARACTERS = 16_384
_REMEDIES = {
    "decimal": "Write it as 1234 or 1.2340.",
    "day_first": "Write it as 2024-01-31.",
}
_FILE_REMEDIES = {
    "types": "Mend the cell, or list its text in the `missing` option.",
    "missing": "Mend the cell, or list its text in the `missing` option.",
    "decimal": "Write it as 1234 or 1.2340, or set the `decimal` option.",
    "day_first": "Write it as 2024-01-31, or set the `day_first` option.",
}


class RowReader:
    """Reads rows for one model. It can be shared between threads."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = tuple(fields)
        self._names = [field.name for field in fields]
        self._pick = _tuple_getter(self._names)
        # Callers send the same `columns` again and again. None picks them all.
        self._last_header: tuple[list[str], _Getter | None] = self._names, None
        self._matrix = MatrixMaker(fields)
        # A file's own cells decide what 01/02/2024 means in it.
        self._has_date_order = any(f.spelling.day_first is not None for f in fields)

    def from_records(self, rows: Any) -> Rows:
        """Read `[{"age": 39}, ...]`, straight from a JSON parser."""
        if type(rows) is not list or not rows:
            raise _malformed("`rows` must be a list of one or more objects.", "rows")
        try:
            pick = self._pick
            if len(rows) > FEW_ROWS:
                # The parser interns its keys, and a lookup by identity is faster.
                keys = {key: key for key in rows[0]}
                pick = _tuple_getter([keys[name] for name in self._names])
            cells: list[Any] = reduce(iadd, map(pick, rows), [])
        except KeyError, TypeError:
            cells = [
                c for n, row in enumerate(rows) for c in self._pick_normalized(row, n)
            ]
        read = self._from_cells(cells, len(rows), "rows")
        read.sent = partial(sent_columns.from_records, rows)
        return read

    def from_lists(self, columns: Any, data: Any) -> Rows:
        """Read `["age", ...]` and `[[39, ...], ...]`, straight from a JSON parser."""
        header, pick = self._last_header
        if columns != header:
            if type(columns) is not list or set(map(type, columns)) - {str}:
                raise _malformed("`columns` must be a list of names.", "columns")
            pick = _tuple_getter(match_columns(self._names, columns))
            pick = None if columns == self._names else pick
            if len(columns) + sum(map(len, columns)) <= _REMEMBERED_CHARACTERS:
                self._last_header = columns, pick
        if type(data) is not list or not data:
            raise _malformed("`data` must be a list of one or more rows.", "data")
        width = len(columns)
        cells: list[Any] = []
        for row in data:
            if type(row) is not list or len(row) != width:
                index = next(n for n, other in enumerate(data) if other is row)
                detail = (
                    f"Row {index} must be a list of {width} values, as in `columns`."
                )
                raise _malformed(detail, "data", index)
            cells += pick(row) if pick else row
        read = self._from_cells(cells, len(data), "data")
        read.sent = partial(sent_columns.from_lists, columns, data)
        return read

    def from_columns(self, columns: Mapping[str, ColumnValues]) -> Rows:
        """Read named columns of equal length: JSON values, or arrays of numbers."""
        header, given = list(columns), list(columns.values())
        chosen = [given[i] for i in match_columns(self._names, header)]
        rows = len(given[0])
        if rows <= FEW_ROWS and all(type(column) is list for column in chosen):
            cells = list(chain.from_iterable(zip(*chosen, strict=True)))
            read = self._from_cells(cells, rows, "data")
        else:
            read = self._convert_columns(chosen, rows, "data")
        read.sent = partial(sent_columns.from_columns, header, given)
        return read

    def from_matrix(self, names: Sequence[str], matrix: NDArray[Any]) -> Rows:
        """Read an array of numbers or booleans, of shape (rows, len(names))."""
        is_plain = self._matrix.takes_plain_numbers and matrix.dtype.kind != "b"
        if is_plain and names == self._names and not np.isinf(matrix).any():
            sent = partial(sent_columns.from_columns, names, matrix.T)
            return Rows(matrix.astype(np.float64, order="C"), [], {}, sent)
        return self.from_columns(dict(zip(names, matrix.T, strict=True)))

    def from_arrow(self, table: pa.Table | pa.RecordBatch) -> Rows:
        """Read Arrow columns of any type."""
        indices = match_columns(self._names, table.schema.names)
        values = np.empty((len(table), len(indices)))
        table, findings, start = table.select(indices), Findings(), 0
        # In blocks, so that the strided writes of each column stay within the cache.
        size = max(1 << 13, _ARROW_BLOCK_CELLS // max(1, len(indices)))
        for batch in table.to_batches() if isinstance(table, pa.Table) else [table]:
            for offset in range(0, len(batch), size):
                block = batch.slice(offset, size)
                part = values[start : start + len(block)]
                errors = self._matrix.fill(part, findings, partial(self._cells, block))
                if error := next(iter(errors.values()), None):
                    error.row += start
                    raise error.refusal("row {}".format)
                start += len(block)
        return Rows(values, findings.warnings, findings.texts)

    def from_batch(
        self, batch: RawBatch, indices: list[int], locale: FileLocale
    ) -> Rows:
        """Read some rows of a file. `indices` holds each field's place in them."""
        is_plain = locale.is_plain and not self._has_date_order
        if is_plain and type(batch.columns[0]) is tuple:
            columns = [batch.columns[index] for index in indices]
            cells = list(chain.from_iterable(zip(*columns, strict=True)))
            if rows := self._matrix.fast_path(cells, len(batch)):
                return rows
        values, findings = np.empty((len(batch), len(indices))), Findings()
        if errors := self._matrix.fill(values, findings, partial(locale.cells, batch)):
            self._refuse_file(locale)
            raise next(iter(errors.values())).refusal(batch.locate)
        return Rows(values, findings.warnings, findings.texts)

    def _refuse_file(self, locale: FileLocale) -> None:
        """Go through all of a file that has a bad cell, to name the others too."""
        table, faults = locale.table, CellFaults()
        for batch in until_refused(table.batches(), table.faults):
            values = np.empty((len(batch), len(self.fields)))
            errors = self._matrix.fill(values, Findings(), partial(locale.cells, batch))
            faults.add(errors, batch.locate)
        faults.refuse(table.faults, _FILE_REMEDIES)

    def _cells(self, block: pa.RecordBatch, index: int) -> tuple[Cells, Spelling]:
        spelling = self.fields[index].spelling
        return Cells(block.column(index), spelling.missing), spelling

    def _from_cells(self, cells: list[Any], rows: int, key: str) -> Rows:
        """Read JSON values that are in row-major order."""
        if read := self._matrix.fast_path(cells, rows):
            return read
        width = len(self._names)
        columns = (cells[index::width] for index in range(width))
        return self._convert_columns(columns, rows, key)

    def _convert_columns(
        self, columns: Iterable[ColumnValues], rows: int, key: str
    ) -> Rows:
        """Read one column for each field. `key` starts the `loc` of an error."""
        try:
            return self._matrix.from_values(columns, rows)
        except BadCellError as error:
            remedy = _REMEDIES.get(error.option or "", "")
            detail = f"{error.describe(f'row {error.row}')} {remedy}".strip()
            loc = (key, error.row, error.column)
            raise InvalidInputError(error.code, detail, loc) from None

    def _pick_normalized(self, row: Any, index: int) -> Sequence[Any]:
        if type(row) is not dict:
            raise _malformed(f"Row {index} must be an object of values.", "rows", index)
        row = {normalize(key): value for key, value in row.items()} | row
        if absent := [name for name in self._names if name not in row]:
            extra, loc = row.keys() - self._names, ("rows", index, absent[0])
            raise missing_feature_error(f"Row {index}", absent, extra, loc)
        return self._pick(row)


def _tuple_getter(keys: Sequence[Any]) -> _Getter:
    """`itemgetter`, but giving a sequence for any number of keys."""
    return (
        itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]
    )


def _malformed(detail: str, *loc: str | int) -> InvalidInputError:
    return InvalidInputError("invalid_rows", detail, loc)
