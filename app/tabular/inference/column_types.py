"""What a column's cells, all of them, show of its type and spelling."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from app.errors import Notice
from app.tabular.columns import ColumnType
from app.tabular.parsing import dates, numbers
from app.tabular.parsing import text as texts
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.numbers import CURRENCIES, EXACT_INTEGERS, Mark

Decimal = Literal[".", ","]

_BOOLEANS = frozenset({"true", "false"})
_SAMPLE = 24
_FEW = 12


def is_value(cell: str) -> bool:
    """Whether normalized text looks like a number, a date or a boolean."""
    if len(cell) > 64:
        return False
    shape = cell.encode().translate(texts.TO_SHAPE)
    if b"9" not in shape:
        return cell.lower() in _BOOLEANS
    return bool(numbers.format_of(shape) or dates.format_of(shape))


def is_word(cell: str) -> bool:
    """Whether normalized text is neither a value nor a word for "missing"."""
    return not is_value(cell) and cell.lower() not in texts.MISSING_WORDS


@dataclass
class TypeEvidence:
    """Counts of the kinds of cell in a column, accumulated batch by batch."""

    filled: int = 0
    booleans: int = 0
    dates: int = 0
    words: int = 0
    units: Counter[str | None] = field(default_factory=Counter)  # Numbers, by unit.
    marks: set[int] = field(default_factory=set)
    thousands: str | None = None
    fractions: bool = False
    ambiguous_fractions: bool = False  # Such as 1,234, if its mark is decimal.
    largest: float = 0
    leading_zeros: bool = False
    long_digits: bool = False  # More than an int64 holds.
    # Dates that are valid in only one order, counted by whether that is day first.
    day_first_votes: Counter[bool] = field(default_factory=Counter)
    ambiguous_order: bool = False
    dotted: bool = False
    short_years: bool = False
    # Up to a few of each: enough to tell a scale such as 1, 2, 3+ from a typo.
    sample_words: set[str] = field(default_factory=set)
    sample_numbers: set[float] = field(default_factory=set)

    def add(self, cells: Cells) -> None:
        filled = len(cells) - cells.array.null_count
        if cells.native is None:
            self._add_text(cells)
            return
        if cells.native == "boolean":
            self.booleans += filled
        elif cells.native == "datetime":
            self.dates += filled
        else:
            array = cells.array.drop_null() if filled < len(cells) else cells.array
            values = array.to_numpy()
            if cells.native == "number" and (is_missing := np.isnan(values)).any():
                values = values[~is_missing]
            self._add_values(values)
            self.units[None] += len(values)
            self.fractions |= (
                cells.native == "number" and self.largest >= EXACT_INTEGERS
            )
        self.filled += filled

    def _add_text(self, cells: Cells) -> None:
        filled = len(cells) - cells.array.null_count
        step = max(1, len(cells) // _SAMPLE) | 1
        sample = cells.array.take(np.arange(0, len(cells), step)).to_pylist()
        sample = [text for cell in sample if cell and (text := texts.normalize(cell))]
        words = set(filter(is_word, map(str, set(sample)))) - set(cells.missing)
        if words and not any(map(is_value, sample)) and len(sample) * 2 > _SAMPLE:
            # Plainly text, which is too slow to parse and could not change the type.
            self.filled += filled
            self.words += filled
            self.sample_words |= words if len(self.sample_words) < _FEW else set()
            return
        self.filled += len(cells) - cells.text.null_count
        if sample and all(cell.lower() in _BOOLEANS for cell in sample):
            count = int(np.count_nonzero(cells.booleans))
            if count == len(cells) - cells.text.null_count:
                self.booleans += count
                return
        only_dates = self.dates and not self.units.total()
        if only_dates and cells.dates.found.sum() == len(cells) - cells.text.null_count:
            self._add_dates(cells, cells.dates.found)
            return
        rest = cells.words(self._add_numbers(cells))
        if rest.any():
            rest &= ~self._add_dates(cells, rest)
            booleans = cells.booleans
            self.booleans += int(booleans.sum())
            rest &= ~booleans
            self.words += int(rest.sum())
            if len(self.sample_words) < _FEW and rest.any():
                self.sample_words.update(
                    cells.text.filter(rest).unique()[:_FEW].to_pylist()
                )

    def _add_numbers(self, cells: Cells) -> texts.Mask:
        scan = cells.numbers
        count = int(np.count_nonzero(scan.found))
        if not count:
            return scan.found
        values = scan.values
        for form, rows, _ in scan.formats:
            self.units[form.unit] += len(rows)
            count -= len(rows)
            self.thousands = self.thousands or form.thousands
        self.units[None] += count
        if scan.formats or Mark.POINT not in self.marks:
            marks = scan.marks
            if marks.any():
                self.marks.update(np.flatnonzero(np.bincount(marks)).tolist())
                values = values[marks <= Mark.COMMA]  # 1,234 may yet be whole.
                ambiguous = scan.values[marks > Mark.COMMA]
                self.ambiguous_fractions |= bool(
                    (ambiguous != np.rint(ambiguous)).any()
                )
        self._add_values(values[~np.isnan(values)])
        if not self.fractions:
            self.leading_zeros = self.leading_zeros or scan.has_leading_zeros()
        if self.largest >= EXACT_INTEGERS and not self.fractions:
            self._add_large(cells)
        return scan.found

    def _add_large(self, cells: Cells) -> None:
        large = cells.text.filter(np.abs(cells.numbers.values) >= EXACT_INTEGERS)
        data, _ = texts.buffers(large)
        if (data > ord("9")).any() or (data == ord(".")).any():
            self.fractions = True  # 1e39 is a measure, not a count or a code.
        elif self.largest >= 2.0**63:
            rows = np.flatnonzero(np.abs(cells.numbers.values) >= 2.0**63)[:1000]
            exact = cells.numbers.exact_integers(rows)
            self.long_digits |= any(not -(2**63) <= value < 2**63 for value in exact)

    def _add_values(self, values: np.ndarray) -> None:
        if (self.fractions and len(self.sample_numbers) > _FEW) or not values.size:
            return
        self.largest = max(self.largest, float(values.max()), -float(values.min()))
        if not self.fractions and values.dtype.kind == "f":
            self.fractions = bool((values != np.rint(values)).any())
        if len(self.sample_numbers) <= _FEW:
            self.sample_numbers.update(values[:: len(values) // 256 + 1].tolist())

    def _add_dates(self, cells: Cells, wanted: texts.Mask) -> texts.Mask:
        scan = cells.dates
        found = scan.found & wanted
        self.dates += int(found.sum())
        if scan.ambiguous_order:
            self.day_first_votes[True] += int(
                (scan.month_first[found] == dates.NOT_A_DATE).sum()
            )
            self.day_first_votes[False] += int(
                (scan.day_first[found] == dates.NOT_A_DATE).sum()
            )
        self.ambiguous_order |= scan.ambiguous_order
        self.dotted |= scan.dotted
        self.short_years |= scan.short_years
        return found

    @property
    def unit(self) -> str | None:
        """The unit of the column's numbers. Some may lack a currency, but no other."""
        units = +self.units
        named = [unit for unit, _ in units.most_common() if unit]
        if named and (named[0] in CURRENCIES or units[named[0]] > units[None]):
            return named[0]
        return None

    @property
    def numbers(self) -> int:
        unit = self.unit
        return self.units[None] + (self.units[unit] if unit else 0)

    @property
    def nonconforming(self) -> int:
        """Cells that the column's commonest kind of value leaves unexplained."""
        total = self.units.total() + self.dates + self.booleans + self.words
        return total - max(self.numbers, self.dates, self.booleans)

    @property
    def decimal(self) -> Decimal | None:
        """The decimal mark that the column's own numbers prove."""
        point, comma = Mark.POINT in self.marks, Mark.COMMA in self.marks
        return None if point == comma else "." if point else ","

    @property
    def day_first(self) -> bool | None:
        """The order that most of the column's unambiguous dates have."""
        day_first_votes = +self.day_first_votes
        return day_first_votes.most_common(1)[0][0] if day_first_votes else None

    @property
    def plain_numeric_type(self) -> ColumnType | None:
        """The type, if all cells so far are plain numbers such as 15 or 1.5."""
        if self.units[None] != self.filled or self.thousands:
            return None
        if self.fractions:
            return "number" if self.decimal == "." else None
        return None if self.marks else "integer"

    def kind(self) -> ColumnType:
        """The column's type. A few typos do not change it: reading rejects them."""
        values = max(self.numbers, self.dates, self.booleans)
        if not values or (self.nonconforming and not self._outliers_are_typos(values)):
            return "category"
        if values == self.numbers:
            if self.fractions:
                return "number"
            return "category" if self.leading_zeros or self.long_digits else "integer"
        return "datetime" if values == self.dates else "boolean"

    def _outliers_are_typos(self, values: int) -> bool:
        if values == self.booleans:
            return False
        repeated = self.nonconforming >= 5 * max(1, len(self.sample_words))
        if values == self.numbers and len(self.sample_numbers) <= _FEW and repeated:
            return False
        few_kinds = len(self.sample_words) <= 3
        return values >= self.nonconforming * (3 if few_kinds else 9)

    def notices(self, name: str, kind: ColumnType, *, chosen: bool) -> list[Notice]:
        """What a user should know of how the column was read."""
        found: dict[str, str] = {}
        values = max(self.units.total(), self.dates)
        if (
            kind == "category"
            and not chosen
            and self.nonconforming
            and values > self.words
        ):
            others = sorted(self.sample_words) or [u for u in self.units if u]
            found["mixed_column"] = (
                f"is read as a category: most of its cells are "
                f"{'dates' if values == self.dates else 'numbers'}, but others have "
                f"{', '.join(map(texts.quote, others[:3])) or 'another type'}. "
                "If those stand for no value, list them in the `missing` option."
            )
        if kind == "integer" and self.largest >= EXACT_INTEGERS:
            found["large_integers"] = (
                "has integers beyond 2^53. They are stored exactly, but models see 15 "
                "digits of them. If they are codes, make it a category in `types`."
            )
        if kind == "number" and {Mark.POINT, Mark.COMMA} <= self.marks:
            found["mixed_decimal_marks"] = "has decimal points and decimal commas."
        if kind == "datetime" and self.short_years:
            found["two_digit_years"] = (
                "has two-digit years. They are taken to stand last, as 1969 to 2068."
            )
        return [
            Notice(code=code, message=f"Column {texts.quote(name)} {text}", column=name)
            for code, text in found.items()
        ]
