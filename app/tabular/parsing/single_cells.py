"""What one normalized cell looks like, before its column is known."""

import math

from app.tabular.parsing import date_formats, numbers
from app.tabular.parsing.missing import MISSING_WORDS
from app.tabular.parsing.text import shape_of

_LONGEST_VALUE = 80


def is_value(cell: str) -> bool:
    """Whether normalized text looks like a number, a date or a boolean.

    A period such as 2024-Q1 does not count, since it often names a column.
    """
    if len(cell) > _LONGEST_VALUE:
        return False
    shape = shape_of(cell)
    if b"9" not in shape:
        return cell.lower() in ("true", "false")
    if date := date_formats.format_of(shape):
        return date.period is None
    number = numbers.format_of(shape)
    return number is not None and not number.is_label


def is_word(cell: str) -> bool:
    """Whether normalized text is neither a value nor a word for "missing"."""
    return not is_value(cell) and cell.lower() not in MISSING_WORDS


def number_in(cell: str) -> float:
    """NaN if it is none. `1,234` and `1.234` are both a little over one."""
    written = cell.encode()
    form = numbers.format_of(shape_of(cell)) if len(cell) <= _LONGEST_VALUE else None
    if form is None:
        return math.nan
    number = float(bytes(written[index] for index in form.keep).replace(b",", b"."))
    return -number if form.negative else number
