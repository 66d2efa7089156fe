"""The Arrow type of each column type, and conversions to those types and to text."""

import json
import math
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from app.tabular.columns import ColumnType
from app.tabular.parsing.errors import BadCellError

ARROW_TYPES: dict[ColumnType, pa.DataType] = {
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "category": pa.dictionary(pa.int32(), pa.string()),
    "datetime": pa.timestamp("us", "UTC"),
}
COLUMN_TYPES = {arrow: name for name, arrow in ARROW_TYPES.items()}
ARROW_TYPES["text"] = ARROW_TYPES["category"]  # Only a profile tells them apart.
_SCALAR_TYPES = (
    *("string", "large_string", "string_view", "binary", "large_binary", "null"),
    *("boolean", "integer", "floating", "decimal", "temporal"),
)


def _is_readable(kind: pa.DataType) -> bool:
    """Whether a column of this Arrow type holds single values."""
    if pa.types.is_dictionary(kind):
        return _is_readable(kind.value_type)
    return not pa.types.is_interval(kind) and any(
        getattr(pa.types, f"is_{name}")(kind) for name in _SCALAR_TYPES
    )


def as_text(array: pa.Array) -> pa.Array:
    """An array of one of `ARROW_TYPES` as strings, with dates in ISO 8601."""
    if array.type == ARROW_TYPES["datetime"]:
        # Without the zone, Arrow needs no time zone database and is much quicker.
        text = array.view(pa.timestamp("us")).cast(pa.string())
        text = pc.replace_substring(pc.replace_substring(text, ".000000", ""), " ", "T")
        return pc.binary_join_element_wise(text, "Z", "")
    if array.type == pa.float64():
        whole = pc.and_(
            pc.equal(pc.floor(array), array), pc.less(pc.abs(array), float(2**63))
        )
        integers = pc.if_else(whole, array, None).cast(pa.int64(), safe=False)
        fractions = pc.if_else(pc.or_(whole, pc.is_nan(array)), None, array)
        return pc.coalesce(integers.cast(pa.string()), fractions.cast(pa.string()))
    return array if array.type == pa.string() else array.cast(pa.string())


def to_supported_type(array: pa.Array) -> pa.Array:
    """The array as text, or as one of `ARROW_TYPES`."""
    kind = array.type
    if kind == pa.string() or kind in COLUMN_TYPES:
        return array
    if not _is_readable(kind):
        raise BadCellError(0, f"its cells are of type {kind}, not single values")
    try:
        if pa.types.is_dictionary(kind):
            values = to_supported_type(array.dictionary)
            if values.type == pa.string():
                values = values.dictionary_encode()
            return values.take(array.indices)
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            options = pc.CastOptions(ARROW_TYPES["datetime"], allow_time_truncate=True)
            return pc.cast(array, options=options)
        if pa.types.is_duration(kind):
            per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
            ticks = array.view(pa.int64()).cast(pa.float64(), safe=False)
            return pc.divide(ticks, per_second)
        if pa.types.is_decimal(kind) and kind.scale > 0:
            return array.cast(pa.string()).cast(pa.float64())
        if pa.types.is_floating(kind):
            return array.cast(pa.float64())
        if pa.types.is_integer(kind) and (pc.max(array).as_py() or 0) < 2**63:
            return array.cast(pa.int64())
        if pa.types.is_time(kind):
            # The same text in every unit: without the zeros that end a fraction.
            text = array.cast(pa.string())
            return pc.replace_substring_regex(text, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
        return array.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise BadCellError(0, f"its {kind} cells cannot be read: {error}") from None


def from_python(cells: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    try:
        if kinds <= {str}:
            return pa.array(cells, pa.string())
        if kinds <= {int, float} or kinds == {bool}:
            return pa.array(cells)
    except OverflowError, pa.ArrowInvalid:
        pass  # Integers that neither an int64 nor a float holds exactly.
    return pa.array([json_value_text(cell) for cell in cells], pa.string())


def json_value_text(cell: object) -> str | None:
    """A JSON value as the text that a CSV file would hold for it."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        if math.isnan(cell):
            return None
        if cell.is_integer() and abs(cell) < 2**63:
            return str(int(cell))
        return repr(cell)
    return json.dumps(cell, ensure_ascii=False, separators=(",", ":"))
