"""What a column's name and range say about its being the rows' clock."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from app.tabular.columns import Column
from app.tabular.parsing.text import words_of

_FEWEST_TIMES = 3
_MOST_MISSING = 0.2
# Dates that are spread over more years than this are more often births than events.
_MOST_YEARS = 40

# Each pattern is searched for in a name's words, in lower case with spaces between.
_BIRTH = re.compile(
    r"birth|\bborn\b|\b(dob|bday|bdate)\b|geburt|geboorte|naissance|nacimiento|nasci"
)
# Dates that describe the row's subject, and not when the row happened.
_ATTRIBUTE = re.compile(
    r"\b(hir(e|ing)|join|sign(ed)? ?up|regist|enrol|member|since|found|built|construct"
    r"|manufact|model|release|first|last|latest|prev|next|expir|due|valid (to|thru)"
    r"|until|matur|updat|modif|renew|terminat|cancel|licen[cs]|end\b)"
)
_PERIOD = re.compile(r"\b(week|month|quarter|period)\b")
_EVENT = re.compile(r"^(date|time|date ?time|time ?stamp|ds|dt|day)$")
_NUMBERED = re.compile(r" (id|key|code|idx|index|number|num|no)$")
_DATED = re.compile(r"\b(date|date ?time|time|time ?stamp|ts|epoch|yyyymmdd|at)$")
_YEAR = re.compile(r"\b(year|yr|yyyymm|year ?month|month|week|period|date)$")
_STEP = re.compile(r"^(t|time|step|hour|day|week|month|quarter|period|date)$")
# Periods such as 2024-01, 2024Q1 and 2024-W05, whose text sorts in order of time.
_PERIOD_TEXT = re.compile(r"(19|20)\d\d([-/_ ]?[MW]?\d\d|[-/_ ]?Q\d)")
# A date that is spread over several columns has these names, coarsest first.
_PARTS = ("year|yr", "quarter", "month|mnth", "week", "day|day of month", "hour|hr")
# Fewer steps than this may be those of a month or a year, which start again.
_FEWEST_STEPS_OF_A_PANEL = 32
# Dates as 20240131, and as seconds or milliseconds since 1970.
_DATE_RANGES = ((19_000_101, 21_001_231), (5e8, 4.2e9), (5e11, 4.2e12))


class ClockHint(Enum):
    """What else it takes to call a column the clock."""

    NOTHING = auto()
    RUNS = auto()  # The file is in its order, at least store by store.
    SORTED = auto()  # The whole file is in its order.


def possible_clocks(columns: Sequence[Column], rows: int) -> list[str]:
    """The columns that it takes to find the clock."""
    parts = date_parts(columns)
    clocks = [column for column in columns if clock_hint(column, parts, rows)]
    finer = [part for column in clocks for part in finer_parts(column, parts)]
    return [column.name for column in (*clocks, *finer)]


def clock_hint(column: Column, parts: Sequence[Column], rows: int) -> ClockHint | None:
    """None if the column cannot be the clock of a table with these `date_parts`."""
    name, finer = _name_of(column), finer_parts(column, parts)
    fewest = 2 if finer else _FEWEST_TIMES
    if column.distinct < fewest or column.missing > _MOST_MISSING * rows:
        return None
    if _BIRTH.search(name):
        return None
    is_attribute = _ATTRIBUTE.search(name) and not _PERIOD.search(name)
    if column.type == "datetime":
        years = int(str(column.max)[:4]) - int(str(column.min)[:4])
        is_event = not is_attribute and (years <= _MOST_YEARS or _EVENT.search(name))
        return ClockHint.NOTHING if is_event else ClockHint.RUNS
    if _ATTRIBUTE.search(name):
        return None
    if column.holds_strings:
        is_period = all(_PERIOD_TEXT.fullmatch(str(top.value)) for top in column.top)
        is_named = _PERIOD.search(name) or _YEAR.search(name)
        return ClockHint.NOTHING if column.top and is_period and is_named else None
    return None if column.type == "boolean" else _hint_of_numbers(column, bool(finer))


def is_written_date(column: Column) -> bool:
    """Whether it holds numbers such as 202412 or 20241231, which jump at New Year."""
    if column.type not in ("integer", "number"):
        return False
    low, high = float(column.min or 0), float(column.max or 0)
    return any(1900 * scale <= low and high < 2101 * scale for scale in (100, 10_000))


def date_parts(columns: Sequence[Column]) -> list[Column]:
    """The columns over which a date is spread, coarsest first."""
    names = [(_name_of(c), c) for c in columns if c.type == "integer"]
    by_part = ([c for name, c in names if re.fullmatch(p, name)] for p in _PARTS)
    return [found[0] for found in by_part if found]


def finer_parts(column: Column, parts: Sequence[Column]) -> Sequence[Column]:
    """The parts that order rows within one of its values, as `month` does `year`."""
    return parts[parts.index(column) + 1 :] if column in parts else []


def _hint_of_numbers(column: Column, has_finer_parts: bool) -> ClockHint | None:
    name, low, high = _name_of(column), float(column.min or 0), float(column.max or 0)
    if _DATED.search(name) and any(a <= low and high <= b for a, b in _DATE_RANGES):
        return ClockHint.NOTHING
    if _YEAR.search(name) and low > 1000:
        # A year alone may be a car's. With a month, it is the row's.
        return ClockHint.NOTHING if has_finer_parts else ClockHint.RUNS
    if _PERIOD.fullmatch(name) and column.distinct >= _FEWEST_STEPS_OF_A_PANEL:
        return ClockHint.RUNS
    # These also count within a day, a year or a patient, and then start again.
    return ClockHint.SORTED if _STEP.search(name) or _YEAR.search(name) else None


def _name_of(column: Column) -> str:
    return _NUMBERED.sub("", " ".join(words_of(column.name)))
