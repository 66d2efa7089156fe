"""Copies of rows, against rows that are equal by chance."""

import numpy as np
import pytest

from app.ml.structure.copies import find_copies

seeds = pytest.mark.parametrize("seed", range(4))


def found(cells):
    cells = np.array(cells, float)
    return find_copies(cells, list(range(cells.shape[1] - 1)), cells[:, -1])


@seeds
@pytest.mark.parametrize("copied", [20, 500])
def test_each_copy_points_to_its_first_row(seed, copied):
    cells = np.random.default_rng(seed).normal(size=(500, 4)).round(2)
    cells[::3, 0] = np.nan
    originals = np.append(np.arange(500), np.arange(copied).repeat(2))
    assert found(cells[originals]).tolist() == originals.tolist()


@seeds
@pytest.mark.parametrize("rows", [100, 1_000, 20_000])
@pytest.mark.parametrize(
    ("columns", "levels"), [(6, 2), (12, 2), (18, 2), (5, 8), (2, 300)]
)
def test_rows_that_are_equal_by_chance_are_no_copies(seed, rows, columns, levels):
    rng = np.random.default_rng(seed)
    # Columns that are skewed and follow one another tie more often than others.
    shares = rng.random((rows, 1)) * rng.random((rows, columns))
    assert found(np.floor(shares**0.5 * levels)) is None


def test_a_short_list_of_products_has_no_copies():
    rng = np.random.default_rng(0)
    assert found(rng.normal(size=(30, 4))[rng.integers(30, size=2000)]) is None


def test_one_blank_row_that_recurs_is_no_copy():
    cells = np.random.default_rng(0).normal(size=(1000, 4))
    cells[::3] = 0
    assert found(cells) is None


def test_an_oversampled_class_is_copies():
    cells = np.random.default_rng(0).normal(size=(1000, 4))
    assert (
        found(cells[np.append(np.arange(1000), np.arange(20).repeat(40))]) is not None
    )
