"""Dates and times as people write them, read as microseconds since 1970 in UTC."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.tabular.parsing import text as texts

Integers = NDArray[np.int64]

NOT_A_DATE = np.iinfo(np.int64).min
# The years 1 to 9999: what ISO 8601 and Python can both write.
EARLIEST, LATEST = -62_135_596_800_000_000, 253_402_300_799_999_999

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>99?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>9999|99)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? +| at )(?P<hour>99?)(?::(?P<minute>99)(?::(?P<second>99)"
    r"(?:[.,](?P<fraction>9{1,9}))?)?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?:z|utc|gmt))?"
    r"(?: ?(?P<east>[-+])(?P<zone_hours>99)(?::?(?P<zone_minutes>99))?)?)?"
)
_PATTERNS = [
    re.compile(f"{_WEEKDAY}{date}{_TIME}".encode())
    for date in (
        r"(?P<year>9999)(?P<mark>[-/.])(?P<month>99?)(?P=mark)(?P<day>99?)",
        rf"(?P<one>99?)(?P<mark>[-/])(?P<other>99?)(?P=mark){_YEAR}",
        r"(?P<one>99?)(?P<dots>\.) ?(?P<other>99?)\. ?(?P<year>9999)",
        r"(?P<one>99)(?P<dots>\.)(?P<other>99)\.(?P<year>99)",
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<year>9999)[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_NAME}[- ](?P<year>9999)",
        r"(?P<year>9999)(?P<month>99)(?P<day>99)",
    )
]


@dataclass(frozen=True)
class DateFormat:
    """Where the parts of every date of one shape are."""

    spans: dict[str, tuple[int, int]]
    month: int | None  # If it is written as a name.
    afternoon: bool | None  # None on the 24-hour clock.
    west: bool


@lru_cache(maxsize=4096)
def format_of(shape: bytes) -> DateFormat | None:
    """The format of dates with this shape, or None if they are not dates."""
    lowered = shape.lower()
    match = next(filter(None, (p.fullmatch(lowered) for p in _PATTERNS)), None)
    if match is None:
        return None
    parts = {name: part for name, part in match.groupdict().items() if part}
    month = None
    if "name" in parts:
        name = parts["name"].decode()
        month = next((n for n, m in enumerate(_MONTHS, 1) if m.startswith(name)), None)
        if month is None:
            return None
    afternoon = parts["half"] == b"p" if "half" in parts else None
    spans = {name: match.span(name) for name in parts}
    return DateFormat(spans, month, afternoon, parts.get("east") == b"-")


@dataclass
class ParsedDates:
    """The dates among a column's cells, read both day first and month first."""

    day_first: Integers
    month_first: Integers
    ambiguous_order: bool = False  # Some date has its day and month before its year.
    dotted: bool = False  # Some date is written as 31.01.2024.
    short_years: bool = False

    @property
    def found(self) -> texts.Mask:
        found: texts.Mask = self.day_first != NOT_A_DATE
        found |= self.month_first != NOT_A_DATE
        return found


def scan_dates(text: pa.Array, wanted: texts.Mask) -> ParsedDates:
    """Read those of the wanted cells of a normalized string array that are dates."""
    if (values := _iso_dates(texts.null_unless(text, wanted))) is not None:
        return ParsedDates(values, values)
    dates = ParsedDates(np.full(len(text), NOT_A_DATE), np.full(len(text), NOT_A_DATE))
    for shape, rows in texts.group_by_shape(text, wanted):
        form = format_of(shape)
        if form is None:
            continue
        parts = _DateComponents(form, texts.bytes_at(text, rows, len(shape)))
        if "one" in form.spans:
            one, other = parts["one"], parts["other"]
            dates.day_first[rows] = parts.instants(month=other, day=one)
            dates.month_first[rows] = parts.instants(month=one, day=other)
            dates.ambiguous_order = True
            dates.dotted |= "dots" in form.spans
        else:
            month = parts["month"] + (form.month or 0)
            day = parts["day"] + ("day" not in form.spans)
            dates.day_first[rows] = dates.month_first[rows] = parts.instants(month, day)
        dates.short_years |= parts.width("year") == 2
    return dates


def _iso_dates(text: pa.Array) -> Integers | None:
    """Arrow's fast path, if all are in ISO 8601, with zones or all without."""
    for zone in (None, "UTC"):
        kind = pa.timestamp("us", zone)
        try:
            text[:4].cast(kind)  # Failing on a whole column is slow.
            instants = text.cast(kind).view(pa.int64())
        except pa.ArrowInvalid:
            continue
        return _in_range(instants.fill_null(NOT_A_DATE).to_numpy())
    return None


def _in_range(instants: Integers) -> Integers:
    return np.where((instants >= EARLIEST) & (instants <= LATEST), instants, NOT_A_DATE)


@dataclass
class _DateComponents:
    """The cells of one shape. A part that the shape lacks is zero."""

    form: DateFormat
    cells: texts.Bytes

    def width(self, name: str) -> int:
        start, end = self.form.spans.get(name, (0, 0))
        return end - start

    def __getitem__(self, name: str) -> Integers:
        value = np.zeros(len(self.cells), np.int64)
        for index in range(*self.form.spans.get(name, (0, 0))):
            value = value * 10 + (self.cells[:, index] - ord("0"))
        return value

    def instants(self, month: Integers, day: Integers) -> Integers:
        year, hour = self["year"], self["hour"]
        minute, second = self["minute"], self["second"]
        if self.width("year") == 2:
            year += np.where(year < 69, 2000, 1900)  # As POSIX has it.
        valid = (month >= 1) & (month <= 12) & (day >= 1)
        valid &= (hour < 24) & (minute < 60) & (second < 60)
        if self.form.afternoon is not None:
            valid &= hour <= 12
            hour = hour % 12 + 12 * self.form.afternoon
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]").astype(np.int64) + day - 1
        next_months = months + np.timedelta64(1, "M")
        valid &= days < next_months.astype("datetime64[D]").astype(np.int64)
        valid &= (self["zone_hours"] < 24) & (self["zone_minutes"] < 60)
        zone = self["zone_hours"] * 60 + self["zone_minutes"]
        minutes = (days * 24 + hour) * 60 + minute + (zone if self.form.west else -zone)
        micros = self["fraction"] * 10**6 // 10 ** self.width("fraction")
        instants = (minutes * 60 + second) * 10**6 + micros
        return _in_range(np.where(valid, instants, NOT_A_DATE))
