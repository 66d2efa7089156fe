"""The shapes that dates are written in. A 9 in a pattern stands for any digit."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from app.tabular.parsing.calendar_names import WEEKDAY_PATTERN, ZONE_HOURS, month_number

# "seasonal" is 1949-01, which looks like the season 2011-12. "short" is Jan-49 and
# "spaced" is Jan 49, which look like a month and its day.
type Period = Literal["seasonal", "short", "spaced", "plain"]

_NAME = r"(?P<name>[^\W\d_]{3,12})\.?"
_DAY = r"(?P<day>99?)(?:st|nd|rd|th|er|º)?"
_YEAR = r"(?P<year>9999|99)"
_FULL_YEAR = r"(?P<year>9999)"
_WEEKDAY = rf"(?:(?:{WEEKDAY_PATTERN}),? )?"
_CLOCK = (
    r"(?P<hour>99?)(?:(?P<colon>[:.])(?P<minute>99)(?:(?P=colon)(?P<second>99)"
    r"(?:[.,](?P<fraction>9{1,9}))?)?)?(?: ?(?P<half>[ap])\.? ?m\.?)?"
    r"(?: ?(?P<zone>[a-z]{1,4}))?"
    r"(?: ?(?P<east>[-+])(?P<zone_hours>99)(?::?(?P<zone_minutes>99))?"
    # Go, JavaScript and Java go on to name the zone.
    r"(?: [a-z]{3,4}| \(.+\)|\[.+\])?)?"
)
_DATES = (
    rf"{_FULL_YEAR}(?P<mark>[-/.]|\. )(?P<month>99?)(?P=mark)(?P<day>99?)\.?",
    rf"(?P<one>99?)(?P<mark>[-/])(?P<other>99?)(?P=mark){_YEAR}",
    rf"(?P<one>99?)(?P<dots>\.) ?(?P<other>99?)\. ?{_FULL_YEAR}\.?",
    r"(?P<one>99)(?P<dots>\.)(?P<other>99)\.(?P<year>99)",
    rf"{_DAY}\.?(?:[-/ ]| de )?{_NAME},?(?:[-/ ]| de )?{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
    rf"{_FULL_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
    rf"{_FULL_YEAR}(?P<month>99)(?P<day>99)",
    rf"{_FULL_YEAR}[年년] ?(?P<month>99?)[月월] ?(?P<day>99?)[日일]",
    rf"{_FULL_YEAR}-?w(?P<week>99)-?(?P<weekday>9)",
)
_CTIME = rf"{_NAME} +{_DAY} {_CLOCK} {_FULL_YEAR}"
_PERIODS: dict[str, Period] = {
    rf"{_FULL_YEAR}[-/](?P<month>99)": "seasonal",
    rf"{_FULL_YEAR}[- ]?m(?P<month>99?)": "plain",
    rf"{_FULL_YEAR}[年년] ?(?P<month>99?)[月월]": "plain",
    rf"(?P<month>99|9(?=/))[-/]{_FULL_YEAR}": "plain",
    rf"{_NAME}(?:[-/ ]|, | de )?{_FULL_YEAR}": "plain",
    rf"{_FULL_YEAR}[-/ ]{_NAME}": "plain",
    rf"{_NAME}(?:[-/]| ?')(?P<year>99)": "short",
    rf"{_NAME} (?P<year>99)": "spaced",
    rf"{_FULL_YEAR}[-/ ]?q(?P<quarter>9)": "plain",
    rf"q(?P<quarter>9)[-/ ]{_FULL_YEAR}": "plain",
    rf"(?P<quarter>9)q ?{_FULL_YEAR}": "plain",
    rf"{_FULL_YEAR}[- ]?w(?P<week>99?)": "plain",
}
_TIME = rf"(?:(?:t|:|,? +| at |(?<=日)){_CLOCK})?"
_PATTERNS: list[tuple[re.Pattern[str], Period | None]] = [
    (re.compile(pattern, re.IGNORECASE), period)
    for pattern, period in (
        *((f"{_WEEKDAY}{date}{_TIME}", None) for date in _DATES),
        (f"{_WEEKDAY}{_CTIME}", None),
        *_PERIODS.items(),
    )
]


@dataclass(frozen=True)
class DateFormat:
    """Where the parts of every date of one shape are."""

    spans: dict[str, tuple[int, int]]  # In bytes.
    month: int | None  # If it is written as a name.
    afternoon: bool | None  # None on the 24-hour clock.
    west: bool
    named_zone_hours: int
    period: Period | None  # Of a month, quarter or week, which is read as its start.

    def width(self, part: str) -> int:
        start, end = self.spans.get(part, (0, 0))
        return end - start


@lru_cache(maxsize=4096)
def format_of(shape: bytes) -> DateFormat | None:
    """The format of dates with this shape, or None if they are not dates."""
    if b"99" not in shape:
        return None
    written = shape.decode()
    for pattern, period in _PATTERNS:
        if (match := pattern.fullmatch(written)) and (form := _format(match, period)):
            return form
    return None


def _format(match: re.Match[str], period: Period | None) -> DateFormat | None:
    parts = {name: part.lower() for name, part in match.groupdict().items() if part}
    month = month_number(parts["name"]) if "name" in parts else None
    zone_hours = ZONE_HOURS.get(parts.get("zone", "utc"))
    if zone_hours is None or ("name" in parts and month is None):
        return None

    def offset(index: int) -> int:
        return len(match.string[:index].encode())

    return DateFormat(
        {name: (offset(match.start(name)), offset(match.end(name))) for name in parts},
        month,
        afternoon=parts["half"] == "p" if "half" in parts else None,
        west=parts.get("east") == "-",
        named_zone_hours=0 if "east" in parts else zone_hours,
        period=period,
    )
