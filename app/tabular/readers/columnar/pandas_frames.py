"""What pandas notes of a data frame, and its own types, read without pandas."""

import json
import re
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field, ValidationError

from app.tabular.readers.columnar.conversions import UnreadableColumnError

_FREQUENCY = re.compile(r"\d*([A-Za-z]+)(?:-([A-Z]{3}))?")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV")
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT")
# For each frequency: NumPy's unit, the number of them in a period, and where period 0
# starts. Years, quarters and weeks may end early, in the month or day that they name.
_PERIODS = {
    **dict.fromkeys(("Y", "A"), ("M", 12, 0)),
    "Q": ("M", 3, 0),
    "W": ("D", 7, -10),
    **{unit: (unit, 1, 0) for unit in ("M", "D", "h", "s", "ms", "us", "ns")},
    **dict.fromkeys(("min", "T"), ("m", 1, 0)),
    "H": ("h", 1, 0),
    "S": ("s", 1, 0),
}
_EARLY_ENDS = {month: n - 11 for n, month in enumerate(_MONTHS)}
_EARLY_ENDS |= {day: n + 1 for n, day in enumerate(_WEEKDAYS)}


class RangeIndex(BaseModel):
    """Evenly spaced row labels, which no column holds."""

    kind: Literal["range"]
    name: str | int | None = None
    start: int = Field(ge=-(2**62), le=2**62)
    step: int = Field(ge=-(2**60), le=2**60)


class FrameColumn(BaseModel):
    """The type that a column had in pandas."""

    field_name: str | None = None
    pandas_type: str = ""


class Frame(BaseModel):
    """A schema's `pandas` metadata."""

    index_columns: list[str | RangeIndex] = []
    columns: list[FrameColumn] = []

    @classmethod
    def of(cls, schema: pa.Schema) -> Self:
        try:
            return cls.model_validate_json((schema.metadata or {}).get(b"pandas", "{}"))
        except ValidationError:
            return cls()


def period_starts(parameters: bytes, ordinals: pa.Array) -> pa.Array:
    """The instant at which each of pandas' periods starts."""
    frequency = _parameter(parameters, "freq")
    found = _FREQUENCY.fullmatch(frequency)
    if not found or found[1] not in _PERIODS or ordinals.type != pa.int64():
        raise UnreadableColumnError(f"it has periods of the frequency {frequency!r}")
    unit, length, origin = _PERIODS[found[1]]
    starts = ordinals.fill_null(0).to_numpy() * length + origin
    starts = (starts + _EARLY_ENDS.get(found[2], 0)).astype(f"datetime64[{unit}]")
    if unit in ("M", "D", "h", "m"):  # Arrow has no such units.
        starts = starts.astype("datetime64[s]")
    return pa.array(starts, mask=np.asarray(ordinals.is_null()))


def interval_text(parameters: bytes, intervals: pa.Array) -> pa.Array:
    """Intervals as pandas prints them: `(0, 10]`."""
    closed = _parameter(parameters, "closed")
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    ends = intervals.flatten() if pa.types.is_struct(intervals.type) else []
    if len(ends) != 2 or not all(pa.types.is_primitive(end.type) for end in ends):
        raise UnreadableColumnError("its cells are not single values")
    try:
        pairs = zip(*(end.to_pylist() for end in ends), strict=True)
    except ValueError, OverflowError:
        raise UnreadableColumnError("its intervals' ends are out of range") from None
    cells = [
        None if left is None else f"{opening}{left}, {right}{closing}"
        for left, right in pairs
    ]
    return pa.array(cells, pa.string()).dictionary_encode()


def _parameter(parameters: bytes, name: str) -> str:
    try:
        return str(json.loads(parameters)[name])
    except ValueError, LookupError, TypeError, RecursionError:
        return ""
