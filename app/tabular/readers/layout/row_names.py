"""Telling rows that start with a name of their own from rows with a cell too many."""

from collections.abc import Sequence
from itertools import pairwise

from app.tabular.options import ReadOptions
from app.tabular.parsing.single_cells import is_word
from app.tabular.parsing.text import words_of
from app.tabular.readers.layout.evidence import RowEvidence
from app.tabular.readers.layout.rows import TextRow

_LABEL_NAMES = {"id", "index", "key", "name", "no", "row"}


def has_row_names(
    header: TextRow, body: Sequence[TextRow], options: ReadOptions
) -> bool:
    """Of a header that is one cell short, as R writes it."""
    names = len(header.cells)
    rows = [row for row in body if len(row.cells) > names]
    labels = [row.cell(0) for row in rows]
    if not labels or len(set(labels)) < len(labels) or body[0].after_gap:
        return False
    if options.unquoted_missing:  # Every text is quoted, so no cell was cut in two.
        return True
    if names < 2 or _LABEL_NAMES.intersection(words_of(header.cells[0])):
        return False
    if RowEvidence(body[0], body[1:]).names_above_values:
        return False
    if options.delimiter in ("\t", " "):
        return True
    if options.delimiter == "," and _may_have_split_cells(rows):
        return False
    return all(map(is_word, labels)) or _are_row_numbers(labels)


def _may_have_split_cells(rows: Sequence[TextRow]) -> bool:
    """As in `Smith, John`, or in `1,50` where no number has a decimal point."""
    columns = list(zip(*(row.cells for row in rows), strict=False))[1:]
    if any(all(cell.startswith(" ") for cell in column) for column in columns):
        return True
    if any("." in cell for column in columns for cell in column):
        return False
    are_digits = [all(c.lstrip("-").isdecimal() for c in column) for column in columns]
    return any(left and right for left, right in pairwise(are_digits))


def _are_row_numbers(labels: Sequence[str]) -> bool:
    return any(
        labels == [str(n + first) for n in range(len(labels))] for first in (0, 1)
    )
