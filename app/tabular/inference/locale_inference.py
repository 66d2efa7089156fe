"""Deciding how to read a column: from its own cells, the file's, and the options."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from app.tabular.columns import ColumnType, Spelling
from app.tabular.inference.column_types import Decimal, TypeEvidence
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
        numeric = [
            column for column in columns if column.numbers > column.nonconforming
        ]
        marks = {column.decimal for column in numeric} - {None}
        dated = [column for column in columns if column.dates > column.nonconforming]
        orders = {column.day_first for column in dated} - {None}
        points = any(Mark.POINT_OR_GROUP in column.marks for column in numeric)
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
    earlier = known or Spelling()
    orders = [options.day_first, column.day_first, locale.day_first]
    orders += [earlier.day_first, column.dotted or None]
    day_first = next((order for order in orders if order is not None), None)

    decimal = options.decimal or _OPPOSITE.get(options.thousands) or column.decimal
    if not {Mark.POINT, Mark.COMMA} <= column.marks:
        decimal = decimal or locale.decimal
    thousands = options.thousands or column.thousands
    if decimal is None and known is not None:
        decimal, thousands = known.decimal, known.thousands
    elif decimal := decimal or _likely_decimal(column, locale, options):
        group = Mark.COMMA_OR_GROUP if decimal == "." else Mark.POINT_OR_GROUP
        thousands = _OPPOSITE[decimal] if group in column.marks else thousands
    return Spelling(
        decimal=decimal,
        thousands=None if decimal in (None, thousands) else thousands,
        unit=earlier.unit or column.unit,
        day_first=day_first if column.ambiguous_order else earlier.day_first,
        missing=tuple(dict.fromkeys([*options.missing, *earlier.missing])),
    )


def _likely_decimal(
    column: TypeEvidence, locale: InferredLocale, options: ReadOptions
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
    hundreds = sum(abs(number) >= 100 for number in column.sample_numbers)
    if hundreds > 1 and column.largest < 1000:
        return "." if Mark.COMMA_OR_GROUP in ambiguous else ","
    return None


def infer_type(
    column: TypeEvidence, spelling: Spelling, native: pa.DataType | None
) -> ColumnType:
    """A column's type, given its spelling and the type that it came with."""
    if native is not None and pa.types.is_dictionary(native):
        return "category"
    kind = column.kind()
    if kind != "integer":
        return kind
    if native is not None and pa.types.is_floating(native):
        return "number"
    grouped = spelling.thousands in (".", ",")
    return "number" if column.ambiguous_fractions and not grouped else "integer"
