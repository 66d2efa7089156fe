"""Which words among labels are gaps."""

import io
import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.support.ingesting import columns, read


def labels(cells, gap="", **options):
    """Beside numbers that have this gap. Gives the labels, and the warnings' codes."""
    lines = [f"{n or gap},{cell}" for n, cell in enumerate([*cells, cells[0]])]
    profile, found = read("\n".join(["n,x", *lines]), header=True, **options)
    return found["x"][:-1], [warning.code for warning in profile.warnings]


@pytest.mark.parametrize("word", ["\\N", "NULL", "#N/A", "#NV", "nan", "<NA>", "NaT"])
def test_what_only_machines_write_is_missing_unless_an_option_keeps_it(word):
    cells = ["red", word, "blue"]
    assert labels(cells) == (["red", None, "blue"], ["label_read_as_missing"])
    assert labels(cells, not_missing=[word]) == (cells, [])


@pytest.mark.parametrize(
    ("others", "word", "gap", "is_missing"),
    [
        (["F", "M"], "NA", "NA", True),
        (["yes", "no"], "NA", "NA", True),
        (["YES", "NO"], "NA", "NA", True),
        (["EU", "US"], "?", "?", True),
        (["red", "blue"], "N/A", "N/A", True),
        (["F", "M"], "NA", "", False),
        (["F", "M"], "NA", "?", False),
        (["EU", "US"], "NA", "NA", False),
        (["EMEA", "APAC"], "NA", "NA", False),
        (["Brick", "Stone"], "None", "None", False),
    ],
)
def test_a_doubtful_word_is_missing_if_the_numbers_use_it(
    others, word, gap, is_missing
):
    code = "label_read_as_missing" if is_missing else "label_may_be_missing"
    expected = [*others, None if is_missing else word]
    assert labels([*others, word], gap) == (expected, [code])


def test_like_drops_and_keeps_the_words_that_the_earlier_file_did():
    dropping, _ = read("n,x\nNA,F\n1,M\n2,NA\n")
    keeping, _ = read("n,x\n0,F\n1,M\n2,NA\n")
    assert columns("n,x\n1,NA\n2,F\n", like=dropping)["x"] == [None, "F"]
    assert columns("n,x\nNA,NA\n2,F\n", like=keeping)["x"] == ["NA", "F"]


def test_strings_stay_strings_in_formats_that_have_nulls():
    cells = ["red", "NULL", "nan", None]
    parquet.write_table(pa.table({"x": cells}), file := io.BytesIO())
    for content in (file.getvalue(), json.dumps([{"x": cell} for cell in cells])):
        profile, found = read(content, "table")
        assert (found["x"], profile.warnings) == (cells, [])


def test_a_quoted_na_stays_a_word_where_a_bare_one_is_missing():
    profile, found = read('"n","x"\nNA,"F"\n1,"M"\n2,NA\n3,"NA"\n4,"F"\n')
    assert (found["x"], profile.warnings) == (["F", "M", None, "NA", "F"], [])
