"""Sampling a stored table."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.tabular import stored
from app.tabular.ingestion.ingest import write_dataset


@pytest.fixture
def table(tmp_path):
    """Rows 0 to 9,999, in 100 row groups."""
    n, path = np.arange(10_000), tmp_path / "table.parquet"
    rows = pa.table({"n": n, "text": [f"t{i // 7}" for i in n]})
    table = stored.StoredTable(path, write_dataset(rows.to_batches(), path))
    pq.write_table(table.read(), path.with_suffix(".new"), row_group_size=100)
    path.with_suffix(".new").replace(path)
    return table


def test_a_sample_of_more_rows_than_there_are_is_the_table(table):
    sample = table.sample(["text", "n"], 20_000)
    assert sample.schema == table.schema(["text", "n"])
    assert sample.to_pydict() == table.read(["text", "n"]).to_pydict()


def test_a_sample_of_a_large_file_comes_from_few_row_groups_all_through_it(
    table, monkeypatch
):
    monkeypatch.setattr(stored, "_MOST_SAMPLED_CELLS", 1000)
    n = table.sample(["n"], 500)["n"].to_numpy()
    assert len(n) == pytest.approx(500, abs=50)
    assert (np.unique(n // 100) // 10).tolist() == list(range(10))
    assert (np.diff(n) > 0).all()
