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
