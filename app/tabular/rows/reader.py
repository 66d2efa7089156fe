"""The one path from a request's rows, in any form, to the matrix that a model takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import iadd, itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.errors import InvalidInputError, Notice
from app.tabular.fields import Field
from app.tabular.parsing.cells import Cells, RawColumn
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.text import normalize
from app.tabular.readers.source import RawBatch
from app.tabular.rows.column_matching import match_columns, missing_feature_error
from app.tabular.rows.converters import (
    FAST_PATH_ERRORS,
    ColumnValues,
    Converter,
    Floats,
    pack_floats,
)
from app.tabular.rows.file_locale import FileLocale
from app.tabular.rows.texts import Texts, read_string, read_texts
from app.tabular.rows.unseen import first_unseen, unseen_category_notice

_FEW_ROWS = 16
_ARROW_BLOCK_CELLS = 1 << 20
_NUMBERS = {float, int}


@dataclass(slots=True)
class Rows:
    """Rows as a model takes them: C-contiguous float64, of shape (rows, fields).

    Missing is NaN, a boolean 0 or 1, a datetime its microseconds since 1970 in UTC,
    and a category its index in the field's `categories`, or -1 if it has none.
    Where words are read, any other value is a negative key into `texts`.
    """

    values: Floats
    warnings: list[Notice]
    texts: Texts

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        texts = {key: text for rows in parts for key, text in rows.texts.items()}
        warnings = [warning for rows in parts for warning in rows.warnings]
        return cls(np.concatenate([rows.values for rows in parts]), warnings, texts)


class RowReader:
    """Reads rows for one model. It can be shared between threads."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = tuple(fields)
        self._names = [field.name for field in fields]
        self._converters = [Converter(field) for field in fields]
        self._pick = _tuple_getter(self._names)
        self._cell_parsers = [converter.parse_cell for converter in self._converters]
        # A JSON number needs no parsing, unless some number stands for "missing".
        is_plain = [
            c.is_numeric and not c.field.spelling.missing for c in self._converters
        ]
        self._plain = [index for index, plain in enumerate(is_plain) if plain]
        self._parsed = [
            (index, self._cell_parsers[index])
            for index, plain in enumerate(is_plain)
            if not plain
        ]
        # A file's own cells decide what 01/02/2024 means in it.
        self._has_date_order = any(f.spelling.day_first is not None for f in fields)

    def from_records(self, rows: Any) -> Rows:
        """Read `[{"age": 39}, ...]`, straight from a JSON parser."""
        if type(rows) is not list or not rows:
            raise _malformed("`rows` must be a list of one or more objects.", "rows")
        try:
            pick = self._pick
            if len(rows) > _FEW_ROWS:
                # The parser interns its keys, and a lookup by identity is faster.
                keys = {key: key for key in rows[0]}
                pick = _tuple_getter([keys[name] for name in self._names])
            cells: list[Any] = reduce(iadd, map(pick, rows), [])
        except KeyError, TypeError:
            cells = [
                c for n, row in enumerate(rows) for c in self._pick_normalized(row, n)
            ]
        return self._from_cells(cells, len(rows), "rows")

    def from_lists(self, columns: Any, data: Any) -> Rows:
        """Read `["age", ...]` and `[[39, ...], ...]`, straight from a JSON parser."""
        in_order = columns == self._names
        if not in_order and (
            type(columns) is not list or set(map(type, columns)) - {str}
        ):
            raise _malformed("`columns` must be a list of names.", "columns")
        if type(data) is not list or not data:
            raise _malformed("`data` must be a list of one or more rows.", "data")
        width = len(columns)
        cells: list[Any] = []
        pick = None if in_order else _tuple_getter(match_columns(self._names, columns))
        for row in data:
            if type(row) is not list or len(row) != width:
                index = next(n for n, other in enumerate(data) if other is row)
                detail = (
                    f"Row {index} must be a list of {width} values, as in `columns`."
                )
                raise _malformed(detail, "data", index)
            cells += pick(row) if pick else row
        return self._from_cells(cells, len(data), "data")

    def from_columns(self, columns: Mapping[str, ColumnValues]) -> Rows:
        """Read named columns of equal length: JSON values, or arrays of numbers."""
        given = list(columns.values())
        chosen = [given[i] for i in match_columns(self._names, list(columns))]
        rows = len(given[0])
        if rows <= _FEW_ROWS and all(type(column) is list for column in chosen):
            cells = list(chain.from_iterable(zip(*chosen, strict=True)))
            return self._from_cells(cells, rows, "data")
        return self._convert_columns(chosen, rows, "data")

    def from_matrix(self, names: Sequence[str], matrix: NDArray[Any]) -> Rows:
        """Read an array of numbers or booleans, of shape (rows, len(names))."""
        is_plain = not self._parsed and matrix.dtype.kind != "b"
        if is_plain and names == self._names and not np.isinf(matrix).any():
            return Rows(matrix.astype(np.float64, order="C"), [], {})
        return self.from_columns(dict(zip(names, matrix.T, strict=True)))

    def from_arrow(self, table: pa.Table | pa.RecordBatch, first_row: int = 0) -> Rows:
        """Read Arrow columns of any type. Messages count rows from `first_row`."""
        indices = match_columns(self._names, table.schema.names)
        values = np.empty((len(table), len(indices)))
        warnings: dict[str | None, Notice] = {}
        texts: dict[float, str] = {}
        batches = (
            table.select(indices).to_batches()
            if isinstance(table, pa.Table)
            else [table.select(indices)]
        )
        start = 0
        # In blocks, so that the strided writes of each column stay within the cache.
        size = max(1 << 13, _ARROW_BLOCK_CELLS // max(1, len(indices)))
        for batch in batches:
            for offset in range(0, len(batch), size):
                block = batch.slice(offset, size)
                try:
                    notices = self._fill(
                        values[start : start + len(block)], texts, block.columns
                    )
                except BadCellError as error:
                    detail = error.describe(f"row {first_row + start + error.row}")
                    raise InvalidInputError(error.code, detail) from None
                warnings = {notice.column: notice for notice in notices} | warnings
                start += len(block)
        return Rows(values, list(warnings.values()), texts)

    def from_batch(
        self, batch: RawBatch, indices: list[int], locale: FileLocale
    ) -> Rows:
        """Read some rows of a file. `indices` holds each field's place in them."""
        columns = [batch.columns[index] for index in indices]
        is_plain = locale.is_plain and not self._has_date_order
        if is_plain and type(batch.columns[0]) is tuple:
            cells = list(chain.from_iterable(zip(*columns, strict=True)))
            if rows := self._fast_path(cells, len(batch)):
                return rows
        values, texts = np.empty((len(batch), len(indices))), dict[float, str]()
        try:
            return Rows(values, self._fill(values, texts, columns, locale), texts)
        except BadCellError as error:
            detail = error.describe(batch.locate(error.row))
            raise InvalidInputError(error.code, detail + _remedy(error)) from None

    def _from_cells(self, cells: list[Any], rows: int, key: str) -> Rows:
        """Read JSON values that are in row-major order."""
        if read := self._fast_path(cells, rows):
            return read
        width = len(self._names)
        columns = (cells[index::width] for index in range(width))
        return self._convert_columns(columns, rows, key)

    def _convert_columns(
        self, columns: Iterable[ColumnValues], rows: int, key: str
    ) -> Rows:
        """Read one column for each field. `key` starts the `loc` of an error."""
        values, texts = np.empty((rows, len(self._names))), dict[float, str]()
        warnings = []
        for index, column in enumerate(columns):
            converter, name = self._converters[index], self._names[index]
            try:
                if converter.field.reads_words:
                    read = read_texts(converter, converter.cells_of(column), texts)
                elif isinstance(column, list):
                    read = converter.convert_json(column)
                else:
                    read = converter.convert_array(column)
            except BadCellError as error:
                error.column = name
                detail = error.describe(f"row {error.row}") + _remedy(error)
                loc = (key, error.row, name)
                raise InvalidInputError(error.code, detail, loc) from None
            values[:, index] = read
            if (row := first_unseen(converter.field, read)) is not None:
                warnings.append(unseen_category_notice(converter.field, column[row]))
        return Rows(values, warnings, texts)

    def _fast_path(self, cells: list[Any], rows: int) -> Rows | None:
        width, parsers = len(self._names), self._cell_parsers
        try:
            if not self._parsed and set(map(type, cells)) <= _NUMBERS:
                return Rows(pack_floats(cells).reshape(rows, width), [], {})
            if rows > _FEW_ROWS:
                return None
            read, texts, unseen = cells.copy(), dict[float, str](), dict[int, str]()
            for start in range(0, len(read), width or 1):
                for index in self._plain:
                    kind = type(read[start + index])
                    if kind is not float and kind is not int:
                        read[start + index] = parsers[index](read[start + index])
                for index, parse_cell in self._parsed:
                    cell = read[start + index]
                    try:
                        read[start + index] = parse_cell(cell)
                    except KeyError:
                        key = read_string(self._converters[index], cell, texts)
                        read[start + index] = key
                        if key < 0 and self.fields[index].type != "text":
                            unseen.setdefault(index, cell)
            values = np.fromiter(read, np.float64, len(read)).reshape(rows, width)
        except FAST_PATH_ERRORS:
            return None
        warnings = [
            unseen_category_notice(self.fields[n], unseen[n]) for n in sorted(unseen)
        ]
        return Rows(values, warnings, texts)

    def _fill(
        self,
        values: Floats,
        texts: dict[float, str],
        columns: Sequence[RawColumn],
        locale: FileLocale | None = None,
    ) -> list[Notice]:
        warnings = []
        for index, converter in enumerate(self._converters):
            field = converter.field
            try:
                if locale is None:
                    cells, spelling = (
                        Cells(columns[index], field.spelling.missing),
                        field.spelling,
                    )
                else:
                    cells, spelling = locale.cells(index, columns[index])
                if field.reads_words:
                    read = read_texts(converter, cells, texts)
                else:
                    read = converter.convert(cells, spelling)
            except BadCellError as error:
                error.column = field.name
                raise
            values[:, index] = read
            if (row := first_unseen(field, read)) is not None:
                example = texts.get(read[row]) or cells.text[row].as_py()
                warnings.append(unseen_category_notice(field, example))
        return warnings

    def _pick_normalized(self, row: Any, index: int) -> Sequence[Any]:
        if type(row) is not dict:
            raise _malformed(f"Row {index} must be an object of values.", "rows", index)
        row = {normalize(key): value for key, value in row.items()} | row
        if absent := [name for name in self._names if name not in row]:
            extra, loc = row.keys() - self._names, ("rows", index, absent[0])
            raise missing_feature_error(f"Row {index}", absent, extra, loc)
        return self._pick(row)


def _tuple_getter(keys: Sequence[Any]) -> Callable[[Any], Sequence[Any]]:
    """`itemgetter`, but giving a sequence for any number of keys."""
    return (
        itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]
    )


def _malformed(detail: str, *loc: str | int) -> InvalidInputError:
    return InvalidInputError("invalid_rows", detail, loc)


def _remedy(error: BadCellError) -> str:
    remedies = {
        "decimal": " Write it as 1234 or 1.2340.",
        "day_first": " Write it as 2024-01-31.",
    }
    return remedies.get(error.option or "", "")
