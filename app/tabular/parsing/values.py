"""The one way in which a column's cells become values of its type."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.tabular.columns import ColumnType, Spelling
from app.tabular.parsing import text as texts
from app.tabular.parsing.arrow_types import ARROW_TYPES
from app.tabular.parsing.cells import Cells, relabelled
from app.tabular.parsing.dates import EARLIEST, LATEST, NOT_A_DATE
from app.tabular.parsing.errors import BadCellError, BadCells
from app.tabular.parsing.numbers import EXACT_INTEGERS, Mark, singular

Floats = NDArray[np.float64]


def read_values(
    cells: Cells, kind: ColumnType, spelling: Spelling, *, knows_century: bool = True
) -> pa.Array:
    """The cells as an array of `ARROW_TYPES[kind]`. Raises `BadCellError`."""
    if kind in ("category", "text"):
        if set(spelling.missing).issubset(cells.missing):
            return cells.labels
        kept = texts.without(cells.labels.dictionary, spelling.missing)
        return relabelled(cells.labels, kept)
    if cells.native == kind and (
        kind in ("integer", "boolean") or (kind == "number" and cells.is_finite)
    ):
        return cells.array
    reading = _Reading(cells, spelling)
    if kind == "datetime":
        return reading.checked(reading.datetimes(knows_century))
    if kind == "boolean":
        return reading.checked(reading.booleans())
    if kind == "integer":
        return reading.checked(reading.integers())
    return pa.array(reading.checked(reading.floats()), from_pandas=True)


def read_floats(cells: Cells, spelling: Spelling) -> Floats:
    """The cells as finite numbers, with NaN for the missing. Raises `BadCellError`."""
    reading = _Reading(cells, spelling)
    return reading.checked(reading.floats())


class _Reading:
    """Goes on past bad cells, so that one error can hold them all."""

    def __init__(self, cells: Cells, spelling: Spelling) -> None:
        self.cells, self.spelling = cells, spelling
        self._bad: list[BadCells] = []

    def checked[T](self, values: T) -> T:
        if self._bad:
            raise BadCellError.of(self._bad)
        return values

    def _reject(self, bad: texts.Mask, problem: str, option: str) -> None:
        if bad.any():
            rows = np.flatnonzero(bad)
            written = self.cells.text.take(rows)
            self._bad.append(BadCells(rows, written, problem, option))

    def floats(self) -> Floats:
        cells = self.cells
        values: Floats
        if cells.native in ("integer", "number"):
            values = np.asarray(cells.array.to_numpy(zero_copy_only=False), np.float64)
        else:
            values = self._seconds() if self.spelling.duration else self._numbers()
        self._reject(np.isinf(values), "is not a finite number", "missing")
        return values

    def _seconds(self) -> Floats:
        """A number that is no duration counts seconds."""
        durations = self.cells.durations
        if not self.cells.words(durations.found).any():
            return durations.seconds
        rest = Cells(texts.null_unless(self.cells.text, ~durations.found))
        reading = _Reading(rest, self.spelling)
        numbers = reading._numbers("is not a duration, such as 26:30:00 or PT1H30M")
        self._bad += reading._bad
        return np.where(durations.found, durations.seconds, numbers)

    def _numbers(self, problem: str = "is not a number") -> Floats:
        numbers, spelling = self.cells.numbers, self.spelling
        self._reject(self.cells.words(numbers.found), problem, "types")
        values = numbers.values
        if numbers.formats:
            self._check_units()
        elif spelling.decimal == ".":
            return values
        for sign, mark in ((".", Mark.POINT_OR_GROUP), (",", Mark.COMMA_OR_GROUP)):
            if sign == spelling.thousands:
                grouped, values = numbers.marks == mark, values.copy()
                values[grouped] = np.rint(values[grouped] * 1000)
            elif sign != spelling.decimal:
                problem = f"is ambiguous: its {sign!r} may mark decimals or thousands"
                self._reject(numbers.marks == mark, problem, "decimal")
                values = np.where(numbers.marks == mark, np.nan, values)
        return values

    def _check_units(self) -> None:
        numbers, unit = self.cells.numbers, self.spelling.unit
        other = np.zeros(len(self.cells), np.bool_)
        for form, rows, _ in numbers.formats:
            other[rows] = singular(form.unit) not in (None, singular(unit))
        named = texts.quote(unit) if unit else "none"
        self._reject(
            other, f"has another unit than its column, which has {named}", "types"
        )
        if unit == "%" and any(form.unit for form, _, _ in numbers.formats):
            shares = (
                numbers.plain & (np.abs(numbers.values) < 1) & (numbers.values != 0)
            )
            problem = "has no % sign, so it may be a share or a percentage"
            self._reject(shares, problem, "types")

    def integers(self) -> pa.Array:
        values = self.floats()
        is_missing = ~np.isfinite(values)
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
            integers[rows] = self.cells.text.take(rows).cast(pa.int64()).to_numpy()
        except pa.ArrowInvalid:
            exact = self.cells.numbers.exact_integers(rows)
            large[rows] = [not -(2**63) <= value < 2**63 for value in exact]
            self._reject(large, "is too large for a 64-bit integer", "types")
            if not large.any():
                integers[rows] = exact
        return pa.array(integers, mask=is_missing)

    def booleans(self) -> pa.Array:
        codes = self.cells.boolean_codes
        self._reject(self.cells.words(codes >= 0), "is neither true nor false", "types")
        return pa.array((codes & 1).astype(np.bool_), mask=codes < 0)

    def datetimes(self, knows_century: bool) -> pa.Array:
        cells, day_first = self.cells, self.spelling.day_first
        if cells.native == "datetime":
            instants = cells.array.view(pa.int64()).fill_null(0).to_numpy()
            outside = (instants < EARLIEST) | (instants > LATEST)
            if outside.any():
                problem = "the date is not within the years 1 to 9999"
                raise BadCellError(int(outside.argmax()), problem)
            return cells.array
        dates = cells.dates_up_to(self.spelling.latest_year)
        problem = "is not a date, such as 2024-01-31 or 2024-01-31T10:30:00Z"
        self._reject(cells.words(dates.found), problem, "types")
        if day_first is None:
            instants = dates.instants
            other = np.minimum(dates.day_first, dates.month_first)
            problem = "is ambiguous: the day or the month may come first"
            ambiguous = (other != NOT_A_DATE) & (other != instants)
            self._reject(ambiguous, problem, "day_first")
        else:
            instants = dates.day_first if day_first else dates.month_first
            first = "day" if day_first else "month"
            problem = f"is not a date with the {first} first, as in its column"
            self._reject(dates.found & (instants == NOT_A_DATE), problem, "day_first")
        if not knows_century:
            problem = "is ambiguous: its column does not show the century"
            self._reject(dates.with_short_years(), problem, "latest_year")
        return pa.array(instants, ARROW_TYPES["datetime"], mask=~dates.found)
