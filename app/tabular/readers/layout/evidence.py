"""Whether a row holds names or data, judged against the other rows of its table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from string import ascii_lowercase
from typing import Literal

from app.tabular.parsing.single_cells import is_value, is_word, number_in
from app.tabular.parsing.text import shape_of
from app.tabular.readers.layout.rows import TextRow

type Verdict = Literal["names", "data", "unclear"]

# A wider table is judged by the columns at its two sides.
_COLUMNS_AT_EACH_SIDE = 32
# So many cells tell whether a column holds values or words.
_CELLS_FOR_KIND = 9
_WORDS_OF_A_SENTENCE = 5
_YEARS = range(1800, 2101)


@dataclass
class _Cell:
    """A filled cell, and the other rows' cells in its column."""

    text: str
    index: int
    rows: Sequence[TextRow]

    @cached_property
    def others(self) -> list[str]:
        return list(self._others())

    def _others(self) -> Iterator[str]:
        return filter(None, (row.cell(self.index) for row in self.rows))

    @cached_property
    def is_among_values(self) -> bool:
        """Whether its column holds numbers, dates or booleans."""
        lead = 0
        for cell in self._others():
            lead += is_value(cell) - is_word(cell)
            if abs(lead) * 2 > _CELLS_FOR_KIND:
                break
        return lead > 0

    @cached_property
    def recurs(self) -> bool:
        """The next row alone proves nothing, since it may be part of the header."""
        rows = self.rows[1:] if len(self.rows) > _CELLS_FOR_KIND else self.rows
        return any(row.cell(self.index) == self.text for row in rows)

    @property
    def is_among_labels(self) -> bool:
        """Whether its column's words repeat so much that a new one is a surprise."""
        return bool(self.others) and len(set(self.others)) * 3 <= len(self.others)

    @property
    def looks_like_others(self) -> bool:
        """Whether it is a sentence among sentences, or a code among codes."""
        if self.text.count(" ") + 1 >= _WORDS_OF_A_SENTENCE:
            return any(" " in other for other in self.others)
        shape = shape_of(self.text)
        return b"9" in shape and any(shape_of(other) == shape for other in self.others)

    @cached_property
    def is_odd_above_numbers(self) -> bool:
        if not is_value(self.text) or not math.isnan(number_in(self.text)):
            return False
        below = list(islice(self._others(), _CELLS_FOR_KIND))
        return bool(below) and not any(math.isnan(number_in(cell)) for cell in below)

    @property
    def is_outlier(self) -> bool:
        """Whether it is a number that lies far from all the others."""
        numbers = [n for n in map(number_in, self.others) if not math.isnan(n)]
        number = number_in(self.text)
        if len(numbers) < 3 or math.isnan(number):
            return False
        if round(number, 2) != number:  # No name has so many decimals.
            return False
        low, high = min(numbers), max(numbers)
        return not 2 * low - high - 1 <= number <= 2 * high - low + 1


class RowEvidence:
    """How one row compares with the `others` of its table."""

    def __init__(self, row: TextRow, others: Sequence[TextRow]) -> None:
        others = _without_copies(row, others)
        self._row, self._others = row, others
        indices = list(range(len(row.cells)))
        del indices[_COLUMNS_AT_EACH_SIDE:-_COLUMNS_AT_EACH_SIDE]
        cells = [_Cell(text, n, others) for n in indices if (text := row.cell(n))]
        # Above numbers, a date or `true` is as much a name as any word.
        self._words = [c for c in cells if is_word(c.text) or c.is_odd_above_numbers]
        self._values = [
            c for c in cells if is_value(c.text) and not c.is_odd_above_numbers
        ]

    @cached_property
    def names_above_values(self) -> list[str]:
        """Its words in columns of values. Unlike a stray word, a name stands once."""
        words = [cell for cell in self._words if cell.is_among_values]
        is_all_words = len(words) > 1 and not self._values
        return [cell.text for cell in words if is_all_words or not cell.recurs]

    @cached_property
    def has_data(self) -> bool:
        """Whether any of its cells is such as the other rows have."""
        return bool(self._data_values) or any(cell.recurs for cell in self._words)

    @property
    def has_words_among_words(self) -> bool:
        return not all(cell.is_among_values for cell in self._words)

    @property
    def has_names(self) -> bool:
        """Whether something speaks for names, where `verdict` may only assume them."""
        new_labels = sum(c.is_among_labels and not c.recurs for c in self._words)
        return bool(self.names_above_values) or self._is_numbered or new_labels > 1

    @property
    def verdict(self) -> Verdict:
        """Each cell votes. Most files have a header, so data needs a clear majority."""
        if not self._others:
            return "data" if self._values and not self._words else "names"
        if self._is_numbered:
            return "unclear" if self._is_just_zero_and_one else "names"
        if "".join(self._row.filled).lower() == ascii_lowercase[: len(self._row.cells)]:
            return "names"
        if self.names_above_values and self._may_be_names:
            return "names"
        values = self._data_values
        # A number far from its column's is half a vote for names. Names do not repeat.
        are_distinct = len({cell.text for cell in values}) == len(values)
        outliers = sum(cell.is_outlier for cell in values) if are_distinct else 0
        for_data = len(values) - outliers + sum(map(_votes_for_data, self._words))
        for_names = outliers / 2 + sum(map(_votes_for_names, self._words))
        if self.names_above_values and for_data <= 2 * for_names + outliers:
            return "names"
        if for_data > 2 * for_names:
            return "data"
        if for_data > for_names:
            return "data" if values else "unclear"
        return "names" if self._words and not (values and for_data) else "unclear"

    @property
    def _is_just_zero_and_one(self) -> bool:
        """pandas' names for two columns, and as likely a row among whole numbers."""
        cells = (cell for row in self._others for cell in row.filled)
        return self._row.cells == ["0", "1"] and all(map(str.isdecimal, cells))

    @property
    def _may_be_names(self) -> bool:
        """Whole numbers can be names, unless one stands twice or a word recurs."""
        values = [cell.text for cell in self._data_values]
        if not values:
            return True
        are_whole = not any(number_in(value) % 1 > 0 for value in values)
        are_distinct = len(set(values)) == len(values)
        return are_whole and are_distinct and not any(c.recurs for c in self._words)

    @cached_property
    def _data_values(self) -> list[_Cell]:
        values = [cell for cell in self._values if cell.is_among_values]
        return [] if values and self._is_numbered else values

    @property
    def _is_above_row_labels(self) -> bool:
        """Whether only its first cell is blank, as data frames leave it."""
        if self._row.cell(0) or len(self._row.filled) < len(self._row.cells) - 1:
            return False
        labels = {row.cell(0) for row in self._others} - {""}
        return len(labels) == len(self._others) and not any(
            number_in(label) % 1 > 0 for label in labels
        )

    @cached_property
    def _is_numbered(self) -> bool:
        """Whether its values are a series, such as years, that other rows lack."""
        texts = [cell.text for cell in self._values]
        if not texts or any(cell.recurs for cell in self._words):
            return False
        if self._is_above_row_labels and len(set(texts)) == len(texts):
            return True
        if not _is_series(texts):
            return False
        rows = ([row.cell(cell.index) for cell in self._values] for row in self._others)
        alike = sum(_is_series(row) or _steps(row) == _steps(texts) for row in rows)
        return alike * 10 < len(self._others)


def _without_copies(row: TextRow, others: Sequence[TextRow]) -> Sequence[TextRow]:
    """Where files were joined, their header stands again among the rows."""
    different = [other for other in others if other.cells != row.cells]
    if len(different) == len(others) or any(map(is_value, row.filled)):
        return others
    return different if stands_above_values(row, different) else others


def stands_above_values(header: TextRow, body: Sequence[TextRow]) -> bool:
    """Whether any of its words names a column of values."""
    return any(
        is_word(name := header.cell(index)) and _Cell(name, index, body).is_among_values
        for index in range(len(header.cells))
    )


def _votes_for_data(word: _Cell) -> float:
    return word.recurs or (not word.is_among_values and word.looks_like_others)


def _votes_for_names(word: _Cell) -> float:
    if _votes_for_data(word):
        return 0
    if word.is_among_values or word.is_among_labels:
        return 1
    # Among words that all differ, one more says little, unless it is not like them.
    fits = any(_look_alike(word.text, other) for other in word.others)
    return 0.5 if fits else 1


def _look_alike(one: str, other: str) -> bool:
    return (one[0].isupper(), one.count(" ")) == (other[0].isupper(), other.count(" "))


def _is_series(cells: Sequence[str]) -> bool:
    """Years, 0, 1, 2 and so on, or a long rising scale such as wavelengths."""
    if len(cells) < 2 or len(set(cells)) < len(cells) or not all(map(is_value, cells)):
        return False
    if any(map(math.isnan, steps := _steps(cells))):
        return False
    is_monotonic = min(steps) > 0 or max(steps) < 0
    if all(cell.isdecimal() and int(cell) in _YEARS for cell in cells):
        return is_monotonic or len(cells) > 2
    if steps == {1} and (cells[0] == "0" or (cells[0] == "1" and len(cells) > 2)):
        return True
    if len(steps) == 1 and len(cells) > 3:
        return True
    return is_monotonic and len(cells) >= 10


def _steps(cells: Sequence[str]) -> set[float]:
    return {round(b - a, 9) for a, b in pairwise(map(number_in, cells))}
