"""Telling a row of totals from a row of data."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from app.tabular.faults import Faults
from app.tabular.inference.column_types import is_value, is_word
from app.tabular.parsing.cells import Cells, RawColumn
from app.tabular.parsing.numbers import Mark
from app.tabular.parsing.text import quote
from app.tabular.readers.layout.evidence import number_in
from app.tabular.readers.layout.rows import TextRow
from app.tabular.readers.source import RawBatch

_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt(ergebnis|summe)?|total (général|general|geral)"
    r"|totale|totaal|totalt|razem|итого|всего|合計|合计|总计|総計):?",
    re.IGNORECASE,
)
_MAY_BE_TOTAL = re.compile(rf"{_TOTAL.pattern}|all|overall|.*\btotals?\b.*", re.I)
_SUBTOTAL = re.compile(r"sub-?total.*|.+ (total|result|ergebnis|sum)", re.IGNORECASE)
_MOST_COLUMNS = 12
# Fewer numbers than these often add up to the next by chance.
_FEWEST_TERMS = 3
_ROUNDING = 1e-3


def is_totals_row(
    row: TextRow,
    above: Sequence[TextRow],
    read_above: Callable[[], Iterable[RawBatch]],
) -> bool:
    """`above` has the rows just above it, and `read_above` gives all of them."""
    words = list(filter(is_word, row.filled))
    labels = [
        word
        for word in words
        if _MAY_BE_TOTAL.fullmatch(word) and not any(word in r.filled for r in above)
    ]
    if labels and words == row.filled[:1] != row.filled and _TOTAL.fullmatch(words[0]):
        return True
    is_labelled = bool(labels) or _has_blank_label(row, above)
    numbers = [n for n in range(len(row.cells)) if is_value(row.cell(n))]
    numbers = numbers[-_MOST_COLUMNS:]
    needed = 1 if is_labelled else max(2, (len(numbers) + 1) // 2)
    # Adding up the columns takes another pass over the file, so most rows stop here.
    if not labels and sum(_outweighs(row, above, n) for n in numbers) < needed:
        return False
    sums = np.zeros((len(numbers), 2))
    for batch in read_above():
        sums += [_sums(batch.columns[n]) for n in numbers if n < len(batch.columns)]
    given = np.reshape([_sums([row.cell(n)]) for n in numbers], sums.shape)
    # With subtotals among the rows, everything is counted twice.
    matches = [np.isclose(sums, times * given, _ROUNDING, 0) for times in (1, 2)]
    is_sum = (matches[0] | (matches[1] & bool(labels))) & (given != 0)
    return int(is_sum.any(axis=1).sum()) >= needed


def has_subtotal_label(row: TextRow) -> bool:
    return any(map(_SUBTOTAL.fullmatch, row.filled))


def check_first_row(rows: Sequence[TextRow], header_rows: int, faults: Faults) -> None:
    """Refuse totals that stand between the header and the data."""
    if not rows or not any(map(_TOTAL.fullmatch, rows[0].filled)):
        return
    row, *below = rows
    if any(map(_TOTAL.fullmatch, (cell for each in below for cell in each.filled))):
        return
    if any(_outweighs(row, below, index) for index in range(len(row.cells))):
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


def _outweighs(row: TextRow, others: Sequence[TextRow], index: int) -> bool:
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
    if cell.isascii() and cell.isdecimal():
        return float(cell)
    return number_in(cell) * (1000 if re.search(r"^\D*\d{1,3},\d{3}\D*$", cell) else 1)


def _sums(column: RawColumn) -> NDArray[np.float64]:
    """If `1,234` is a little over one, and if it is over a thousand."""
    numbers = Cells(column).numbers
    grouped = np.where(numbers.marks > Mark.COMMA, 1000, 1) * numbers.values
    return np.asarray(np.nansum([numbers.values, grouped], axis=1))
