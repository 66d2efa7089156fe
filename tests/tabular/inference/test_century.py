"""Which century two-digit years are in."""

from datetime import UTC, datetime

import pytest

from app.tabular.inference.century import infer_latest_year
from app.tabular.inference.date_evidence import DateEvidence
from app.tabular.parsing.dates import full_year
from tests.support.ingesting import columns, read
from tests.support.refusals import refused


def latest_year(name, years):
    dates = DateEvidence(short_years={year % 100 for year in years})
    return infer_latest_year(name, dates, now=2026)


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("day", [1945]),
        ("day", range(1949, 1961)),
        ("day", range(1945, 2006)),
        ("day", range(1920, 1999)),
        ("day", range(1995, 2027)),
        ("day", range(2020, 2034)),
        ("day", [1970, 2024]),
        ("day", [2028, 2030]),
        ("DOB", range(1920, 1956)),
        ("dateOfBirth", [1930, 1935, 1985, 1990, 2020]),
        ("birth_date", [1930]),
        ("born", range(2010, 2021)),
        ("maturity", range(2020, 2058)),
        ("due_date", range(1995, 2000)),
    ],
)
def test_years_get_the_century_that_their_column_shows(name, years):
    latest = latest_year(name, years)
    assert [full_year(year % 100, latest) for year in years] == list(years)


@pytest.mark.parametrize(
    ("name", "years"),
    [("day", range(20, 56)), ("day", range(100)), ("dob", range(100))],
)
def test_a_column_may_leave_its_century_open(name, years):
    assert latest_year(name, years) is None


def test_an_open_century_is_refused_until_an_option_settles_it():
    text = "n,day\n" + "".join(f"{n},13-Mar-{n:02}\n" for n in range(100))
    with refused(
        "ambiguous_value", r"line 2, column 'day'.*\(100 cells\).*latest_year"
    ):
        read(text)
    profile, found = read(text, latest_year=2010)
    assert [day.year for day in found["day"][10:12]] == [2010, 1911]
    later = columns("n,day\n1,13-Mar-24\n", like=profile)
    assert later["day"] == [datetime(1924, 3, 13, tzinfo=UTC)]
