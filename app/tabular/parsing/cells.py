"""One column of one batch, and the one way in which its cells become typed values."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tabular.columns import ColumnType, Spelling
from app.tabular.parsing import text as texts
from app.tabular.parsing.arrow_types import (
    ARROW_TYPES,
    COLUMN_TYPES,
    as_text,
    from_python,
    to_supported_type,
)
from app.tabular.parsing.dates import (
    EARLIEST,
    LATEST,
    NOT_A_DATE,
    ParsedDates,
    scan_dates,
)
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.numbers import (
    EXACT_INTEGERS,
    Mark,
    ParsedNumbers,
    scan_numbers,
)
from app.tabular.parsing.text import MISSING_WORDS, Mask

# In pairs of false and true. Only the first pair makes a column boolean by itself.
_BOOLEAN_PAIRS = (("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"), ("0", "1"))
_BOOLEAN_WORDS = [
    case(word)
    for pair in (*_BOOLEAN_PAIRS, ("0.0", "1.0"))
    for case in (str.lower, str.upper, str.title)
    for word in pair
]

# An Arrow array of any type, or values as a JSON or CSV parser gives them.
type RawColumn = pa.Array | Sequence[Any]


class Cells:
    """A column of raw cells. Parses are cached, for type inference and for `read`."""

    def __init__(self, column: RawColumn, missing: Sequence[str] = ()) -> None:
        array = column if isinstance(column, pa.Array) else from_python(column)
        self.array = to_supported_type(array)
        self.missing = missing
        self._given = column
        # The type that the values came with. None for text.
        self.native = COLUMN_TYPES.get(self.array.type)
        if self.native == "category":
            self.native = None
        elif missing and self.native in ("integer", "number"):
            declared = scan_numbers(pa.array(missing, pa.string())).values
            is_missing = np.isin(self.array.to_numpy(zero_copy_only=False), declared)
            self.array = pc.if_else(is_missing, None, self.array)

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def text(self) -> pa.Array:
        """Every cell as normalized text, or null."""
        if pa.types.is_dictionary(self.array.type):
            return self._normalize(self.array.dictionary).take(self.array.indices)
        return self._normalize(as_text(self.array))

    @cached_property
    def numbers(self) -> ParsedNumbers:
        if not isinstance(self._given, list):
            return scan_numbers(self.text)
        typed = np.array([type(cell) is float for cell in self._given], np.bool_)
        return scan_numbers(self.text, typed)

    @cached_property
    def _boolean_codes(self) -> NDArray[np.int32]:
        """Each cell's index in `_BOOLEAN_WORDS`, or -1."""
        indices = pc.index_in(self.text, pa.array(_BOOLEAN_WORDS, pa.string()))
        return np.asarray(indices.fill_null(-1).to_numpy())

    @property
    def booleans(self) -> Mask:
        """The cells that say true or false spelled out in full."""
        return (self._boolean_codes >= 0) & (self._boolean_codes < 6)

    @cached_property
    def dates(self) -> ParsedDates:
        _, offsets = texts.buffers(self.text)
        # The shortest date is 1/2/24. Most words for "missing" are shorter, and
        # would keep the column off Arrow's fast path.
        return scan_dates(self.text, texts.present(self.text) & (np.diff(offsets) > 5))

    def words(self, read: Mask) -> Mask:
        """The cells that were not read, and do not stand for a missing value."""
        rest = texts.present(self.text) & ~read
        return rest & ~texts.is_in_words(self.text, MISSING_WORDS, rest)

    def read(self, kind: ColumnType, spelling: Spelling) -> pa.Array:
        """The cells as values of `ARROW_TYPES[kind]`. Raises `BadCellError`."""
        if kind in ("category", "text"):
            return self._categories()
        if kind == "datetime":
            return self._datetimes(spelling)
        if self.native == kind != "number":
            return self.array
        if kind == "boolean":
            return self._booleans()
        if self.native == kind and pc.is_finite(self.array).false_count == 0:
            return self.array
        values = self.floats(spelling)
        if kind == "integer":
            return self._integers(values)
        return pa.array(values, from_pandas=True)

    def floats(self, spelling: Spelling) -> NDArray[np.float64]:
        """The cells as finite numbers, with NaN for the missing ones."""
        values: NDArray[np.float64]
        if self.native in ("integer", "number"):
            values = np.asarray(self.array.to_numpy(zero_copy_only=False), np.float64)
        else:
            values = self._parse_numbers(spelling)
        self._reject(np.isinf(values), "is not a finite number", "missing")
        return values

    def _parse_numbers(self, spelling: Spelling) -> NDArray[np.float64]:
        numbers = self.numbers
        self._reject(self.words(numbers.found), "is not a number", "types")
        for form, rows, _ in numbers.formats:
            if form.unit not in (None, spelling.unit):
                unit = texts.quote(spelling.unit) if spelling.unit else "none"
                problem = f"has another unit than its column, which has {unit}"
                self._reject(np.isin(np.arange(len(self)), rows), problem, "types")
        values = numbers.values
        if spelling.unit == "%" and numbers.formats:
            shares = numbers.plain & (np.abs(values) < 1) & (values != 0)
            problem = "has no % sign, so it may be a share or a percentage"
            if any(form.unit for form, _, _ in numbers.formats):
                self._reject(shares, problem, "types")
        if spelling.decimal == "." and not numbers.formats:
            return values
        for sign, mark in ((".", Mark.POINT_OR_GROUP), (",", Mark.COMMA_OR_GROUP)):
            if sign == spelling.thousands:
                values = values.copy()
                grouped = numbers.marks == mark
                values[grouped] = np.rint(values[grouped] * 1000)
            elif sign != spelling.decimal:
                problem = f"is ambiguous: its {sign!r} may mark decimals or thousands"
                self._reject(numbers.marks == mark, problem, "decimal")
        return values

    def _integers(self, values: NDArray[np.float64]) -> pa.Array:
        is_missing = np.isnan(values)
        if is_missing.any():
            values = np.where(is_missing, 0, values)
        self._reject(values != np.rint(values), "is not a whole number", "types")
        large = np.abs(values) >= EXACT_INTEGERS
        if not large.any():
            return pa.array(
                values.astype(np.int64), mask=is_missing if is_missing.any() else None
            )
        integers = np.where(large, 0, values).astype(np.int64)
        rows = np.flatnonzero(large)
        try:
            integers[rows] = self.text.take(rows).cast(pa.int64()).to_numpy()
        except pa.ArrowInvalid:
            exact = self.numbers.exact_integers(rows)
            large[rows] = [not -(2**63) <= value < 2**63 for value in exact]
            self._reject(large, "is too large for a 64-bit integer", "types")
            integers[rows] = exact
        return pa.array(integers, mask=is_missing)

    def _booleans(self) -> pa.Array:
        known = self._boolean_codes >= 0
        self._reject(self.words(known), "is neither true nor false", "types")
        return pa.array((self._boolean_codes & 1).astype(np.bool_), mask=~known)

    def _datetimes(self, spelling: Spelling) -> pa.Array:
        if self.native == "datetime":
            instants = self.array.view(pa.int64()).fill_null(0).to_numpy()
            outside = (instants < EARLIEST) | (instants > LATEST)
            if outside.any():
                problem = "the date is not within the years 1 to 9999"
                raise BadCellError(int(outside.argmax()), problem)
            return self.array
        dates = self.dates
        found = dates.found
        problem = "is not a date, such as 2024-01-31 or 2024-01-31T10:30:00Z"
        self._reject(self.words(found), problem, "types")
        if spelling.day_first is None:
            instants = np.maximum(dates.day_first, dates.month_first)
            other = np.minimum(dates.day_first, dates.month_first)
            ambiguous = (other != NOT_A_DATE) & (other != instants)
            problem = "is ambiguous: the day or the month may come first"
            self._reject(ambiguous, problem, "day_first")
        else:
            instants = dates.day_first if spelling.day_first else dates.month_first
            first = "day" if spelling.day_first else "month"
            problem = f"is not a date with the {first} first, as in its column"
            self._reject(found & (instants == NOT_A_DATE), problem, "day_first")
        return pa.array(instants, ARROW_TYPES["datetime"], mask=~found)

    def _categories(self) -> pa.Array:
        encoded = self.array
        if not pa.types.is_dictionary(encoded.type):
            encoded = as_text(encoded).dictionary_encode()
        # Normalizing only the distinct values is faster, but may make some equal.
        values = self._normalize(encoded.dictionary)
        if values.equals(encoded.dictionary) and not values.null_count:
            return encoded
        return values.dictionary_encode().take(encoded.indices)

    def _normalize(self, text: pa.Array) -> pa.Array:
        text = texts.normalize_array(text)
        if not self.missing:
            return text
        declared = pc.is_in(text, pa.array(self.missing, pa.string()))
        return texts.null_unless(text, ~declared.to_numpy(zero_copy_only=False))

    def _reject(self, bad: Mask, problem: str, option: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            cell = texts.quote(self.text[row].as_py())
            raise BadCellError(row, f"{cell} {problem}", option)
