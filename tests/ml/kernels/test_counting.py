"""The counting kernel, against a plain search."""

import numpy as np

from app.ml.kernels.counting import BINS, FIRST_INNER, INNER_BINS, count_cells


def test_cells_are_counted_as_a_search_of_the_edges_would():
    rng, columns = np.random.default_rng(0), 150
    values = rng.integers(-3, 40, (300, columns)).astype(float)
    values[rng.random(values.shape) < 0.1] = np.nan
    edges = np.sort(rng.integers(35, size=(columns, BINS))).astype(float)
    edges[:, 0], edges[:, -1] = -np.inf, np.inf
    has_levels, counts = rng.random(columns) < 0.3, np.ones((columns, BINS), np.int64)
    count_cells(values, edges, has_levels, counts)
    for j, column in enumerate(values.T):
        places = np.where(np.isnan(column), 0, edges[j].searchsorted(column))
        if has_levels[j]:
            places[column >= 0] = FIRST_INNER + column[column >= 0] % INNER_BINS
        assert (counts[j] == 1 + np.bincount(places, minlength=BINS)).all()
