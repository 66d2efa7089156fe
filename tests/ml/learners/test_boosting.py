"""What holds for both boosters: our own, and XGBoost."""

import numpy as np
import pytest

from app.ml.context import Context
from app.ml.data.batch import NUMERIC
from app.ml.data.binning import MOST_LEVELS
from app.ml.fitting import start
from app.ml.learners.xgboost import matrix
from app.ml.learners.xgboost.matrix import LONG_SAMPLE
from tests.support.samples import (
    CLASSES,
    fitted,
    mixed,
    outputs_for,
    resolved,
    sample_of,
)


@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize(
    "spec",
    [
        {"type": "gradient_boosting", "max_depth": 6},
        {"type": "gradient_boosting", "max_set_levels": 0, "splitter": "random"},
        {"type": "xgboost"},
        {"type": "xgboost", "max_set_levels": 0},
    ],
)
@pytest.mark.parametrize("long_sample", [500, 10_000])
def test_a_boosters_plan_predicts_what_it_scored_as_it_went(
    spec, task, long_sample, monkeypatch
):
    monkeypatch.setattr(matrix, "LONG_SAMPLE", long_sample)
    monkeypatch.setattr(matrix, "_REFERENCE_ROWS", 100)
    whole, context = mixed(task, 1500), Context.local()
    sample, validation = whole.at(np.arange(1000)), whole.at(np.arange(1000, 1500))
    boosting = start(resolved(spec, sample), sample, context, validation.batch())
    library = {}
    for rounds in range(1, 41):
        boosting.step(context)
        library[rounds] = boosting.validation_outputs()
    scale = whole.targets.std() if task == "regression" else 1
    for rounds in (10, 40):
        found = boosting.plan(rounds).predict(validation.batch())
        np.testing.assert_allclose(found, library[rounds], rtol=0, atol=1e-5 * scale)


@pytest.mark.parametrize("name", ["xgboost", "gradient_boosting"])
def test_a_booster_parts_levels_that_no_threshold_could(name):
    rng = np.random.default_rng(0)
    levels, chosen = rng.integers(70, size=20_000), rng.random(70) < 0.3
    sample = sample_of(levels[:, None], chosen[levels], 2, [70])
    plan = fitted({"type": name, "n_estimators": 1, "max_depth": 1}, sample)
    shares = outputs_for(plan, sample, np.arange(70)[:, None])[:, 1]
    assert ((shares > shares.mean()) == chosen).all()


@pytest.mark.parametrize("name", ["xgboost", "gradient_boosting"])
def test_a_booster_finds_a_rare_value_in_a_long_table(name):
    values = np.zeros((120_000, 2))
    values[:, 0], values[1:4, 1] = np.arange(120_000) % 7, 1
    sample = sample_of(values, 100 * values[:, 1], 0)
    plan = fitted({"type": name, "n_estimators": 30, "learning_rate": 0.3}, sample)
    assert outputs_for(plan, sample, [[1, 0], [1, 1]])[:, 0] == pytest.approx(
        [0, 100], abs=1
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["xgboost", "gradient_boosting"])
@pytest.mark.parametrize("rows", [LONG_SAMPLE - 1, LONG_SAMPLE])
@pytest.mark.parametrize("effect", [10, -10])
def test_one_odd_level_of_three_is_learnt_and_does_not_speak_for_unseen_ones(
    name, rows, effect
):
    rng = np.random.default_rng(0)
    x, levels = rng.normal(size=rows), rng.integers(2, size=rows)
    levels[1:600:10] = 2
    targets = x + effect * (levels == 2) + rng.normal(scale=0.1, size=rows)
    sample = sample_of(np.column_stack([x, levels]), targets, 0, [NUMERIC, 3])
    plan = fitted({"type": name, "learning_rate": 0.3}, sample)
    # Over a range of x, since so few rows leave the odd level rough at any one point.
    found = [
        outputs_for(plan, sample, [[x, level] for x in np.linspace(-1, 1, 21)]).mean()
        for level in (0, 2, -1, np.nan)
    ]
    assert found == pytest.approx([0, effect, 0, 0], abs=0.5)


@pytest.mark.parametrize("name", ["xgboost", "gradient_boosting"])
@pytest.mark.parametrize("levels", [300, 5000])
def test_pooled_levels_of_a_large_category_are_learnt_and_predicted_alike(name, levels):
    column = np.append(np.arange(4 * levels) % levels, levels + np.arange(400))
    sample = sample_of(column[:, None], 10.0 * (column >= levels), 0, [levels + 400])
    spec, rows = resolved({"type": name, "learning_rate": 0.3}, sample), sample.batch()
    learner = start(spec, sample, Context.local(), rows)
    found = learner.run(spec.steps, 1.0).predict(rows)
    np.testing.assert_allclose(found, learner.validation_outputs(), atol=1e-3)
    pooled = 4 * max(levels - MOST_LEVELS, 0) + 400
    assert found[-1, 0] == pytest.approx(10 * 400 / pooled, rel=0.1)
