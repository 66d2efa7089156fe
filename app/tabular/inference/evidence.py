"""What kinds of cell a column has, counted over all its rows."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tabular.inference.date_evidence import DateEvidence
from app.tabular.inference.number_evidence import Counts, NumberEvidence
from app.tabular.parsing import date_formats
from app.tabular.parsing import text as texts
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.missing import MISSING_WORDS
from app.tabular.parsing.numbers import INFINITIES, ParsedNumbers
from app.tabular.parsing.text import Mask

# More different words than the `missing` option could list are not strays.
MOST_STRAYS = 100
_CAPITALS = re.compile("[A-Z]{2,5}")
_PROBED = 4 * MOST_STRAYS


@dataclass
class TypeEvidence:
    """Accumulated batch by batch. The rows' order changes only how long that takes."""

    filled: int = 0
    numbers: NumberEvidence = field(default_factory=NumberEvidence)
    dates: DateEvidence = field(default_factory=DateEvidence)
    booleans: int = 0
    words: int = 0  # Cells that are none of those, and do not stand for a gap.
    distinct_words: set[str] = field(default_factory=set)  # Up to MOST_STRAYS + 1.
    gaps: Counter[str] = field(default_factory=Counter)  # By how they are written.
    capital_codes: int = 0  # Words such as EU and APAC.
    durations: int = 0  # Words that may be durations.
    clocks: int = 0  # Those that may also be a time of day.
    has_duration: bool = False  # Some cell can be nothing else.
    has_words_only: bool = False  # It is known to be no column of values.

    @property
    def has_many_words(self) -> bool:
        return max(len(self.distinct_words), len(self.numbers.units)) > MOST_STRAYS

    @property
    def values(self) -> int:
        """How many cells are of the column's commonest kind of value."""
        return max(self.numbers.count, self.dates.count, self.booleans)

    @property
    def nonconforming(self) -> int:
        """Cells that the column's commonest kind of value leaves unexplained."""
        return self.filled - self.gaps.total() - self.values

    def add(self, cells: Cells) -> None:
        if cells.native is not None:
            self._add_typed(cells)
            return
        counts: Counts = np.ones(len(cells), np.int64)
        if self._is_mostly_words(cells):
            cells, counts = cells.distinct()
            if len(cells) <= MOST_STRAYS and self._add_known_words(cells, counts):
                return
            if not self.filled and len(cells) > _PROBED:
                self._probe(cells)
        self._add_text(cells, counts)

    def _add_typed(self, cells: Cells) -> None:
        count = len(cells) - cells.array.null_count
        if cells.native == "boolean":
            self.booleans += count
        elif cells.native == "datetime":
            self.dates.add_instants(cells.filled_values.view(np.int64))
        else:
            values = cells.filled_values
            if cells.native == "number" and not cells.is_finite:
                values = values[~np.isnan(values)]
            self.numbers.add_values(values)
            count = len(values)
        self.filled += count

    def _is_mostly_words(self, cells: Cells) -> bool:
        """A guess at whether it is quicker to parse only the distinct cells."""
        if self.filled or pa.types.is_dictionary(cells.array.type):
            return 2 * self.words >= self.filled
        first = filter(None, cells.array[:4].to_pylist())
        return any(cell[0].isalpha() or len(cell) > 32 for cell in first)

    def _add_known_words(self, cells: Cells, counts: Counts) -> bool:
        """If all were met before, which spares parsing them again."""
        words = cells.text.to_pylist()
        if not all(word in self.distinct_words or word in self.gaps for word in words):
            return False
        for word, count in zip(words, counts.tolist(), strict=True):
            self.filled += count
            if word in self.gaps:
                self.gaps[word] += count
            else:
                self.words += count
                self.capital_codes += count * bool(_CAPITALS.fullmatch(word))
        return True

    def _probe(self, cells: Cells) -> None:
        """Ids and free text are slow to parse, and a few show that it is needless."""
        some = Cells(cells.text[:: len(cells) // _PROBED + 1])
        probe = TypeEvidence()
        probe._add_text(some, np.ones(len(some), np.int64))
        if probe.has_words_only:
            self.has_words_only, self.distinct_words = True, probe.distinct_words

    def _add_text(self, cells: Cells, counts: Counts) -> None:
        rest = texts.present(cells.text)
        self.filled += int(counts.sum(where=rest))
        may_have_values = not self.has_words_only and _has_digits(cells.text)
        if may_have_values:
            rest &= ~self._add_values(cells, rest, counts)
        if rest.any():
            rest &= ~self._add_gaps(cells, rest, counts)
        if rest.any():
            self.booleans += int(counts.sum(where=cells.booleans))
            rest &= ~cells.booleans
        if rest.any():
            self.words += int(counts.sum(where=rest))
            self.capital_codes += int(
                counts.sum(where=rest & _are_capitals(cells.text))
            )
            if may_have_values:
                rest &= ~self._add_durations(cells, rest, counts)
            self._add_distinct_words(cells.text, rest)
        self.has_words_only |= self.has_many_words and self.values < self.nonconforming

    def _add_values(self, cells: Cells, filled: Mask, counts: Counts) -> Mask:
        """Count the numbers and the dates, and give their cells."""
        if self.dates.count > self.numbers.units.total():
            # Only 20240131 is both, and counts as a number.
            _, offsets = texts.buffers(cells.text)
            if (cells.dates.found & (np.diff(offsets) != 8))[filled].all():
                self.dates.add_text(cells.dates, filled, counts)
                return filled
        numbers = _without_labels(cells.numbers)
        self.numbers.add_text(numbers, counts)
        if not cells.words(numbers.found).any():
            return numbers.found
        self.dates.add_text(cells.dates, ~numbers.found, counts)
        return numbers.found | cells.dates.found

    def _add_gaps(self, cells: Cells, wanted: Mask, counts: Counts) -> Mask:
        gaps = texts.is_in_words(cells.text, MISSING_WORDS, wanted)
        if gaps.any():
            written = cells.text.filter(gaps).dictionary_encode()
            totals = np.bincount(written.indices.to_numpy(), counts[gaps])
            for word, total in zip(written.dictionary.to_pylist(), totals, strict=True):
                self.gaps[word] += int(total)
        return gaps

    def _add_durations(self, cells: Cells, words: Mask, counts: Counts) -> Mask:
        scan = cells.durations
        self.durations += int(counts.sum(where=words & scan.found))
        self.clocks += int(counts.sum(where=scan.found & scan.clocks))
        self.has_duration |= scan.unmistakable
        return scan.found

    def _add_distinct_words(self, text: pa.Array, words: Mask) -> None:
        if not self.has_many_words:
            distinct = text.filter(words).unique()[: MOST_STRAYS + 1]
            self.distinct_words.update(distinct.to_pylist())


def _has_digits(text: pa.Array) -> bool:
    """Whether any cell has a digit, or is an infinity: only those can be values."""
    return bool(
        texts.is_digit(texts.buffers(text)[0]).any()
        or texts.is_in_words(text, INFINITIES, texts.present(text)).any()
    )


def _without_labels(scan: ParsedNumbers) -> ParsedNumbers:
    """`1. Basic` and `1949 Q1` only look like numbers with a unit."""
    values, formats = scan.values, []
    for form, rows, digits in scan.formats:
        shape = texts.shape_of(scan.text[rows[0]].as_py())
        if form.is_label or (form.unit and date_formats.format_of(shape)):
            values = values.copy() if values is scan.values else values
            values[rows] = np.nan
        else:
            formats.append((form, rows, digits))
    return (
        scan if values is scan.values else replace(scan, values=values, formats=formats)
    )


def _are_capitals(text: pa.Array) -> Mask:
    """As `_CAPITALS`, but quicker for many cells."""
    lengths = np.diff(texts.buffers(text)[1])
    short = (lengths >= 2) & (lengths <= 5)
    if short.any():
        capitals = pc.and_(pc.ascii_is_upper(text), pc.ascii_is_alpha(text))
        short &= capitals.fill_null(False).to_numpy(zero_copy_only=False)
    return np.asarray(short)
