"""A profile that is made in parts, many columns at a time, agrees with NumPy."""

import numpy as np
import pyarrow as pa
import pytest

from app.tabular.profiling.profiler import Profiler


def profile(table, rows):
    profiler = Profiler(table.schema)
    for start in range(0, len(table), rows):
        profiler.add(table.slice(start, rows))
    return profiler.profile()


@pytest.mark.parametrize("rows", [7, 300, 1000])
def test_numbers_have_their_statistics_in_batches_of_any_size(rows):
    rng = np.random.default_rng(0)
    values = [
        *(rng.integers(low, low + 9, 1000) for low in (-20, 0, 5)),
        rng.normal(size=1000).round(1),
        rng.normal(1e9, 1, 1000),
    ]
    gaps = [rng.random(1000) < share for share in (0, 0.01, 0, 0.5, 0)]
    arrays = [pa.array(v, mask=g) for v, g in zip(values, gaps, strict=True)]
    columns = profile(pa.table(arrays, list("abcde")), rows).columns
    for column, every, is_gap in zip(columns, values, gaps, strict=True):
        known = every[~is_gap]
        assert (column.missing, column.distinct) == (is_gap.sum(), len(set(known)))
        assert (column.min, column.max) == (known.min(), known.max())
        assert [column.mean, column.std] == pytest.approx(
            [known.mean(), known.std(ddof=1)]
        )


def test_very_many_labels_are_estimated_closely():
    labels = pa.array([f"{'long ' * (n % 20)}{n}" for n in range(150_000)])
    [column] = profile(pa.table({"x": labels.dictionary_encode()}), 50_000).columns
    assert column.distinct == pytest.approx(150_000, rel=0.03)
