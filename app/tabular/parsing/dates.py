"""Dates and times as people write them, read as microseconds since 1970 in UTC."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.tabular.parsing import text as texts
from app.tabular.parsing.date_formats import DateFormat, format_of

Integers = NDArray[np.int64]

NOT_A_DATE = np.iinfo(np.int64).min
# The years 1 to 9999: what ISO 8601 and Python can both write.
EARLIEST, LATEST = -62_135_596_800_000_000, 253_402_300_799_999_999
# POSIX reads two-digit years as 1969 to 2068.
DEFAULT_LATEST_YEAR = 2068


def full_year[Year: (int, Integers)](short: Year, latest_year: int) -> Year:
    """The last year up to `latest_year` that ends in these two digits."""
    return latest_year - (latest_year - short) % 100


def months_of(instants: Integers) -> tuple[Integers, Integers]:
    """Each instant's year, and its month from 1."""
    months = instants.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
    return months // 12 + 1970, months % 12 + 1


@dataclass
class ParsedDates:
    """The dates among a column's cells, read both day first and month first."""

    day_first: Integers
    month_first: Integers
    # Empty if Arrow read them all. A row here may still be invalid, as 2024-13 is.
    formats: list[tuple[DateFormat, texts.Indices]] = field(default_factory=list)
    short_years: set[int] = field(default_factory=set)  # Such as 45, of 13-Mar-45.

    @cached_property
    def instants(self) -> Integers:
        """In whichever order is valid."""
        return np.maximum(self.day_first, self.month_first)

    @cached_property
    def found(self) -> texts.Mask:
        return np.not_equal(self.instants, NOT_A_DATE)

    @property
    def ambiguous_order(self) -> bool:
        """Whether some date has numbers for its day and month before its year."""
        return any("one" in form.spans for form, _ in self.formats)

    def with_short_years(self) -> texts.Mask:
        short = np.zeros(len(self.found), np.bool_)
        for form, rows in self.formats:
            short[rows] = form.width("year") == 2
        return short & self.found


def scan_dates(
    text: pa.Array, wanted: texts.Mask, latest_year: int = DEFAULT_LATEST_YEAR
) -> ParsedDates:
    """Read those of the wanted cells of a normalized string array that are dates."""
    if (values := _iso_dates(texts.null_unless(text, wanted))) is not None:
        return ParsedDates(values, values)
    dates = ParsedDates(np.full(len(text), NOT_A_DATE), np.full(len(text), NOT_A_DATE))
    for shape, rows in texts.group_by_shape(text, wanted):
        form = format_of(shape)
        if form is None:
            continue
        cells = texts.bytes_at(text, rows, len(shape))
        parts = _DateComponents(form, cells, latest_year)
        if "one" in form.spans:
            one, other = parts["one"], parts["other"]
            dates.day_first[rows] = parts.on_day(month=other, day=one)
            dates.month_first[rows] = parts.on_day(month=one, day=other)
        else:
            dates.day_first[rows] = dates.month_first[rows] = parts.instants()
        dates.formats.append((form, rows))
        if form.width("year") == 2:
            valid = np.maximum(dates.day_first[rows], dates.month_first[rows])
            years = np.bincount(parts["year"][valid != NOT_A_DATE])
            dates.short_years.update(np.flatnonzero(years).tolist())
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


def _first_day(year: Integers, month: Integers | int) -> Integers:
    """In days since 1970. Month 13 is the next January."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    return months.astype("datetime64[D]").astype(np.int64)


def _first_monday(year: Integers) -> Integers:
    """The start of ISO week 1, which holds 4 January. Day 0 was a Thursday."""
    fourth = _first_day(year, 1) + 3
    return fourth - (fourth + 3) % 7


@dataclass
class _DateComponents:
    """The cells of one shape. A part that the shape lacks is zero."""

    form: DateFormat
    cells: texts.Bytes
    latest_year: int

    def __getitem__(self, name: str) -> Integers:
        return texts.digits_at(self.cells, *self.form.spans.get(name, (0, 0)))

    @cached_property
    def year(self) -> Integers:
        is_short = self.form.width("year") == 2
        return full_year(self["year"], self.latest_year) if is_short else self["year"]

    def instants(self) -> Integers:
        """Of a format that leaves no doubt about its order."""
        spans = self.form.spans
        if "week" in spans:
            return self._in_week(
                self["week"], self["weekday"] + ("weekday" not in spans)
            )
        month = self["month"] + (self.form.month or 0)
        if "quarter" in spans:
            month = self["quarter"] * 3 - 2
        return self.on_day(month, self["day"] + ("day" not in spans))

    def on_day(self, month: Integers, day: Integers) -> Integers:
        days = _first_day(self.year, month) + day - 1
        valid = (month >= 1) & (month <= 12) & (day >= 1)
        return self._with_time(days, valid & (days < _first_day(self.year, month + 1)))

    def _in_week(self, week: Integers, weekday: Integers) -> Integers:
        days = _first_monday(self.year) + (week - 1) * 7 + weekday - 1
        valid = (week >= 1) & (weekday >= 1) & (weekday <= 7)
        return self._with_time(days, valid & (days < _first_monday(self.year + 1)))

    def _with_time(self, days: Integers, valid: texts.Mask) -> Integers:
        form = self.form
        hour, minute, second = self["hour"], self["minute"], self["second"]
        valid &= (hour < 24) & (minute < 60) & (second < 60)
        if form.afternoon is not None:
            valid &= hour <= 12
            hour = hour % 12 + 12 * form.afternoon
        valid &= (self["zone_hours"] < 24) & (self["zone_minutes"] < 60)
        zone = (self["zone_hours"] + form.named_zone_hours) * 60 + self["zone_minutes"]
        minutes = (days * 24 + hour) * 60 + minute + (zone if form.west else -zone)
        micros = self["fraction"] * 10**6 // 10 ** form.width("fraction")
        instants = (minutes * 60 + second) * 10**6 + micros
        return _in_range(np.where(valid, instants, NOT_A_DATE))
