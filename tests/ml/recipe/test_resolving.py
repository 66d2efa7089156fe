"""What a job's options resolve to, before any training."""

import numpy as np
import pytest

from app.errors import InvalidInputError
from app.tabular.profiling import profiler
from tests.support.samples import recipe_for, table_for

FOREST = {"type": "random_forest", "n_estimators": 80}
SMALL = {"type": "random_forest", "n_estimators": 15}
STOPPED = {"type": "gradient_boosting", "n_estimators": 20, "early_stopping_rounds": 3}


@pytest.mark.parametrize(
    ("spec", "rows", "roles", "method"),
    [
        (FOREST, 100, {}, "oob"),
        (FOREST, 100, {"group": "kind"}, "kfold"),
        (SMALL, 100, {}, "kfold"),
        (SMALL | {"max_samples": 0.01}, 20_000, {}, "oob"),
        (STOPPED, 20_000, {}, "holdout"),
    ],
)
def test_auto_takes_the_cheapest_sound_method(spec, rows, roles, method):
    recipe = recipe_for(table_for("binary", rows), spec=spec, validation=roles)
    assert recipe.validation.method == method


@pytest.mark.parametrize(
    ("task", "features", "method"),
    [
        ("binary", ["kind"], "kfold"),
        ("binary", ["text"], "kfold"),
        ("binary", ["kind", "a"], "oob"),
        ("regression", ["kind"], "oob"),
    ],
)
def test_out_of_bag_is_not_chosen_to_rank_rows_that_tie(task, features, method):
    columns = table_for(task) | {"text": [f"t{n % 560}" for n in range(600)]}
    recipe = recipe_for(columns, spec=FOREST, features=features)
    assert recipe.validation.method == method


def test_out_of_bag_is_refused_beside_a_time():
    with pytest.raises(InvalidInputError, match="cannot honour"):
        recipe_for(
            table_for("binary"), spec=FOREST, validation={"method": "oob", "time": "a"}
        )


def test_an_identifier_is_left_out_of_a_table_too_wide_to_count_it(monkeypatch):
    monkeypatch.setattr(profiler, "_KEPT_PER_TABLE", 0)
    for first in range(0, 80_000, 10_000):
        columns = table_for("binary", 1100) | {"id": np.arange(first, first + 1100)}
        assert "id" not in recipe_for(columns).features
