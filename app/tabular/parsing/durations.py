"""Lengths of time, read as seconds: `1 days 02:03:04`, `PT1H30M`, `26:30:00`, `1h 30m`.

Months and years have no fixed length, so a duration that counts them is not read.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.tabular.parsing import text as texts

_DAY = 86_400
_SECONDS = {"w": 7 * _DAY, "d": _DAY, "h": 3600, "m": 60, "s": 1, "ms": 1e-3}


def _amount(unit: str, sign: str = "") -> str:
    return rf"(?:(?P<{unit}>{sign}9{{1,12}}(?:[.,]9{{1,9}})?){unit} ?)?"


# pandas, Postgres, Python and spreadsheets. The days and the clock each have a sign.
_CLOCK = re.compile(
    r"(?:(?P<d>[-+]?9{1,9}) days?(?:,? |$))?"
    r"(?:(?P<clock_sign>[-+])?(?P<h>9{1,9}):(?P<m>99):(?P<s>99(?:[.,]9{1,9})?))?"
)
_ISO = re.compile(
    rf"(?P<sign>-)?P{_amount('w', '-?')}{_amount('d', '-?')}"
    rf"(?:T{_amount('h', '-?')}{_amount('m', '-?')}{_amount('s', '-?')})?",
    re.IGNORECASE,
)
# Go, and people.
_LETTERED = re.compile(
    "(?P<sign>-)?" + "".join(map(_amount, ("d", "h", "m", "s", "ms")))
)


@dataclass(frozen=True)
class DurationFormat:
    """Where the amounts of every duration of one shape are."""

    amounts: dict[str, tuple[int, int, int]]  # By unit: start, end and sign.
    has_clock: bool
    # Not so a time of day, `3 days`, which is a number with a unit, or `5m` and `P1D`,
    # which may be metres and a code.
    is_unmistakable: bool


@dataclass(frozen=True)
class ParsedDurations:
    """The durations among a column's cells."""

    seconds: NDArray[np.float64]  # NaN where a cell is no duration.
    clocks: texts.Mask
    unmistakable: bool  # Some cell can be nothing but a duration.

    @property
    def found(self) -> texts.Mask:
        return ~np.isnan(self.seconds)


@lru_cache(maxsize=4096)
def format_of(shape: bytes) -> DurationFormat | None:
    """The format of durations with this shape, or None if they are not durations."""
    written = shape.decode()
    patterns = _CLOCK, _ISO, _LETTERED
    match = next(filter(None, (p.fullmatch(written) for p in patterns)), None)
    if match is None or "9" not in written or not written.isascii():
        return None
    parts = {name: part for name, part in match.groupdict().items() if part}
    amounts = {}
    for unit in (unit for unit in _SECONDS if unit in parts):
        start, end = match.span(unit)
        signs = [parts[unit][0], parts.get("sign")]
        signs += [parts.get("clock_sign")] * (unit != "d")
        start += parts[unit][0] in "-+"
        amounts[unit] = start, end, (-1) ** signs.count("-")
    has_clock = ":" in written
    if has_clock:
        return DurationFormat(amounts, True, "d" in parts or written[0] == "-")
    return DurationFormat(amounts, False, len(amounts) > 1 or "T" in written)


def scan_durations(text: pa.Array, wanted: texts.Mask) -> ParsedDurations:
    """Read the durations among the wanted cells of a normalized string array."""
    seconds, clocks = np.full(len(text), np.nan), np.zeros(len(text), np.bool_)
    unmistakable = False
    for shape, rows in texts.group_by_shape(text, wanted):
        if form := format_of(shape):
            read = _seconds(form, texts.bytes_at(text, rows, len(shape)))
            seconds[rows], clocks[rows] = read, form.has_clock
            unmistakable |= form.is_unmistakable
            unmistakable |= form.has_clock and bool((read > _DAY).any())
    return ParsedDurations(seconds, clocks, unmistakable)


def _seconds(form: DurationFormat, cells: texts.Bytes) -> NDArray[np.float64]:
    cells = np.where(cells == ord(","), np.uint8(ord(".")), cells)
    total = np.zeros(len(cells))
    for unit, (start, end, sign) in form.amounts.items():
        amount = texts.from_matrix(cells[:, start:end]).cast(pa.float64()).to_numpy()
        total += sign * _SECONDS[unit] * amount
        if form.has_clock and unit in ("m", "s"):
            total[amount >= 60] = np.nan
    return total.round(9)
