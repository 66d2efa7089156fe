"""Which type a column has, on the evidence of all its cells."""

import re
from collections.abc import Collection

import pyarrow as pa

from app.tabular.columns import ColumnType, Spelling
from app.tabular.inference.evidence import TypeEvidence
from app.tabular.parsing.text import words_of

# V56, E888.1, 85123A, 1.2.3 and 12345-6789.
_CODE = re.compile(
    r"([A-Z]{1,4}|[a-z])[-_/. ]?\d[\w.-]*|\d[\d.]*[A-Z]\w{0,3}|\d+([-./]\d+)+"
)
_FEWEST_CODES = 5
_DURATION_NAMES = {"duration", "elapsed", "runtime", "interval", "timedelta", "dauer"}


def infer_type(
    column: TypeEvidence, spelling: Spelling, native: pa.DataType | None
) -> ColumnType:
    """A column's type, given its spelling and the type that it came with."""
    if native is not None and pa.types.is_dictionary(native):
        return "category"
    if spelling.duration and column.durations:
        return "number"
    kind = _type_of_cells(column)
    if kind != "integer":
        return kind
    if native is not None and pa.types.is_floating(native):
        return "number"
    grouped = spelling.thousands in (".", ",")
    return "number" if column.numbers.ambiguous_fractions and not grouped else "integer"


def holds_durations(name: str, column: TypeEvidence, asks_for_numbers: bool) -> bool:
    """Whether `02:03:04` is a length of time in this column, and not a time of day."""
    if not column.durations:
        return column.has_duration
    days = column.numbers.named_units["day"]  # `3 days` was counted as a number.
    is_hinted = days or asks_for_numbers or _DURATION_NAMES.intersection(words_of(name))
    if not (column.has_duration or (column.clocks and is_hinted)):
        return False
    durations = column.durations + days
    others = column.filled - column.gaps.total() - durations
    # A bare number among them might be minutes, or hours.
    return asks_for_numbers or (
        not (column.numbers.units[None] or column.has_many_words)
        and _are_outnumbered(others, durations, column.distinct_words)
    )


def has_codes(column: TypeEvidence) -> bool:
    """Whether the words among a column's numbers are codes, as the numbers are."""
    codes = sum(1 for word in column.distinct_words if _CODE.fullmatch(word))
    return codes >= _FEWEST_CODES and 2 * codes > len(column.distinct_words)


def _type_of_cells(column: TypeEvidence) -> ColumnType:
    """A few stray cells do not change it: reading refuses them."""
    values = column.values
    if not values or column.has_many_words:
        return "category"
    if values == column.numbers.count:
        if column.numbers.are_codes or (column.nonconforming and _are_labels(column)):
            return "category"
        return "number" if column.numbers.fractions else "integer"
    if values == column.dates.count:
        fits = _are_outnumbered(column.nonconforming, values, column.distinct_words)
        return "datetime" if fits and not column.dates.are_look_alikes else "category"
    return "category" if column.nonconforming else "boolean"


def _are_labels(column: TypeEvidence) -> bool:
    """Whether the other cells among a column's numbers are more than strays."""
    found, others, words = column.numbers, column.nonconforming, column.distinct_words
    # 1 Low, 2 Medium and 3 High.
    if len(found.named_units) > (1 if found.are_few else 3) or has_codes(column):
        return True
    if found.are_few and others >= 5 * max(1, len(words)):
        return True  # A scale, such as 1, 2 and 3+.
    if found.fractions and not found.are_few and 1 <= len(words) <= 3:
        return others > found.count  # Measures, with a word such as "closed".
    return not _are_outnumbered(others, found.count, words)


def _are_outnumbered(strays: int, values: int, words: Collection[str]) -> bool:
    return values >= strays * (3 if len(words) <= 3 else 9)
