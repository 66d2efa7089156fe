"""Telling a header's row of units or types from a first row with stray words."""

import re

from app.tabular.readers.layout.evidence import RowEvidence

_BRACKETED = re.compile(r"[(\[].*[)\]]")
_SYMBOL = re.compile(r"[a-zµ]{1,3}[23]?|[kmMG]?[A-Z][a-z]?|[^\d<>]*[%°$€£/²³]\D*[23]?")
_WORD = re.compile(
    r"(second|minute|hour|day|week|month|year|met(er|re)|gram|deg(ree)?|count|unit)s?"
    r"|deg ?[cf]|percent|usd|eur|gbp"
    r"|(u?int(eger)?|float)\d*|double|real|numeric|number|bool(ean)?|continuous|date",
    re.IGNORECASE,
)


def holds_units(row: RowEvidence) -> bool:
    """Whether most of its words above values are such as `kg`, `(m/s)` or `float`."""
    words = row.names_above_values
    if all(map(_BRACKETED.fullmatch, words)):
        return True
    units = [word for word in words if _SYMBOL.fullmatch(word) or _WORD.fullmatch(word)]
    # Beside a label, as in `Bob,x,x`, one short word is as likely to mark a gap.
    if row.has_words_among_words and len(set(units)) < 2:
        return any(map(_WORD.fullmatch, units))
    return 2 * len(units) > len(words)
