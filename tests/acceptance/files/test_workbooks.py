"""Workbooks in xlsx, xls and ods, uploaded and then scored."""

from datetime import timedelta

import pytest

from tests.support.sending import send_file, train_tree, try_upload
from tests.support.steps import problem
from tests.support.writers import SHEET_XML, WORKBOOKS, edited, xlsx

NUMBERS = [["x", "y"], *([n, n * 1.5] for n in range(30))]


@pytest.mark.parametrize("extension", WORKBOOKS)
def test_durations_are_numbers_and_merged_cells_fill_their_rows(covey, extension):
    rows = [["region", "worked", "y"]]
    for region in ["north", "south"] * 4:
        for place, hours in enumerate([2, 26, 50]):
            name = None if place else region
            rows.append([name, timedelta(hours=hours), f"{region} {hours}"])
    merges = [(top, top + 2, 0, 0) for top in range(1, len(rows), 3)]
    content = WORKBOOKS[extension](rows, merges)
    found = covey.rows(covey.upload(content, f"hours.{extension}"), 3)
    assert [row["region"] for row in found] == ["north"] * 3
    assert [row["worked"] for row in found] == [7200, 93_600, 180_000]
    model = train_tree(covey, content)
    answer = send_file(covey, model, content).json()
    assert answer["predictions"] == [row[2] for row in rows[1:]]
    answer = send_file(covey, model, b"region,worked\nsouth,26:00:00\n").json()
    assert answer["predictions"] == ["south 26"]


def test_formulas_with_no_cached_value_are_refused_with_the_cause(covey):
    content = xlsx([["x", "y"], [1, "=A2*2"], [2, "=A3*2"]])
    detail = problem(try_upload(covey, content), 422, "uncached_formula")
    assert "no saved value in B2, B3" in detail


def test_a_spill_error_is_a_stray_word(covey):
    content = edited(xlsx([*NUMBERS, [5, "#N/A"]]), SHEET_XML, b"#N/A", b"#SPILL!")
    detail = problem(try_upload(covey, content), 422, "invalid_value")
    assert all(part in detail for part in ("row 32", "'y'", "#SPILL!", "`missing`"))
    rows = covey.rows(covey.upload(content, missing=["#SPILL!"]))
    assert rows[-1] == {"x": 5, "y": None}


def test_a_tiny_workbook_with_far_cells_leaves_the_server_running(covey):
    row = b'<row r="1048576">' + b"<c><v>1</v></c>" * 2000 + b"</row></sheetData>"
    content = edited(xlsx(NUMBERS), SHEET_XML, b"</sheetData>", row)
    model = train_tree(covey, xlsx(NUMBERS))
    problem(try_upload(covey, content), 413, "too_large")
    problem(send_file(covey, model, content), 413, "too_large")
    assert covey.predict(model, [{"x": 2}])["predictions"] == [3]
