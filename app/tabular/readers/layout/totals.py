"""Telling a row of totals from a row of data."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from app.tabular.faults import Faults
from app.tabular.parsing.cells import Cells, RawColumn
from app.tabular.parsing.numbers import Mark
from app.tabular.parsing.single_cells import is_value, is_word, number_in
from app.tabular.parsing.text import quote
from app.tabular.readers.layout.rows import TextRow, commonest
from app.tabular.readers.source import RawBatch

_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt(ergebnis|summe)?|total (général|general|geral)"
    r"|totale|totaal|totalt|razem|итого|всего|合計|合计|总计|総計):?",
    re.IGNORECASE,
)
_MAY_BE_TOTAL = re.compile(rf"{_TOTAL.pattern}|all|overall|.*\btotals?\b.*", re.I)
_SUBTOTAL_WORD = re.compile("total|result|ergebnis|sum", re.IGNORECASE)
_SUBTOTAL = re.compile(rf"sub-?total.*|(.+ )?({_SUBTOTAL_WORD.pattern})", re.IGNORECASE)
STATISTIC = re.compile(r"(mean|average|avg|median|min|max|count):?", re.IGNORECASE)
_LONGEST_LABEL, _LONGEST_SEARCHED = 30, 200
_MOST_LINES_ABOVE_DATA = 20
_MOST_COLUMNS = 12
# Fewer numbers than these often add up to the next by chance.
_FEWEST_TERMS = 3
_FEWEST_BARE_ROWS = 8
_ROUNDING = 1e-3


def is_totals_row(
    row: TextRow,
    above: Sequence[TextRow],
    read_above: Callable[[], Iterable[RawBatch]],
    *,
    is_for_scoring: bool,
) -> bool:
    """`above` has the rows just above it, and `read_above` gives all of them."""
    words = list(filter(is_word, row.filled))
    labels = [word for word in words if _is_new_total_label(word, above)]
    width = min(len(row.cells), commonest(len(each.cells) for each in above))
    columns = [n for n in range(width) if is_value(row.cell(n))][-_MOST_COLUMNS:]
    if not columns:
        return False
    if labels == words == row.filled[:1] and _TOTAL.fullmatch(labels[0]):
        # In a few rows sent for scoring, `Total` may well be a level that stands once.
        return not is_for_scoring or any(_is_largest(row, above, n) for n in columns)
    is_labelled = bool(labels) or _has_blank_label(row, above)
    # Numbers may add up by chance, unless there are many, or the row has a new label.
    is_new = (not any(word in each.cells for each in above) for word in words)
    is_unusual = any(is_new) if words else len(above) >= _FEWEST_BARE_ROWS
    if not is_labelled and (is_for_scoring or not is_unusual):
        return False
    needed = 1 if is_labelled else max(2, (len(columns) + 1) // 2)
    # Adding up the columns takes another pass over the file, so most rows stop here.
    if not labels and sum(_is_at_least_sum(row, above, n) for n in columns) < needed:
        return False
    sums = np.zeros((len(columns), 2))
    for batch in read_above():
        sums += [_sums(batch.columns[n]) for n in columns]
    given = np.array([_sums([row.cell(n)]) for n in columns])
    is_sum = np.isclose(sums, given, _ROUNDING, 0)
    if labels:  # With subtotals among the rows, everything is counted twice.
        is_sum |= np.isclose(sums, 2 * given, _ROUNDING, 0)
    return int((is_sum & (given != 0)).any(axis=1).sum()) >= needed


def has_summary_label(row: TextRow) -> bool:
    return any(_TOTAL.fullmatch(c) or STATISTIC.fullmatch(c) for c in row.filled)


def find_subtotals(rows: Sequence[TextRow]) -> list[TextRow]:
    """The rows labelled as totals, if each holds the sum of those since the last."""
    places = [n for n, row in enumerate(rows) if _has_subtotal_label(row)]
    groups = [
        (rows[end], rows[start + 1 : end]) for start, end in pairwise([-1, *places])
    ]
    # The first group may have begun above these rows.
    if len(groups) > 1 and rows[0].line > _MOST_LINES_ABOVE_DATA:
        del groups[0]
    columns = range(len(rows[0].cells))[-_MOST_COLUMNS:] if groups else ()
    is_sum = any(all(_is_sum(*group, n) for group in groups) for n in columns)
    return [rows[place] for place in places] if is_sum else []


def check_first_row(rows: Sequence[TextRow], header_rows: int, faults: Faults) -> None:
    """Refuse totals that stand between the header and the data."""
    if not rows or not any(map(_TOTAL.fullmatch, rows[0].filled)):
        return
    row, *below = rows
    if any(map(_TOTAL.fullmatch, (cell for each in below for cell in each.filled))):
        return
    if any(_is_at_least_sum(row, below, index) for index in range(len(row.cells))):
        remedy = (
            f"set the `header_rows` option: to {header_rows + 1} to leave it out, or "
            f"to {header_rows} to keep it."
        )
        add_totals_fault(row, remedy, faults)


def add_totals_fault(row: TextRow, remedy: str, faults: Faults) -> None:
    cells = quote(", ".join(row.filled))
    description = f"Line {row.line} may hold totals and not data: {cells}."
    faults.add("totals_row", description, f"Remove the totals, or {remedy}")


def _has_blank_label(row: TextRow, others: Sequence[TextRow]) -> bool:
    return not row.cell(0) and all(other.cell(0) for other in others)


def _is_new_total_label(word: str, others: Sequence[TextRow]) -> bool:
    if len(word) > _LONGEST_LABEL or not _MAY_BE_TOTAL.fullmatch(word):
        return False
    return not any(word in other.filled for other in others)


def _has_subtotal_label(row: TextRow) -> bool:
    # Most rows have no such word, which one search shows.
    if not _SUBTOTAL_WORD.search(" ".join(row.cells)[:_LONGEST_SEARCHED]):
        return False
    labels = (cell for cell in row.filled if len(cell) <= _LONGEST_LABEL)
    return any(map(_SUBTOTAL.fullmatch, labels))


def _is_sum(row: TextRow, others: Sequence[TextRow], index: int) -> bool:
    terms = [size for other in others if abs(size := _size(other.cell(index))) > 0]
    total = _size(row.cell(index))
    return len(terms) > 1 and math.isclose(sum(terms), total, rel_tol=_ROUNDING)


def _is_largest(row: TextRow, others: Sequence[TextRow], index: int) -> bool:
    size = _size(row.cell(index))
    return not any(_size(other.cell(index)) >= size for other in others)


def _is_at_least_sum(row: TextRow, others: Sequence[TextRow], index: int) -> bool:
    """Whether its number is at least the sum of the others, and none is negative."""
    total, terms, number = 0.0, 0, _size(row.cell(index))
    if not number > 0:
        return False
    for other in reversed(others):
        term = _size(other.cell(index))
        if term > 0:
            total, terms = total + term, terms + 1
        if term < 0 or not total <= number * (1 + _ROUNDING):
            return False
    return terms >= _FEWEST_TERMS


def _size(cell: str) -> float:
    """A cell's number, taking `1,234` for thousands."""
    if cell.isascii() and cell.isdecimal():
        return float(cell)
    return number_in(cell) * (1000 if re.search(r"^\D*\d{1,3},\d{3}\D*$", cell) else 1)


def _sums(column: RawColumn) -> NDArray[np.float64]:
    """Two sums: with the mark in `1,234` read as decimal, and as thousands."""
    numbers = Cells(column).numbers
    grouped = np.where(numbers.marks > Mark.COMMA, 1000, 1) * numbers.values
    return np.asarray(np.nansum([numbers.values, grouped], axis=1))
