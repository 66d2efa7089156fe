"""Where a table ends: above its totals and notes."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from app.errors import Notice
from app.tabular.earlier import EarlierFile
from app.tabular.faults import Faults
from app.tabular.options import ReadOptions
from app.tabular.parsing.single_cells import is_value, is_word
from app.tabular.readers.layout.evidence import RowEvidence
from app.tabular.readers.layout.rows import TextRow, skipped_lines_notice
from app.tabular.readers.layout.totals import (
    STATISTIC,
    add_totals_fault,
    find_subtotals,
    has_summary_label,
    is_totals_row,
)
from app.tabular.readers.source import RawBatch

_MOST_NOTES = 20
_NOTE = re.compile(
    r"(data )?(sources?|notes?|quelle|fuente|fonte)\s*:|©|[*#]+ |```|[(\[]\d+ rows?\b"
    r"|(copyright|generated|exported|downloaded|last updated)\b.* ",
    re.IGNORECASE,
)
_TOTALS_REMEDY = (
    "set the `skip_footer` option: to the number of rows to leave out at the end, or "
    "to 0 to keep them."
)


def find_table_end(
    rows: Sequence[TextRow],
    width: int,
    options: ReadOptions,
    earlier: EarlierFile,
    faults: Faults,
    read_all_but: Callable[[int], Iterable[RawBatch]],
) -> tuple[int, list[Notice]]:
    """How many of a file's last rows are data, and a notice of any that are not.

    `read_all_but` gives the table without so many of its last rows.
    """
    if options.skip_footer is not None:
        end = max(0, len(rows) - options.skip_footer)
        subtotals = find_subtotals(rows[:end]) if options.skip_footer else []
        return end, [_subtotals_notice(subtotals[0])] if subtotals else []
    end = _start_of_notes(rows, width)
    # What was left out of an earlier file goes only if it is no data in this one.
    skipped = earlier.options.skip_footer
    earliest = max(1, len(rows) - (skipped or 0))
    while end > earliest and not _is_data(rows[end - 1], rows[: end - 1], width):
        end -= 1
    last = end - 1
    while last > 0 and STATISTIC.fullmatch(rows[last].cell(0)):
        last -= 1
    read_above = partial(read_all_but, len(rows) - last)
    is_for_scoring = bool(earlier.required)
    if (
        skipped != 0
        and last > 1
        and is_totals_row(
            rows[last], rows[:last], read_above, is_for_scoring=is_for_scoring
        )
    ):
        end = last
        if skipped is None:
            add_totals_fault(rows[last], _TOTALS_REMEDY, faults)
    # A stored dataset is read again with `header_rows`, and keeps the rows it has.
    if skipped is None and not (is_for_scoring or options.header_rows):
        for row in find_subtotals(rows[:end]):
            add_totals_fault(row, _TOTALS_REMEDY, faults)
    if end == len(rows):
        return end, []
    return end, [skipped_lines_notice(rows[end:], "below", "skip_footer")]


def _subtotals_notice(first: TextRow) -> Notice:
    message = (
        f"Rows such as line {first.line} look like subtotals, and are kept as data. If "
        "they are, remove them from the file."
    )
    return Notice(code="subtotals", message=message)


def _is_data(row: TextRow, above: Sequence[TextRow], width: int) -> bool:
    is_as_wide = row.extent <= width <= len(row.cells)
    if not is_as_wide or RowEvidence(row, above).names_above_values:
        return False
    # A label such as `Average` is a level if the first half of the rows has it too.
    is_level = any(map(has_summary_label, above[: len(above) // 2 + 1]))
    return is_level or not has_summary_label(row)


def _start_of_notes(rows: Sequence[TextRow], width: int) -> int:
    start = len(rows)
    for index in range(len(rows) - 1, max(0, len(rows) - _MOST_NOTES), -1):
        row = rows[index]
        if row.is_rule and len(row.cells) != width:
            start = index
        elif not _may_be_note(row, width):
            break
        elif _is_note(row, rows[:index], width):
            start = index
    return start


def _may_be_note(row: TextRow, width: int) -> bool:
    filled = row.filled
    if width == 1 or not filled:
        return False
    if _NOTE.match(filled[0]) and (row.after_gap or len(row.cells) != width):
        return True
    if not is_word(filled[0]):
        return False
    if len(row.cells) == width:
        return row.extent == 1
    return not any(map(is_value, filled))


def _is_note(row: TextRow, above: Sequence[TextRow], width: int) -> bool:
    """Whether a row reads as a remark, and not as a name with its values left out."""
    labels = [r.cell(0) for r in above[-_MOST_NOTES:] if not _may_be_note(r, width)]
    if _NOTE.match(row.filled[0]):
        return row.after_gap or not any(map(_NOTE.match, labels))
    if len(row.cells) == 1 and len(labels) > 2 and all(map(is_value, labels)):
        return True
    words = " ".join(row.filled).count(" ") + 1
    if row.after_gap and len(row.cells) != width:
        return words > len(row.filled) + 1
    longest = max((label.count(" ") + 1 for label in labels), default=0)
    is_set_apart = row.after_gap or not any(map(is_word, labels))
    return is_set_apart and words > longest + 1
