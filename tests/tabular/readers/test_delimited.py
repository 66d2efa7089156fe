"""Published CSV files, and cells that Arrow's own reader would misread."""

import json
import random
import re

import pytest

from app.errors import CoveyError
from app.tabular.readers.delimited import body
from app.tabular.readers.delimited.arrow_csv import leading_zeros
from tests.support.ingesting import columns, read
from tests.support.machine import public_data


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
    monkeypatch.setattr(body, "batch_bytes", lambda columns: 20_000)
    cells = [*range(30_000), code, *range(30_000)]
    text = "\n".join(["a,b", *map(line.format, cells)])
    read_back = columns(text)["a" if line[0] == "{" else "b"]
    assert read_back[29_999:30_002] == ["29999", code.strip('\t "'), "0"]


@pytest.mark.parametrize("cell", ["0x1F", "0X1f", "1e", "12 34"])
def test_a_stray_far_down_among_integers_is_refused(cell, monkeypatch):
    monkeypatch.setattr(body, "batch_bytes", lambda columns: 20_000)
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
            assert leading_zeros(text.encode(), delimiter).size, text
    assert not leading_zeros(b"0,0.5,10,2024-01-02 09:05\n0,0,0,0\n", ",").size


def test_a_line_past_the_limit_is_refused():
    with pytest.raises(CoveyError, match="line 3 is longer than 16 MB"):
        read(f"a,b\n1,x\n2,{'x' * 17_000_000}\n3,x\n")


@pytest.mark.parametrize(("lines", "rows_after"), [(2, 0), (17, 9000)])
def test_a_row_of_several_lines_past_the_limit_is_refused(lines, rows_after):
    cell = "\n".join(["x" * (17_000_000 // lines)] * lines)
    with pytest.raises(CoveyError, match="line 3002 is longer than 16 MB"):
        read("a,b\n" + "1,x\n" * 3000 + f'2,"{cell}"\n' + "3,x\n" * rows_after)
