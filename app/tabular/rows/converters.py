"""From one field's cells to the floats that a model takes.

`Cells` parses any input. The rest are fast paths for what requests mostly hold: each
gives the same result as `Cells`, or raises one of `FAST_PATH_ERRORS`.
"""

import math
import re
import struct
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tabular.columns import Spelling
from app.tabular.fields import Field
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.values import read_floats, read_values
from app.tabular.rows.findings import Findings
from app.tabular.rows.levels import UNSEEN, NearLevels

Floats = NDArray[np.float64]
# JSON values, or a one-dimensional array of numbers or booleans.
type ColumnValues = list[Any] | NDArray[Any]

# A fast path raises one of these to fall back to `Cells`.
FAST_PATH_ERRORS = (KeyError, TypeError, ValueError, OverflowError, struct.error)

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_ISO_DATE = re.compile(
    r"[1-9]\d{3}-\d\d-\d\d"
    r"([T ]([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d:[0-5]\d)?)?",
    re.ASCII,
)
_SLASHED_DATE = re.compile(r"(\d\d?)([/.])(\d\d?)\2([12]\d{3})", re.ASCII)
_EPOCH, _EPOCH_UTC = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_MISSING: dict[object, float] = {None: math.nan, "": math.nan}
_BOOLEANS = _MISSING | {True: 1.0, False: 0.0, "true": 1.0, "false": 0.0}


class Converter:
    """Converts one field's cells to floats.

    `parse_cell` is the fast path for one cell, `convert_json` takes a list of JSON
    values, `convert_array` a NumPy array, and `convert` any `Cells`.
    """

    def __init__(self, field: Field) -> None:
        self.field = field
        self._near_levels = NearLevels(field)
        self.is_numeric = field.type in ("integer", "number") and not field.categories
        self.parse_cell: Callable[[Any], float]
        if field.holds_strings:
            codes = _MISSING.copy()
            codes.update(zip(field.categories, count(0.0)))
            self.parse_cell = codes.__getitem__
        elif field.categories:
            numbers = {n: float(code) for code, n in enumerate(field.numeric_levels)}
            texts = {str(int(n)): code for n, code in numbers.items() if n % 1 == 0}
            self.parse_cell = (_MISSING | numbers | texts).__getitem__
        elif field.spelling.missing:
            self.parse_cell = _MISSING.__getitem__
        elif field.type == "boolean":
            self.parse_cell = _BOOLEANS.__getitem__
        elif field.type == "datetime":
            self.parse_cell = partial(_parse_date, field.spelling.day_first)
        else:
            uses_point = field.spelling.decimal == "."
            self.parse_cell = _parse_number if uses_point else _parse_json_number

    def convert_json(self, cells: Sequence[Any], findings: Findings) -> Floats:
        """Read cells that came from JSON."""
        try:
            if self.is_numeric and not self.field.spelling.missing:
                kinds = set(map(type, cells))
                if kinds <= {float, int}:
                    return pack_floats(cells)
                if kinds <= {float, int, type(None)}:
                    return pack_floats(
                        [math.nan if cell is None else cell for cell in cells]
                    )
            if self.field.categories or self.field.type == "boolean" or len(cells) < 64:
                return np.fromiter(map(self.parse_cell, cells), np.float64, len(cells))
        except FAST_PATH_ERRORS:
            pass
        return self.convert(self.cells_of(cells), self.field.spelling, findings)

    def cells_of(self, column: Sequence[Any] | NDArray[Any]) -> Cells:
        """JSON values, or an array of numbers or booleans."""
        missing = self.field.spelling.missing
        if isinstance(column, np.ndarray):
            array = column.astype(np.float64) if column.dtype.kind == "f" else column
            return Cells(pa.array(array, from_pandas=True), missing)
        if not {list, dict}.isdisjoint(map(type, column)):
            row = next(n for n, cell in enumerate(column) if type(cell) in (list, dict))
            raise BadCellError(row, "a list or an object is not a single value")
        return Cells(column, missing)

    def convert_array(self, array: NDArray[Any], findings: Findings) -> Floats:
        """Read a one-dimensional array of numbers or booleans. NaN is missing."""
        spelling, kind = self.field.spelling, array.dtype.kind
        values = array.astype(np.float64)
        if not spelling.missing:
            if self.is_numeric and kind != "b" and not np.isinf(values).any():
                return values
            if self.field.type == "boolean" and (
                kind == "b" or ((values == 0) | (values == 1) | np.isnan(values)).all()
            ):
                return values
        return self.convert(self.cells_of(array), spelling, findings)

    def convert(self, cells: Cells, spelling: Spelling, findings: Findings) -> Floats:
        if self.is_numeric:
            return read_floats(cells, spelling)
        array = read_values(cells, self.field.type, spelling)
        if self.field.type == "category":
            codes = np.append(self._codes(array, findings), math.nan)
            indices = array.indices.fill_null(len(codes) - 1).to_numpy()
            return np.asarray(codes.take(indices))
        if self.field.categories:
            indices = pc.index_in(array, self._categories).fill_null(int(UNSEEN))
            array = pc.if_else(array.is_valid(), indices, None)
        if self.field.type == "datetime":
            array = array.view(pa.int64())
        return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(False))

    def _codes(self, labels: pa.Array, findings: Findings) -> Floats:
        """Of a dictionary array's values. It may have some that no row uses."""
        values = labels.dictionary
        codes = np.full(len(values), UNSEEN)
        if len(values) * 8 >= len(self.field.categories):  # Worth indexing them all.
            codes[:] = pc.index_in(values, self._categories).fill_null(-1).to_numpy()
        if (is_open := codes < 0).any():
            used = np.bincount(labels.indices.drop_null(), minlength=len(values)) > 0
            rest = np.flatnonzero(is_open & used)
            texts = values.take(rest).to_pylist()
            codes[rest] = [self.code_of(text, findings) for text in texts]
        return codes

    def code_of(self, value: str, findings: Findings) -> float:
        """A normalized text's index in `categories`, NaN for a gap, or `UNSEEN`."""
        try:
            return self.parse_cell(value)
        except KeyError:
            return self._near_levels.code_of(value, findings)

    @cached_property
    def _categories(self) -> pa.Array:
        if self.field.type == "category":
            return pa.array(self.field.categories, pa.string())
        return pa.array(self.field.numeric_levels)


def pack_floats(cells: Sequence[float]) -> Floats:
    return np.frombuffer(struct.pack(f"{len(cells)}d", *cells))


def _parse_json_number(cell: Any) -> float:
    return float(cell) if type(cell) in (float, int) else _MISSING[cell]


def _parse_number(cell: Any) -> float:
    if type(cell) is str and _PLAIN_NUMBER.fullmatch(cell):
        return float(cell)
    return _parse_json_number(cell)


def _parse_date(day_first: bool | None, cell: Any) -> float:
    if cell is None:
        return math.nan
    if _ISO_DATE.fullmatch(cell) and not cell.startswith("9999"):
        instant = datetime.fromisoformat(cell)
    elif day_first is not None and (parts := _SLASHED_DATE.fullmatch(cell)):
        month, day = (parts[3], parts[1]) if day_first else (parts[1], parts[3])
        instant = datetime(int(parts[4]), int(month), int(day))
    else:
        return _MISSING[cell]
    since = instant - (_EPOCH_UTC if instant.tzinfo else _EPOCH)
    return float((since.days * 86_400 + since.seconds) * 10**6 + since.microseconds)
