"""Random dates, periods and durations, as programs write them, read back exactly."""

import io
import random
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pandas as pd
import polars as pl
import pytest

from app.tabular.fields import Field
from app.tabular.rows.reader import RowReader
from tests.support.ingesting import columns, read

EAST = timezone(timedelta(hours=1))
MONTHS = {
    "de": "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "fr": "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "es": "ene feb mar abr may jun jul ago sept oct nov dic",
    "it": "gen feb mar apr mag giu lug ago set ott nov dic",
    "pt": "jan fev mar abr mai jun jul ago set out nov dez",
    "nl": "jan feb mrt apr mei jun jul aug sep okt nov dec",
    "pl": "sty lut mar kwi maj cze lip sie wrz paź lis gru",
}


def named(language, form):
    return lambda t: f"{t:{form}}".replace("@", MONTHS[language].split()[t.month - 1])


def in_zone(form):
    return lambda t: f"{t.astimezone(EAST):{form}}"


def quarter(form):
    return lambda t: f"{t:{form}}".replace("@", str((t.month + 2) // 3))


# By the pandas period that each is exact to: a `strftime` format, or a function.
DATES = {
    "s": [
        in_zone("%Y-%m-%d %H:%M:%S+01"),
        in_zone("%Y-%m-%d %H:%M:%S CET"),
        in_zone("%Y-%m-%d %H:%M:%S %z CET"),
        in_zone("%Y-%m-%dT%H:%M:%S%:z[Europe/Paris]"),
        in_zone("%a %b %d %Y %H:%M:%S GMT%z (Central European Standard Time)"),
        in_zone("%d/%b/%Y:%H:%M:%S %z"),
        in_zone("%a %b %d %H:%M:%S %z %Y"),
        *("%Y-%m-%dT%H:%M:%S.%f%z", "%Y-%m-%d %H:%M:%S.000000000", "%Y%m%dT%H:%M:%SZ"),
        *("%Y-%m-%dT%H:%M:%S.000Z", "%a %b %e %I:%M:%S %p UTC %Y"),
        *("%d-%b-%y %I.%M.%S.%f %p", "%Y年%m月%d日 %H:%M:%S"),
        lambda t: f"{t:%d%b%Y:%H:%M:%S}".upper(),
        datetime.ctime,
        format_datetime,
    ],
    "D": [
        *("%G-W%V-%u", "%d-%b-%y", "%Y. %m. %d.", "%d. %m. %Y."),
        lambda t: f"{t.year}年{t.month}月{t.day}日",
        lambda t: f"{t.year}. {t.month}. {t.day}.",
        *(named(language, "%d-@-%y") for language in MONTHS),
        named("de", "Montag, %d. @ %Y"),
        named("es", "%d de @ de %Y"),
    ],
    "W": ["%G-W%V", "%GW%V"],
    "M": [
        *("%Y-%m", "%Y/%m", "%m/%Y", "%b-%y", "%YM%m", "%B %Y", "%Y %b", "%Y年%m月"),
        named("de", "@ %y"),
        named("fr", "@-%y"),
    ],
    "Q": [quarter(form) for form in ("%Y-Q@", "%YQ@", "Q@ %Y", "%Y Q@", "%Yq@")],
}


def round_trip(cells):
    """The stored values, and what a model of that column makes of the same texts."""
    lines = [f'{n},"{cell}"' for n, cell in enumerate(cells)]
    profile, found = read("\n".join(["n,x", *lines]), header=True)
    column = profile.columns[1]
    reader = RowReader([Field(name="x", type=column.type, spelling=column.spelling)])
    many = reader.from_records([{"x": cell} for cell in cells]).values[:, 0].tolist()
    assert reader.from_records([{"x": cells[0]}]).values[0, 0] == many[0]
    return found["x"], many


@pytest.mark.parametrize(
    ("period", "form"), [(period, form) for period in DATES for form in DATES[period]]
)
def test_dates_and_periods_read_back_the_same(period, form):
    draw, start = random.Random(0), datetime(1945, 1, 1)
    moments = (start + timedelta(seconds=draw.randrange(2**31)) for _ in range(60))
    starts = (pd.Period(moment, period).start_time for moment in moments)
    times = [time.to_pydatetime().replace(tzinfo=UTC) for time in starts]
    stored, scored = round_trip(
        [form(t) if callable(form) else f"{t:{form}}" for t in times]
    )
    assert stored == times
    assert scored == [time.timestamp() * 1e6 for time in times]


def hours(span):
    minutes, seconds = divmod(abs(span) // timedelta(seconds=1), 60)
    return f"{'-' * (span.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def postgres(span):
    sign, days = "-" * (span.days < 0), abs(span).days
    clock = f"{sign}{hours(abs(span) - timedelta(days)):0>8}"
    parts = [f"{sign}{days} day{'s' * (days > 1)}"] * bool(days)
    return " ".join(parts + [clock] * bool(abs(span).seconds or not days))


DURATIONS = {
    "python": str,
    "pandas": lambda span: str(pd.Timedelta(span)),
    "postgres": postgres,
    "spreadsheet": hours,
    "iso": lambda span: pl.Series([span]).dt.to_string("iso")[0],
    "lettered": lambda span: "{}h{}m{}s".format(*hours(span).split(":")),
}


@pytest.mark.parametrize("writer", DURATIONS)
def test_durations_read_back_as_seconds(writer):
    draw = random.Random(0)
    seconds = [draw.randrange(-200_000, 400_000) for _ in range(60)] + [0, 172_800]
    cells = [DURATIONS[writer](timedelta(seconds=each)) for each in seconds]
    assert round_trip(cells) == (seconds, seconds)


def test_what_data_frames_write_by_default_is_read():
    times = [
        datetime(2024, 1, 31, 10, 30, tzinfo=UTC),
        datetime(1999, 2, 1, tzinfo=UTC),
    ]
    spans = pd.to_timedelta([93_784.5, 0.25], unit="s")
    months = pd.PeriodIndex(["1949-01", "1949-02"], freq="M")
    frame = pd.DataFrame({"time": times, "span": spans, "month": months})
    assert columns(frame.to_csv(index=False)) == {
        "time": times,
        "span": [93_784.5, 0.25],
        "month": [datetime(1949, month, 1, tzinfo=UTC) for month in (1, 2)],
    }
    assert columns(pl.DataFrame({"time": times}).write_csv())["time"] == times


def test_short_clocks_are_durations_if_their_name_or_an_option_says_so():
    text = "start,call_duration\n09:30:00,00:01:30\n10:00:00,00:02:00\n"
    assert columns(text) == {
        "start": ["09:30:00", "10:00:00"],
        "call_duration": [90, 120],
    }
    assert columns(text, types={"start": "number"})["start"] == [34_200, 36_000]


def test_a_model_of_arrow_durations_takes_them_as_text_or_as_seconds():
    pd.DataFrame({"x": pd.to_timedelta([90, 30], "s")}).to_parquet(file := io.BytesIO())
    [column] = read(file.getvalue())[0].columns
    reader = RowReader([Field(name="x", type=column.type, spelling=column.spelling)])
    rows = reader.from_records([{"x": "0 days 00:01:30"}, {"x": 30}, {"x": "7"}])
    assert rows.values[:, 0].tolist() == [90, 30, 7]


def test_clocks_among_whole_days_are_durations():
    assert round_trip(["1 day", "00:01:30", "3 days"])[0] == [86_400, 90, 259_200]
