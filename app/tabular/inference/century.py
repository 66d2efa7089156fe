"""Which hundred years a column's two-digit years stand for.

Two-digit years lie on a circle. A column covers an arc of it, and leaves a gap. Its
`latest_year` is put in the middle of that gap, to leave room for later files.
"""

from datetime import date

from app.tabular.inference.date_evidence import DateEvidence
from app.tabular.parsing.dates import full_year
from app.tabular.parsing.text import words_of

_PAST_NAMES = (
    *("birth", "born", "dob", "bday", "death", "died", "geburt", "geboorte"),
    *("naissance", "nacimiento", "nascita", "nascimento"),
)
_FUTURE_NAMES = ("matur", "expir", "due", "deadline", "until", "renew", "forecast")
# Years from now: where any column may reach, where it is in doubt, and where only one
# that is named for the future does.
_NEAR, _DOUBTFUL, _FAR = 10, 35, 60
_NARROWEST_GAP = 3


def infer_latest_year(
    name: str, dates: DateEvidence, now: int | None = None
) -> int | None:
    """None if the column leaves it open. `now` is the current year."""
    now, words = now or date.today().year, words_of(name)
    is_past = any(w.startswith(_PAST_NAMES) or w.endswith("birth") for w in words)
    is_future = any(word.startswith(_FUTURE_NAMES) for word in words)
    span: tuple[int, int] | None = dates.years
    if dates.short_years:
        span = _span(dates.short_years, now, is_past=is_past, is_future=is_future)
    if span is None:
        return None
    first, last = span
    if last - first > 99:
        return now if is_past else None
    middle = (last + first + 100) // 2
    return min(middle, max(now, last + _NEAR)) if is_past else middle


def _span(
    short_years: set[int], now: int, *, is_past: bool, is_future: bool
) -> tuple[int, int] | None:
    """The first and the last year in full, unless that is open."""
    years = sorted(full_year(year, now) for year in short_years)
    # Each year with the gap that follows it. The last gap holds the present.
    gaps = {a: b - a for a, b in zip(years, [*years[1:], years[0] + 100], strict=True)}
    last = max(gaps, key=gaps.__getitem__)
    if 2 * gaps[years[-1]] >= gaps[last]:
        last = years[-1]
    if gaps[last] < _NARROWEST_GAP:
        return None
    first = last + gaps[last] - 100
    if is_past:
        return (first, last) if first >= 1900 else (years[0], years[-1])
    if last + 100 <= now + (_FAR if is_future else _NEAR):
        return first + 100, last + 100
    if last + 100 <= now + _DOUBTFUL and first + 100 <= now + _NEAR:
        return None
    return (first, last) if first >= 1900 else None
