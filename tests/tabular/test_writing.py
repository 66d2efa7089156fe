"""Tables as Covey writes them."""

import csv
import io

import pyarrow as pa

from app.tabular import writing


def test_text_that_a_spreadsheet_would_run_stays_text_in_csv():
    table = pa.table(
        {"=name": ["=1+1", "+x", "-y", "@z", "plain"], "n": [-1, 2, 3, 4, 5]}
    )
    content = b"".join(writing.csv_chunks(table.schema, table.to_batches())).decode()
    names, numbers = zip(*csv.reader(io.StringIO(content)), strict=True)
    assert not any(cell.startswith(tuple("=+-@")) for cell in names)
    assert numbers[1] == "-1"
