"""One refusal names every bad cell of a file, up to a screenful."""

import pytest

from app.errors import CoveyError
from app.tabular.faults import MOST_FAULTS
from tests.support.ingesting import read


def refusal(rows, **options):
    with pytest.raises(CoveyError) as raised:
        read("\n".join(";".join(row) for row in rows), **options)
    return raised.value.code, raised.value.detail.splitlines()


def numbers(count, width):
    return [list("abcdefghijklmnopqrstuvwxyz"[:width])] + [
        [f"{n}.5"] * width for n in range(count)
    ]


def test_a_repeated_word_is_one_entry():
    rows = numbers(100, 2)
    for row in rows[1::7]:
        row[0] = "closed"
    rows[50][1] = "#CALC!"
    code, lines = refusal(rows)
    assert (code, lines[:2]) == (
        "invalid_value",
        [
            "In line 2, column 'a': 'closed' is not a number. Likewise in line 9, "
            "line 16 and 12 more (15 cells).",
            "In line 51, column 'b': '#CALC!' is not a number.",
        ],
    )
    assert (
        read("\n".join(map(";".join, rows)), missing=["closed", "#CALC!"])[0].rows
        == 100
    )


def test_a_column_of_many_strays_leaves_room_for_the_others():
    rows = numbers(1000, 3)
    for n in range(1, 60):
        rows[n][0] = f"ask {n}"
    rows[990][2] = "late"
    _, lines = refusal(rows)
    assert lines[MOST_FAULTS - 1].startswith("In line 991, column 'c'")
    assert lines[MOST_FAULTS] == "There are more."


def test_each_ambiguous_column_is_one_entry_with_its_option():
    rows = [["day", "sum"]] + [[f"0{n}/10/2024", f"{n},234"] for n in range(1, 9)]
    code, lines = refusal(rows)
    assert code == "ambiguous_value"
    assert [line.endswith("(8 cells).") for line in lines] == [True, True, False, False]
    assert ["`day_first`" in lines[2], "`decimal`" in lines[3]] == [True, True]


def test_ragged_rows_and_bad_cells_are_refused_together():
    rows = numbers(100, 2)
    rows[20].append("extra")
    rows[70][1] = "late"
    code, lines = refusal(rows)
    assert code == "ragged_row"
    assert ["Line 21" in lines[0], "line 71, column 'b'" in lines[1]] == [True, True]
