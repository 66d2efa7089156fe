"""What the numbers in a column show of its type and spelling."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tabular.parsing import text as texts
from app.tabular.parsing.numbers import (
    CURRENCIES,
    EXACT_INTEGERS,
    Mark,
    ParsedNumbers,
    singular,
)

Decimal = Literal[".", ","]
Counts = NDArray[np.int64]

_FEW = 12
_SMALLEST_PHONE_NUMBER = 10**7


@dataclass
class NumberEvidence:
    """No conclusion depends on the order in which numbers are added."""

    units: Counter[str | None] = field(default_factory=Counter)  # Numbers, by unit.
    marks: set[int] = field(default_factory=set)
    group_marks: set[str] = field(default_factory=set)
    fractions: bool = False
    ambiguous_fractions: bool = False  # Such as 1,234, if its mark is decimal.
    # These are kept up only until there are fractions.
    largest: float = 0
    negatives: bool = False
    # Up to two different numbers of 100 or more, beside which 1,234 is a whole number.
    hundreds: set[float] = field(default_factory=set)
    long_digits: bool = False  # More than an int64 holds.
    phone_numbers: bool = False
    bare_exponents: int = 0
    # Counted once some number has a leading zero, so earlier ones may be left out.
    leading_zeros: bool = False
    decimal_places: set[int] = field(default_factory=set)
    has_all_places: bool = True
    _distinct: set[float] = field(default_factory=set)  # All, if they are few.

    def add_values(self, values: NDArray[np.float64] | NDArray[np.int64]) -> None:
        """Numbers that came as such, without gaps."""
        self.units[None] += len(values)
        self.has_all_places &= not len(values)
        self._add_distinct(values)
        self._add_sizes(values)
        self.fractions |= values.dtype.kind == "f" and self.largest >= EXACT_INTEGERS

    def add_text(self, scan: ParsedNumbers, counts: Counts) -> None:
        """Each cell stands for so many rows."""
        plain = int(counts.sum(where=scan.found))
        if not plain:
            return
        for form, rows, _ in scan.formats:
            self.units[form.unit] += (count := int(counts[rows].sum()))
            plain -= count
            self.group_marks.update(form.thousands or ())
        self.units[None] += plain
        self._add_distinct(scan.values[scan.found])
        self._add_sizes(self._add_marks(scan))
        self.leading_zeros = self.leading_zeros or scan.has_leading_zeros()
        if not self.leading_zeros:
            self.has_all_places = False
        elif len(self.decimal_places) < 2:
            self.decimal_places |= scan.decimal_places()
        if not self.marks:
            self.bare_exponents += int(counts.sum(where=scan.with_bare_exponent()))
        if not self.fractions and self.largest >= _SMALLEST_PHONE_NUMBER:
            self._add_large(scan)

    def add_point(self) -> None:
        """Some number has a decimal point. Any like 1.234 may go unnoticed from now."""
        self.marks.update((Mark.POINT, Mark.POINT_OR_GROUP))

    def _add_marks(self, scan: ParsedNumbers) -> NDArray[np.float64]:
        """Gives the numbers that can be read in only one way."""
        if not scan.formats and Mark.POINT in self.marks and self.fractions:
            return scan.values[:0]  # Plain numbers have nothing more to show.
        marks = scan.marks
        if not marks.any():
            return scan.values[scan.found]
        self.marks.update(np.flatnonzero(np.bincount(marks)[1:]) + 1)
        if Mark.POINT in self.marks:
            self.add_point()
        ambiguous = scan.values[marks > Mark.COMMA]
        self.ambiguous_fractions |= bool((ambiguous != np.rint(ambiguous)).any())
        return scan.values[scan.found & (marks <= Mark.COMMA)]

    def _add_distinct(self, values: np.ndarray) -> None:
        if self.are_few:  # The first few mostly settle it.
            self._distinct.update(values[: 4 * _FEW].tolist())
        if not (self.are_few and values.size):
            return
        low, high = values.min().item(), values.max().item()
        is_narrow = values.dtype.kind == "i" and high - low < _FEW
        if not (is_narrow and self._distinct.issuperset(range(low, high + 1))):
            self._distinct.update(pc.unique(values)[: _FEW + 1].to_pylist())

    def _add_sizes(self, values: np.ndarray) -> None:
        if self.fractions or not values.size:
            return
        low, high = float(values.min()), float(values.max())
        self.largest = max(self.largest, high, -low)
        self.negatives |= low < 0
        if values.dtype.kind == "f":
            self.fractions = bool((values != np.rint(values)).any())
        if len(self.hundreds) < 2 and max(high, -low) >= 100:
            # `np.abs` leaves the least int64 negative.
            hundreds = values[(values >= 100) | (values <= -100)]
            self.hundreds.update((hundreds.min(), hundreds.max()))

    def _add_large(self, scan: ParsedNumbers) -> None:
        sizes = np.abs(scan.values)
        self.phone_numbers |= bool(
            (sizes[scan.with_plus()] >= _SMALLEST_PHONE_NUMBER).any()
        )
        if self.largest < EXACT_INTEGERS:
            return
        data, _ = texts.buffers(scan.text.filter(sizes >= EXACT_INTEGERS))
        if (data > ord("9")).any() or (data == ord(".")).any():
            self.fractions = True  # 1e39 is a measure, not a count.
        elif not self.long_digits:
            exact = scan.exact_integers(np.flatnonzero(sizes >= 2.0**63))
            self.long_digits = any(not -(2**63) <= value < 2**63 for value in exact)

    @property
    def are_few(self) -> bool:
        """Whether there are few enough different numbers to make a scale."""
        return len(self._distinct) <= _FEW

    @property
    def named_units(self) -> Counter[str | None]:
        """How many numbers have each unit, in the singular or the plural."""
        counts = Counter[str | None]()
        for unit in sorted(filter(None, self.units)):
            counts[singular(unit)] += self.units[unit]
        return counts

    @property
    def unit(self) -> str | None:
        """The unit of the column's numbers. Some may lack a currency, but no other."""
        if self.units.keys() <= {None}:
            return None
        [(commonest, count)] = self.named_units.most_common(1)
        if commonest not in CURRENCIES and count <= self.units[None]:
            return None
        return max(unit for unit in self.units if unit and singular(unit) == commonest)

    @property
    def count(self) -> int:
        """The numbers that have the column's unit, or none."""
        unit = self.unit
        return self.units[None] + (self.named_units[singular(unit)] if unit else 0)

    @property
    def decimal(self) -> Decimal | None:
        """The decimal mark that the column's own numbers prove."""
        point, comma = Mark.POINT in self.marks, Mark.COMMA in self.marks
        return None if point == comma else "." if point else ","

    @property
    def thousands(self) -> str | None:
        return min(self.group_marks, default=None)

    @property
    def needs_another_look(self) -> bool:
        """Whether `are_codes` depends on numbers whose decimals were not counted."""
        is_open = self.leading_zeros and len(self.decimal_places) < 2
        has_fractions = self.fractions or self.ambiguous_fractions
        return is_open and has_fractions and not self.has_all_places

    @property
    def are_codes(self) -> bool:
        """Whether their text matters: `007`, `+4712345678`, `12E45`."""
        if self.bare_exponents and not self.marks:
            return self.fractions or 2 * self.bare_exponents > self.count
        if self.fractions or self.ambiguous_fractions:
            # Measures that are padded with zeros all have the same decimal places.
            return self.leading_zeros and len(self.decimal_places) > 1
        are_phone_numbers = self.phone_numbers and not self.negatives
        return self.leading_zeros or self.long_digits or are_phone_numbers
