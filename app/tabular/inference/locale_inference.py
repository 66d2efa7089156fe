"""Deciding how to read a column: from its own cells, the file's, and the options."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from app.tabular.columns import Spelling
from app.tabular.inference.evidence import TypeEvidence
from app.tabular.inference.number_evidence import Decimal, NumberEvidence
from app.tabular.options import ReadOptions
from app.tabular.parsing.numbers import Mark

_OPPOSITE: dict[str | None, Decimal] = {".": ",", ",": "."}


@dataclass(frozen=True)
class InferredLocale:
    """How a whole file writes numbers and dates, as far as its columns agree."""

    decimal: Decimal | None
    day_first: bool | None
    # In a comma-separated file, 1.234 is taken to have a decimal point.
    likely_point: bool

    @classmethod
    def of(cls, columns: Sequence[TypeEvidence], options: ReadOptions) -> Self:
        typed = [column for column in columns if column.values > column.nonconforming]
        numeric = [c.numbers for c in typed if c.numbers.count == c.values]
        marks = {numbers.decimal for numbers in numeric} - {None}
        orders = {column.dates.day_first for column in typed} - {None}
        points = any(Mark.POINT_OR_GROUP in numbers.marks for numbers in numeric)
        return cls(
            next(iter(marks)) if len(marks) == 1 else None,
            orders.pop() if len(orders) == 1 else None,
            options.delimiter == "," and points and "," not in marks,
        )


def infer_spelling(
    column: TypeEvidence,
    locale: InferredLocale,
    options: ReadOptions,
    known: Spelling | None,
) -> Spelling:
    """How to read a column's ambiguous cells.

    The user's options come first, then the column's own evidence, then that of other
    columns, and last what is `known` of the column from an earlier file.
    """
    earlier, numbers, dates = known or Spelling(), column.numbers, column.dates
    orders = [options.day_first, dates.day_first, locale.day_first]
    orders += [earlier.day_first, dates.dotted or None]
    day_first = next((order for order in orders if order is not None), None)

    decimal = options.decimal or _OPPOSITE.get(options.thousands) or numbers.decimal
    if not {Mark.POINT, Mark.COMMA} <= numbers.marks:
        decimal = decimal or locale.decimal
    thousands = options.thousands or numbers.thousands
    if decimal is None and known is not None:
        decimal, thousands = known.decimal, known.thousands
    elif decimal := decimal or _likely_decimal(numbers, locale, options):
        group = Mark.COMMA_OR_GROUP if decimal == "." else Mark.POINT_OR_GROUP
        thousands = _OPPOSITE[decimal] if group in numbers.marks else thousands
    return Spelling(
        decimal=decimal,
        thousands=None if decimal in (None, thousands) else thousands,
        unit=earlier.unit or numbers.unit,
        day_first=day_first if dates.ambiguous_order else earlier.day_first,
        latest_year=options.latest_year or earlier.latest_year,
        duration=earlier.duration,
        missing=tuple(dict.fromkeys([*options.missing, *earlier.missing])),
    )


def _likely_decimal(
    column: NumberEvidence, locale: InferredLocale, options: ReadOptions
) -> Decimal | None:
    """The decimal mark where nothing proves it, or None if it is ambiguous."""
    ambiguous = column.marks & {Mark.POINT_OR_GROUP, Mark.COMMA_OR_GROUP}
    if not ambiguous or (
        ambiguous == {Mark.POINT_OR_GROUP} and options.delimiter != ";"
    ):
        return "."
    if len(ambiguous) > 1 or column.fractions:
        return None
    if locale.likely_point:
        return "."
    # Among 950 and 320, with never a fraction, 1,234 is one more whole number.
    if len(column.hundreds) > 1 and column.largest < 1000:
        return "." if Mark.COMMA_OR_GROUP in ambiguous else ","
    return None
