"""A workbook reads the same in xlsx, xls and ods, or is refused with the cause."""

import struct
from datetime import UTC, date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.readers.formats import open_table
from tests.support.ingesting import columns, read
from tests.support.refusals import refused
from tests.support.writers import (
    SHEET_XML,
    WORKBOOKS,
    edited,
    ods,
    unzipped,
    written,
    xls,
    xlsx,
    zipped,
)

each_format = pytest.mark.parametrize("write", WORKBOOKS.values(), ids=WORKBOOKS)
HOUR = timedelta(hours=1)


@each_format
@pytest.mark.parametrize("from_1904", [False, True])
def test_each_kind_of_cell_is_read(write, from_1904):
    table = {
        "long": ([26.5 * HOUR, 2 * HOUR, -HOUR], [95_400, 7200, -3600]),
        "short": ([HOUR, None, 2 * HOUR], [3600, None, 7200]),
        "clock": ([time(9, 30), time(0), None], ["09:30:00", "00:00:00", None]),
        "day": (
            [date(2024, 1, 31), datetime(1950, 2, 3, 4, 5, 6), None],
            [
                datetime(2024, 1, 31, tzinfo=UTC),
                datetime(1950, 2, 3, 4, 5, 6, 0, UTC),
                None,
            ],
        ),
        "flag": ([True, False, None], [True, False, None]),
        "code": (["007", "07", 7], ["007", "07", "7"]),
        "exact": ([0.1234567890123, 1e-12, 1e22], [0.1234567890123, 1e-12, 1e22]),
        "mixed": ([1.234, "2,5", "n/a"], [1.234, 2.5, None]),
    }
    rows = [table, *zip(*(cells for cells, _ in table.values()), strict=True)]
    found = columns(write(rows, from_1904=from_1904))
    assert found == {name: values for name, (_, values) in table.items()}


@each_format
def test_merges_fill_downwards_only(write):
    rows = [
        ["region", "a", "b", "n"],
        [None] * 4,
        ["north", "wide", None, 1],
        [None, "x", "y", 2],
        [None, "z", "y", 3],
        [None, "x", "y", 4],
    ]
    tall_header = [(0, 1, n, n) for n in range(4)]
    found = columns(write(rows, [*tall_header, (2, 4, 0, 0), (2, 2, 1, 2)]))
    assert found["region"] == ["north", "north", "north", None]
    assert found["b"] == [None, "y", "y", "y"]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter", "odf"])
def test_a_frame_s_merged_index_is_read(engine):
    table = {"region": [*"nnssewww"], "shop": [*"ababaabc"], "sold": [1, 2, 3, 5] * 2}
    frame = pd.DataFrame(table).set_index(["region", "shop"])
    assert columns(written(frame.to_excel, engine=engine)) == table


@each_format
def test_formulas_with_no_value_are_refused_by_their_cells(write):
    rows = [[], [None, "a", "b", "c"], *([None, n, "=1+1", n] for n in range(5))]
    rows[3][3] = "=2+2"
    with refused("uncached_formula", r"(?s)C3, C4, C5 and 2 more.*in D4\..*save it"):
        read(write(rows))


def test_formulas_with_no_value_matter_only_in_the_table():
    rows = [["a", "b"], *([n, n] for n in range(5)), ["=SUM(A2:A6)", "=SUM(B2:B6)"]]
    assert columns(xlsx(rows), skip_footer=1)["b"] == [0, 1, 2, 3, 4]
    with refused("uncached_formula", "A7"):
        read(xlsx(rows))
    with refused("uncached_formula", "B1"):
        read(xlsx([["a", '="b"'], *rows[1:-1]]))


def with_results(*results):
    def write(file):
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["a", "b"])
            for row, result in enumerate(results, 1):
                sheet.write(row, 0, row)
                sheet.write_formula(row, 1, "=A2-1", None, result)

    return written(write)


def test_zeros_are_results_unless_nothing_was_calculated():
    with refused("uncached_formula", "B2, B3"):
        read(with_results(0, 0))
    assert columns(with_results(0, 0.5))["b"] == [0, 0.5]
    saved = edited(with_results(0, 0), "xl/workbook.xml", b' fullCalcOnLoad="1"', b"")
    assert columns(saved)["b"] == [0, 0]
    blank = edited(with_results("none", "x"), SHEET_XML, b">none<", b"><")
    assert columns(blank)["b"] == [None, "x"]


def test_errors_are_missing_or_stray_words():
    rows = [["a", "b"], *([n, n] for n in range(30)), [1, "#N/A"], [1, "#DIV/0!"]]
    assert columns(xlsx(rows))["b"][-3:] == [29, None, None]
    content = edited(xlsx(rows), SHEET_XML, b"#N/A", b"#CALC!")
    with refused("invalid_value", "row 32.*'b'.*'#CALC!'"):
        read(content)
    assert columns(content, missing=["#CALC!"])["b"][-3:] == [29, None, None]


def three_sheets():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name, header in {"old": "abc", "new": "abd", "newer": "abd"}.items():
        sheet = book.create_sheet(name)
        for row in (header, [1, 2, 3], [4, 5, 6]):
            sheet.append(list(row))
    return written(book.save)


@pytest.mark.parametrize(
    ("wanted", "known", "required", "chosen"),
    [
        (None, None, "", "old"),
        (2, "newer", "", "new"),
        (None, "newer", "ad", "newer"),
        (None, "gone", "aD", "new"),
        (None, "Sheet", "ad", "new"),
        (None, None, "az", "old"),
    ],
)
def test_the_sheet_is_the_one_asked_for_or_most_like_the_earlier_one(
    wanted, known, required, chosen
):
    earlier = EarlierFile(options=ReadOptions(sheet=known), required=tuple(required))
    table = open_table(three_sheets(), "", ReadOptions(sheet=wanted), 10**6, earlier)
    assert table.options.sheet == chosen


def test_an_unknown_sheet_or_a_broken_or_empty_workbook_is_refused():
    with refused("unknown_sheet", "'old', 'new'"):
        read(three_sheets(), sheet="other")
    with refused("unreadable_file", "xls workbook"):
        read(xls([["a"], [1]])[:600])
    with refused("unreadable_file", "xlsx workbook"):
        read(edited(xlsx([["a"], [1]]), SHEET_XML, b"</sheetData>", b"<row"))
    with refused("empty_file"):
        read(xlsx([]))


def test_a_password_is_named_as_the_cause():
    rows = [["a"], [1]]
    # Each has only the mark of encryption: a record, a stream's name or an element.
    file_pass = xls(rows).replace(b"\xe1\0\x02\0\xb0\x04", b"\x2f\0\x02\0\x01\0")
    old, new = (
        n.encode("utf-16-le").ljust(64, b"\0") for n in ("Workbook", "EncryptedPackage")
    )
    entry = b'<manifest:file-entry manifest:full-path="x"><manifest:encryption-data/>'
    end = b"</manifest:manifest>"
    manifest = "META-INF/manifest.xml"
    for content in (
        file_pass,
        xls(rows).replace(old, new),
        edited(ods(rows), manifest, end, entry + b"</manifest:file-entry>" + end),
        zipped({"mimetype": unzipped(ods(rows))["mimetype"], "encrypted-package": "x"}),
    ):
        with refused("password_protected"):
            read(content)


def far_cells(count):
    row = b'<row r="1048576">' + b"<c><v>1</v></c>" * count + b"</row></sheetData>"
    return edited(xlsx([["a"], [1]]), SHEET_XML, b"</sheetData>", row)


def repeated_cells(cell, rows, width):
    content = ods([[cell]])
    for tag, what, count in (("row", "rows", rows), ("cell", "columns", width)):
        start = f"<table:table-{tag}"
        repeats = f'{start} table:number-{what}-repeated="{count}"'
        content = edited(content, "content.xml", start.encode(), repeats.encode())
    return content


def far_corner():
    cell = struct.pack("<4H", 0x027E, 10, 1, 0)  # An RK record, in row 1 and column 0.
    far = struct.pack("<4H", 0x027E, 10, 65_535, 1400)
    return xls([["a"], [1]]).replace(cell, far)


BOMBS = {
    "xlsx of 12 million cells": lambda: far_cells(12),
    "xlsx of 90 million cells": lambda: far_cells(90),
    "far formula": lambda: edited(
        xlsx([["a"], ["=1"]]), SHEET_XML, b'"A2"', b'"XFD999999"'
    ),
    "ods of 80 million cells": lambda: repeated_cells(1, 10**6, 80),
    "ods of long texts": lambda: repeated_cells("x" * 10**6, 1000, 1000),
    "xls": far_corner,
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_tiny_workbook_that_needs_gigabytes_is_refused(name):
    content = BOMBS[name]()
    assert len(content) < 10_000
    with refused("too_large"):
        read(content)


@each_format
def test_a_name_that_is_merged_over_a_header_s_two_rows_stands_once(write):
    rows = [["Kind", "Place", None, "Year"], [None, "Town", "Shop", None]]
    rows += [[f"k{n % 3}", f"t{n % 4}", n * 2, 2000 + n] for n in range(12)]
    found = columns(write(rows, [(0, 1, 0, 0), (0, 0, 1, 2), (0, 1, 3, 3)]))
    assert list(found) == ["Kind", "Town", "Shop", "Year"]
    assert len(found["Kind"]) == 12
