"""Which type a column is given, and what counts as a gap in it."""

import pytest

from tests.support.ingesting import columns, read


def test_a_column_is_typed_from_all_of_its_rows():
    found = columns("x,code\n" + "1,7\n" * 600_000 + "1.7,007\n")
    assert (found["x"][-2:], found["code"][-2:]) == ([1, 1.7], ["7", "007"])


def test_words_stay_words_in_text_and_are_gaps_among_numbers():
    found = columns("region,x\nNA,NA\nEU,?\nNone,n/a\nEU,1e39\nEU,3\n")
    assert found["region"] == ["NA", "EU", "None", "EU", "EU"]
    assert found["x"] == [None, None, None, 1e39, 3]


@pytest.mark.parametrize("name", ["order_date", "DOB", "createdAt", "Paid on"])
def test_dates_that_lost_their_format_get_a_warning(name):
    profile, _ = read(f"{name},candidates,runtime_ms\n" + "45209,45209,45209\n" * 2)
    (warning,) = profile.warnings
    assert (warning.code, warning.column) == ("date_serials", name)
    assert "2023-10-10" in warning.message


def column_of(cells, name="x", **options):
    """The stored column's description, its values and its warnings' codes."""
    lines = [f'{n},"{cell}"' for n, cell in enumerate(cells)]
    profile, found = read("\n".join([f"n,{name}", *lines]), header=True, **options)
    return profile.columns[1], found[name], [w.code for w in profile.warnings]


DIAGNOSES = [f"{250 + n % 400}{['', '.80', '.83', '.1'][n % 4]}" for n in range(3000)]


@pytest.mark.parametrize(
    "cells",
    [
        [*DIAGNOSES, *(f"V{n}" for n in range(50, 62)), "E888", "E849.7"],
        [*DIAGNOSES, "008.45"],
        ["038.9", "008.45", "250.8", "428"],
        [*map(str, range(85000, 85500)), *(f"8512{n}A" for n in range(9))],
        [*map(str, range(10000, 10500)), *(f"1000{n}-6789" for n in range(9))],
        [*(f"1.{n}" for n in range(200)), *(f"1.2.{n}" for n in range(9))],
        [*map(str, range(5000)), *(f"remark {n}!" for n in range(101))],
        ["+4712345678", "+14155550100", "+442071838750"],
        ["1E5", "2E3", "4E1", "130"],
        ["10234", "12E45", "55120", "90210"],
        ["1 Low"] * 50 + ["2 Medium", "3 High"],
        ["1", "2", "3"] * 20 + ["4+"] * 5,
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_that_look_like_numbers_are_kept_as_written_with_a_warning(cells):
    column, values, warnings = column_of(cells)
    assert (column.type, values, warnings) == ("category", cells, ["mixed_column"])


@pytest.mark.parametrize(
    "cells",
    [
        ["1. Basic"] * 5,
        ["1. Basic"] * 40 + ["2. Pro"],
        ["1. Klasse", "2. Klasse"],
        ["2- Good", "3- Good"],
        ["1 - Poor", "2 - Good"],
        ["1st", "2nd", "3rd"],
        ["0-9", "10-19", "20-29"],
        ["1.2.3", "1.10.0", "2.0.1"],
        ["5 Main St", "12 Main St"],
        ["09:30", "17:45"],
        ["09:30:00", "24:00:00"],
        ["5m", "10m"],
        ["P1D", "P2W"],
        ["2011-12", "2012-13", "2010-11"],
        ["2008-09", "2009-10", "2010-11"],
        [f"{1990 + n // 12}-{n % 12 + 1:02}" for n in range(99)] + ["1999-13"],
        ["4711-05", "4711-06"],
        ["2024-1", "2024-2"],
        ["2024-Q1", "2024-Q5"],
        ["2024-W52", "2024-W53"],
        ["SET-01", "SET-45"],
        ["Jan 15", "Feb 03"],
        [f"{month}-{day:02}" for month in ("Jan", "Mar") for day in range(1, 32)],
    ],
    ids=lambda cells: cells[-1],
)
def test_labels_with_digits_are_a_category(cells):
    column, values, _ = column_of(cells)
    assert (column.type, values) == ("category", cells)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1 star", "3 stars", "5 stars"], [1, 3, 5]),
        (["1 day", "3 days"], [1, 3]),
        (["007.50", "012.25", "100.00"], [7.5, 12.25, 100]),
        (["+12345678", "-250", "+3"], [12345678, -250, 3]),
        (["1E5", "2.5", "3"], [1e5, 2.5, 3]),
        (["1E5", "250", "3"], [1e5, 250, 3]),
        (["2024.01", "2024.12"], [2024.01, 2024.12]),
        (["202401", "202412"], [202401, 202412]),
    ],
)
def test_quantities_stay_numbers(cells, numbers):
    assert column_of(cells)[1:] == (numbers, [])


@pytest.mark.parametrize(
    "gap",
    [
        *("#NV", "#N/D", "#WERT!", "#¡VALOR!", "#ДЕЛ/0!", "NA_real_", ".a", ".Z", "._"),
        *("n.d.", "\\N", "NULL", "<NA>", "NaT", "-1.#IND", "k.A.", ":"),
    ],
)
def test_a_gap_is_missing_among_numbers_dates_and_durations(gap):
    found = columns(
        f"a,b,c\n1.5,2024-01-31,PT1M\n{gap},{gap},{gap}\n2,2024-02-01,PT2M\n"
    )
    assert [[cell is None for cell in cells] for cells in found.values()] == [
        [False, True, False]
    ] * 3
    assert found["c"] == [60, None, 120]


@pytest.mark.parametrize("words", ["WAHR FALSCH", "VRAI FAUX", "VERDADERO FALSO"])
def test_a_spreadsheet_s_booleans_are_read_in_its_language(words):
    assert column_of(words.split())[1] == [True, False]
