"""Whether a header goes on in the next row: with names, units or an index's name."""

import re
from collections.abc import Sequence

from app.tabular.parsing.single_cells import is_value
from app.tabular.readers.layout.evidence import RowEvidence
from app.tabular.readers.layout.names import names_every_column
from app.tabular.readers.layout.rows import TextRow
from app.tabular.readers.layout.totals import has_summary_label

_BRACKETED = re.compile(r"[(\[].*[)\]]")
_SYMBOL = re.compile(r"[a-zµ]{1,3}[23]?|[kmMG]?[A-Z][a-z]?|[^\d<>]*[%°$€£/²³]\D*[23]?")
_WORD = re.compile(
    r"(second|minute|hour|day|week|month|year|met(er|re)|gram|deg(ree)?|count|unit)s?"
    r"|deg ?[cf]|percent|usd|eur|gbp"
    r"|(u?int(eger)?|float)\d*|double|real|numeric|number|bool(ean)?|continuous|date",
    re.IGNORECASE,
)


def continues_header(
    header: Sequence[TextRow], rest: Sequence[TextRow], width: int, did_earlier: bool
) -> bool:
    """Of the first of the `rest`. `did_earlier` says so of an earlier file's header."""
    row, *body = rest
    if row.is_rule or (did_earlier and has_summary_label(row)):
        return True
    is_complete = any(names_every_column(each, width) for each in header)
    if is_complete and any(map(is_value, row.filled)):
        return False
    evidence = RowEvidence(row, body)
    if evidence.has_data:
        return False
    if len(header) > 1 and _names_index(row, header[0], width):
        return True
    if not is_complete:  # The rows above hold group labels.
        return evidence.has_names
    if not evidence.names_above_values:
        return False
    is_above_index_name = (
        _names_index(body[0], header[0], width)
        and RowEvidence(body[0], body[1:]).names_above_values
    )
    return did_earlier or bool(is_above_index_name) or _holds_units(evidence)


def _names_index(row: TextRow, top: TextRow, width: int) -> bool:
    """pandas gives the index's names a row of their own, below a header of several."""
    is_under_blanks = not any(top.cell(index) for index in range(row.extent))
    return len(row.filled) < width and (len(row.filled) == 1 or is_under_blanks)


def _holds_units(row: RowEvidence) -> bool:
    """Whether most of its words above values are such as `kg`, `(m/s)` or `float`."""
    words = row.names_above_values
    if all(map(_BRACKETED.fullmatch, words)):
        return True
    units = [word for word in words if _SYMBOL.fullmatch(word) or _WORD.fullmatch(word)]
    # Beside a label, as in `Bob,x,x`, one short word is as likely to mark a gap.
    if row.has_words_among_words and len(set(units)) < 2:
        return any(map(_WORD.fullmatch, units))
    return 2 * len(units) > len(words)
