"""Files as people save them give the clean table, or a refusal that names the cause."""

import gzip
import io
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from pyarrow import parquet

from app.errors import CoveyError
from tests.support.ingesting import columns, read

CLEAN = (
    "city,paid,day,open\n"
    "Köln,1234.5,2024-01-31,true\n"
    "São Paulo,,2024-02-01,false\n"
    "Oslo,-7.25,2024-12-03,true\n"
)
DAYS = [datetime(2024, m, d, tzinfo=UTC) for m, d in [(1, 31), (2, 1), (12, 3)]]
TABLE = {
    "city": ["Köln", "São Paulo", "Oslo"],
    "paid": [1234.5, None, -7.25],
    "day": DAYS,
    "open": [True, False, True],
}


def with_dates(form):
    text = CLEAN
    for day in DAYS:
        text = text.replace(f"{day:%Y-%m-%d}", f'"{day:{form}}"')
    return text


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "european thousands": CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace("1234", "1.234"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Payments of 2024\n\n" + CLEAN,
    "source line": CLEAN + "\nSource: our books\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.replace("true", "TRUE").replace("false", "False"),
    **{
        gap: CLEAN.replace(",,", f",{gap},")
        for gap in ("NA", "?", "n/a", "NaN", "#N/A")
    },
    **{
        f: with_dates(f)
        for f in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y", "%Y/%m/%d")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(way):
    assert columns(SAVED[way]) == TABLE


NUMBERS = "".join(f"{n},{n}.5\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("x,day\n1,01/02/2024\n2,03/04/2024\n", ["'day'", "day_first"]),
        (f"a,b\n{NUMBERS}1,2,3\n{NUMBERS}", ["42"]),
        (f"a,b\n{NUMBERS}1\n{NUMBERS}", ["42"]),
        (f"a,b\n{NUMBERS}1,inf\n", ["42", "'b'", "finite"]),
        (f"a,b\n{NUMBERS}1,unknown amount\n{NUMBERS}", ["42", "'b'", "`missing`"]),
        (f"a,b\n{NUMBERS}Total,780\n", ["42", "skip_footer"]),
        ("a,b\n", ["no rows"]),
        ("", ["empty"]),
        (b"%PDF-1.7", ["PDF"]),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(content, words):
    with pytest.raises(CoveyError) as raised:
        read(content)
    assert [word for word in words if word not in raised.value.detail] == []


def test_options_settle_what_a_file_cannot():
    content = "code,day,x\n1,01/02/2024,1.5\n2,03/04/2024,none given\n"
    options = {
        "day_first": True,
        "types": {"code": "category"},
        "missing": ["none given"],
    }
    profile, found = read(content, **options)
    days = [datetime(2024, 2, 1, tzinfo=UTC), datetime(2024, 4, 3, tzinfo=UTC)]
    assert found == {"code": ["1", "2"], "day": days, "x": [1.5, None]}
    assert columns(content, like=profile) == found


def test_the_profile_describes_each_column():
    profile, _ = read(SAVED["decimal commas"])
    paid = profile.columns[1]
    assert (paid.type, paid.missing, paid.distinct) == ("number", 1, 2)
    assert (paid.min, paid.max, paid.mean) == (-7.25, 1234.5, 613.625)
    assert (profile.options.delimiter, profile.options.decimal) == (";", ",")


def test_a_column_of_nothing_is_stored():
    table = pa.table({"a": pa.nulls(3, pa.int64()), "b": pa.nulls(3, pa.float64())})
    parquet.write_table(table, sink := io.BytesIO())
    assert columns(sink.getvalue()) == {"a": [None] * 3, "b": [None] * 3}
