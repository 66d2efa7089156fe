"""What a column's name and range say about its being the rows' clock."""

import re
from enum import Enum, auto

from app.tabular.columns import Column
from app.tabular.parsing.text import words_of

_FEWEST_TIMES = 3
_MOST_MISSING = 0.05
# Dates that are spread over more years than this are more often births than events.
_MOST_YEARS = 40

# Each pattern is searched for in a name's words, in lower case with spaces between.
_BIRTH = re.compile(
    r"birth|\bborn\b|\b(dob|bday|bdate)\b|geburt|geboorte|naissance|nacimiento|nasci"
)
# Dates that describe the row's subject, and not when the row happened.
_ATTRIBUTE = re.compile(
    r"\b(hir(e|ing)|join|sign(ed)? ?up|regist|enrol|member|since|found|built|construct"
    r"|manufact|model|release|first|last|latest|prev|next|expir|due|valid|until|matur"
    r"|updat|modif|renew|terminat|cancel|licen[cs]|end\b)"
)
_EVENT = re.compile(r"^(date|time|date ?time|time ?stamp|ds|dt|day|month|week|period)$")
_DATED = re.compile(r"\b(date|date ?time|time|time ?stamp|ts|epoch|yyyymmdd|at)$")
_YEAR = re.compile(r"\b(year|yr|yyyymm|year ?month|period|date)$")
_STEP = re.compile(r"^(t|time|step|hour|day|week|month|quarter)( (index|number|no))?$")
# Dates as 20240131, and as seconds or milliseconds since 1970.
_DATE_RANGES = ((19_000_101, 21_001_231), (5e8, 4.2e9), (5e11, 4.2e12))


class ClockHint(Enum):
    """What else it takes to call a column the clock."""

    NOTHING = auto()
    RUNS = auto()  # The file is in its order, at least store by store.
    SORTED = auto()  # The whole file is in its order.


def clock_hint(column: Column, rows: int) -> ClockHint | None:
    """None if the column cannot be the clock."""
    name = " ".join(words_of(column.name))
    is_usable = column.distinct >= _FEWEST_TIMES
    if not is_usable or column.missing > _MOST_MISSING * rows or _BIRTH.search(name):
        return None
    if column.type == "datetime":
        years = int(str(column.max)[:4]) - int(str(column.min)[:4])
        if _ATTRIBUTE.search(name):
            return ClockHint.SORTED
        is_event = years <= _MOST_YEARS or _EVENT.search(name)
        return ClockHint.NOTHING if is_event else ClockHint.RUNS
    if column.type not in ("integer", "number") or _ATTRIBUTE.search(name):
        return None
    low, high = float(column.min or 0), float(column.max or 0)
    if _DATED.search(name) and any(a <= low and high <= b for a, b in _DATE_RANGES):
        return ClockHint.NOTHING
    if _YEAR.search(name) and low > 1000:
        return ClockHint.RUNS
    # These also count within a day, a year or a patient, and then start again.
    return ClockHint.SORTED if _STEP.search(name) or _YEAR.search(name) else None
