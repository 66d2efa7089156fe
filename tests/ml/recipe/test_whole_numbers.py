"""Telling quantities from class codes, by a column's name and by its distribution."""

from collections import Counter

import numpy as np
import pytest

from app.ml.recipe.whole_numbers import is_plural, task_by_name, task_by_shape

NAMES = {
    "regression": "numclaims n_visits NumberOfClasses stars Rating wine_quality "
    "class_size visits_per_region ClaimCount grade",
    "classification": "class labels digit cultivar Cover_Type store_id statusCode "
    "size_class type_of_visit cluster_number species classes",
    None: "y target outcome number numeral n 等级",
}


def counted(rows, first=0):
    return dict(enumerate(rows, first))


@pytest.mark.parametrize(
    ("name", "task"), [(name, task) for task in NAMES for name in NAMES[task].split()]
)
def test_a_name_is_read_by_its_main_noun(name, task):
    assert task_by_name(name) == task


def test_only_things_that_could_be_counted_are_plural():
    names = ["strikes", "lateFees", "iris", "loss", "virus", "targets", "y", "1"]
    assert list(filter(is_plural, names)) == ["strikes", "lateFees"]


@pytest.mark.parametrize(
    ("counts", "task"),
    [
        pytest.param(counted([930, 65, 5]), "regression", id="short count"),
        pytest.param(counted([900, 40, 30, 9, 12]) | {9: 1}, "regression", id="count"),
        pytest.param(counted([20, 160, 340, 270, 70], 1), "regression", id="peak"),
        pytest.param(counted([90] * 6, 2015), "regression", id="years"),
        pytest.param({120: 1, 135: 2, 180: 1}, "regression", id="no repeats"),
        pytest.param(counted([59, 71, 48]), "classification", id="near even"),
        pytest.param(counted([100] * 7, 1), "classification", id="even from 1"),
        pytest.param(counted([700, 200, 100]), "classification", id="imbalanced"),
        pytest.param(counted([300, 20, 250, 40, 180]), "classification", id="ragged"),
        pytest.param(counted([9, 30, 900, 20, 8]), "classification", id="spike"),
        pytest.param(counted([30, 50, 20], -1), "classification", id="signs"),
        pytest.param({10: 50, 20: 70, 30: 40}, "classification", id="tens"),
        pytest.param({200: 900, 404: 80, 500: 20}, "classification", id="statuses"),
        pytest.param(counted([200, 60, 90, 200, 450], 1), None, id="J"),
        pytest.param(counted([800, 170, 30], 1), None, id="falling from 1"),
        pytest.param(dict.fromkeys(range(10, 70, 10), 50), None, id="many tens"),
    ],
)
def test_a_distribution_suggests_a_task(counts, task):
    assert task_by_shape(counts) == task


@pytest.mark.parametrize("rows", [200, 20_000])
@pytest.mark.parametrize("seed", range(5))
def test_sampling_noise_does_not_change_the_answer(rows, seed):
    rng = np.random.default_rng(seed)
    for mean in (0.3, 1, 4):
        assert task_by_shape(Counter(rng.poisson(mean, rows).tolist())) == "regression"
    for classes in (3, 5, 10):
        codes = Counter(rng.integers(classes, size=rows).tolist())
        assert task_by_shape(codes) == "classification"
