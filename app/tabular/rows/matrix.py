"""From cells that are matched to a model's fields, to the matrix that it takes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.errors import Notice
from app.tabular.columns import Spelling
from app.tabular.fields import Field
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.errors import BadCellError
from app.tabular.rows import sent_columns
from app.tabular.rows.converters import (
    FAST_PATH_ERRORS,
    ColumnValues,
    Converter,
    Floats,
    pack_floats,
)
from app.tabular.rows.findings import Findings
from app.tabular.rows.sent_columns import SentColumns
from app.tabular.rows.texts import Texts, read_string, read_texts

FEW_ROWS = 16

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
    sent: SentColumns = sent_columns.nothing_sent

    def keep_sent(self, names: Iterable[str]) -> None:
        """Free what `sent` holds of the other columns."""
        self.sent = {name: self.sent(name) for name in names}.get

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        if len(parts) == 1:
            return parts[0]
        texts = {key: text for rows in parts for key, text in rows.texts.items()}
        warnings = [warning for rows in parts for warning in rows.warnings]
        sent = partial(sent_columns.from_parts, [rows.sent for rows in parts])
        values = np.concatenate([rows.values for rows in parts])
        return cls(values, warnings, texts, sent)


class MatrixMaker:
    """It can be shared between threads."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._converters = [Converter(field) for field in fields]
        self._cell_parsers = [converter.parse_cell for converter in self._converters]
        # A JSON number needs no parsing, unless some number stands for "missing".
        is_plain = [
            c.is_numeric and not c.field.spelling.missing for c in self._converters
        ]
        self.takes_plain_numbers = all(is_plain)
        self._plain = [index for index, plain in enumerate(is_plain) if plain]
        self._parsed = [
            (index, self._cell_parsers[index])
            for index, plain in enumerate(is_plain)
            if not plain
        ]

    def fast_path(self, cells: list[Any], rows: int) -> Rows | None:
        """Of JSON values in row-major order. None if they need the general path."""
        width, parsers = len(self._converters), self._cell_parsers
        try:
            if not self._parsed and set(map(type, cells)) <= _NUMBERS:
                return Rows(pack_floats(cells).reshape(rows, width), [], {})
            if rows > FEW_ROWS:
                return None
            read, findings = cells.copy(), Findings()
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
                        converter = self._converters[index]
                        read[start + index] = read_string(converter, cell, findings)
            values = np.fromiter(read, np.float64, len(read)).reshape(rows, width)
        except FAST_PATH_ERRORS:
            return None
        warnings = findings.warnings
        if len(warnings) > 1:  # In the order of the fields, as on the other paths.
            places = {c.field.name: n for n, c in enumerate(self._converters)}
            warnings.sort(key=lambda warning: places[warning.column or ""])
        return Rows(values, warnings, findings.texts)

    def from_values(self, columns: Iterable[ColumnValues], rows: int) -> Rows:
        """A column of JSON values or numbers for each field. Raises `BadCellError`."""
        values, findings = np.empty((rows, len(self._converters))), Findings()
        for index, column in enumerate(columns):
            converter = self._converters[index]
            try:
                if converter.field.reads_words:
                    read = read_texts(converter, converter.cells_of(column), findings)
                elif isinstance(column, list):
                    read = converter.convert_json(column, findings)
                else:
                    read = converter.convert_array(column, findings)
            except BadCellError as error:
                error.column = converter.field.name
                raise
            values[:, index] = read
            if (row := _first_unseen(converter.field, read)) is not None:
                findings.unseen(converter.field, column[row])
        return Rows(values, findings.warnings, findings.texts)

    def fill(
        self,
        values: Floats,
        findings: Findings,
        cells_of: Callable[[int], tuple[Cells, Spelling]],
    ) -> dict[int, BadCellError]:
        """Write each field's cells to `values`. Gives the errors, by field."""
        errors = {}
        for index, converter in enumerate(self._converters):
            field = converter.field
            try:
                cells, spelling = cells_of(index)
                if field.reads_words:
                    read = read_texts(converter, cells, findings)
                else:
                    read = converter.convert(cells, spelling, findings)
            except BadCellError as error:
                error.column = field.name
                errors[index] = error
                continue
            values[:, index] = read
            if (row := _first_unseen(field, read)) is not None:
                example = findings.texts.get(read[row]) or cells.text[row].as_py()
                findings.unseen(field, example)
        return errors


def _first_unseen(field: Field, cells: Floats) -> int | None:
    """The first row with a level that training never saw. Free text is always new."""
    if not field.is_categorical or field.type == "text":
        return None
    return int(is_unseen.argmax()) if (is_unseen := cells < 0).any() else None
