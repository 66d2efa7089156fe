"""Files as people save them give the clean table, or a refusal that names the cause."""

import gzip
import io
import json
import random
import re
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from pyarrow import parquet

from app.errors import CoveyError
from app.tabular.readers import delimited
from app.tabular.readers.dialect import may_hold_codes
from tests.machine import public_data
from tests.tabular.files import columns, read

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


def test_a_column_is_typed_from_all_of_its_rows():
    found = columns("x,code\n" + "1,7\n" * 600_000 + "1.7,007\n")
    assert (found["x"][-2:], found["code"][-2:]) == ([1, 1.7], ["7", "007"])


def test_words_stay_words_in_text_and_are_gaps_among_numbers():
    found = columns("region,x\nNA,NA\nEU,?\nNone,n/a\nEU,1e39\nEU,3\n")
    assert found["region"] == ["NA", "EU", "None", "EU", "EU"]
    assert found["x"] == [None, None, None, 1e39, 3]


def test_the_profile_describes_each_column():
    profile, _ = read(SAVED["decimal commas"])
    paid = profile.columns[1]
    assert (paid.type, paid.missing, paid.distinct) == ("number", 1, 2)
    assert (paid.min, paid.max, paid.mean) == (-7.25, 1234.5, 613.625)
    assert (profile.options.delimiter, profile.options.decimal) == (";", ",")


def test_csv_spectrum_reads_as_its_authors_say():
    paths = sorted(public_data("formats/csv-spectrum").glob("*.csv"))
    assert len(paths) > 10
    for path in paths:
        rows = json.loads(path.with_suffix(".json").read_text())
        found = columns(path.read_bytes(), types=dict.fromkeys(rows[0], "category"))
        expected = {name: [row[name] or None for row in rows] for name in rows[0]}
        assert found == expected, path.name


def test_the_imfs_table_reads_as_it_was_published():
    profile, found = read((public_data("formats") / "gdp_per_capita.csv").read_bytes())
    by_country = dict(zip(found["Country"], found["2015"], strict=True))
    assert profile.rows == 189
    assert (by_country["Luxembourg"], by_country["Syria"]) == (101_994.093, None)
    assert "Côte d'Ivoire" in by_country


@pytest.mark.parametrize("code", ["007", " 007", '"007"', "\t07"])
@pytest.mark.parametrize("line", ["{},1.5", "1.5,{}"])
def test_a_code_far_down_among_integers_keeps_its_zeros(code, line, monkeypatch):
    monkeypatch.setattr(delimited, "batch_bytes", lambda columns: 20_000)
    cells = [*range(30_000), code, *range(30_000)]
    text = "\n".join(["a,b", *map(line.format, cells)])
    read_back = columns(text)["a" if line[0] == "{" else "b"]
    assert read_back[29_999:30_002] == ["29999", code.strip('\t "'), "0"]


@pytest.mark.parametrize("cell", ["0x1F", "0X1f", "1e", "12 34"])
def test_a_stray_far_down_among_integers_is_refused(cell, monkeypatch):
    monkeypatch.setattr(delimited, "batch_bytes", lambda columns: 20_000)
    cells = [*range(30_000), cell, *range(30_000)]
    with pytest.raises(CoveyError, match="line 30002"):
        read("\n".join(["a,b", *map("{},x".format, cells)]))


@pytest.mark.parametrize("seed", range(20))
def test_no_cell_with_a_leading_zero_is_left_to_arrow(seed):
    rng = random.Random(seed)
    delimiter = rng.choice(",;\t|")
    for _ in range(300):
        text = "".join(rng.choices(f'00017x. "\n{delimiter}', k=8)) + "\n"
        cells = re.split(f"[{delimiter}\n]", text)
        if any(re.fullmatch(r'[ "]*0[\dx]\d*[ "]*', cell) for cell in cells):
            assert may_hold_codes(text.encode(), delimiter), text
    assert not may_hold_codes(b"0,0.5,10,2024-01-02 09:05\n0,0,0,0\n", ",")


@pytest.mark.parametrize("name", ["order_date", "DOB", "createdAt", "Paid on"])
def test_dates_that_lost_their_format_get_a_warning(name):
    profile, _ = read(f"{name},candidates,runtime_ms\n" + "45209,45209,45209\n" * 2)
    (warning,) = profile.warnings
    assert (warning.code, warning.column) == ("date_serials", name)
    assert "2023-10-10" in warning.message


def test_a_column_of_nothing_is_stored():
    table = pa.table({"a": pa.nulls(3, pa.int64()), "b": pa.nulls(3, pa.float64())})
    parquet.write_table(table, sink := io.BytesIO())
    assert columns(sink.getvalue()) == {"a": [None] * 3, "b": [None] * 3}
