"""Our own booster: against a slow twin and LightGBM, and at the edges of its sums."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss, mean_pinball_loss

from app.ml.context import Context
from app.ml.data.batch import NUMERIC
from app.ml.fitting import start
from app.ml.kernels.fork_join import SPACING, STOPPED
from app.ml.learners.gradient_boosting import allocation, layout, learner
from app.ml.objectives.registry import OBJECTIVES
from benchmarks.watching import eventually
from tests.support.refusals import refused
from tests.support.samples import (
    CLASSES,
    fitted,
    mixed,
    outputs_for,
    recipe_for,
    resolved,
    sample_of,
    table_for,
)
from tests.support.slow_booster import SlowBooster

BOOSTER = {"type": "gradient_boosting"}
ONE_TREE = BOOSTER | {"n_estimators": 1, "learning_rate": 1, "max_depth": None}
LEAFWISE = BOOSTER | {"max_depth": None, "max_leaf_nodes": 15, "min_samples_leaf": 20}
SAMPLED = {"subsample": 0.3, "sampling_method": "gradient_based"}
VECTOR_LEAVES = {"multi_strategy": "multi_output_tree"}


def training_outputs(spec, sample, **options):
    return fitted(spec, sample, **options).predict(sample.batch())


def random_sample(rng, classes):
    """Numbers and categories of few values, some with gaps, under uneven weights."""
    rows, sizes = rng.integers(60, 700), rng.choice([1, 2, 3, 4, 9, 25], size=6)
    values = rng.integers(sizes, size=(rows, 6)).astype(float)
    signal = sum(rng.normal(size=25)[column.astype(int)] for column in values.T)
    signal += rng.normal(size=rows)
    values[rng.random(values.shape) < rng.choice([0, 0.2], size=6)] = np.nan
    targets = signal.argsort().argsort() * classes // rows if classes else signal
    levels = np.where(np.arange(6) < 4, NUMERIC, sizes)
    return sample_of(values, targets, classes, levels, rng.lognormal(size=rows))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("classes", "loss", "monotone"),
    [
        (0, {}, {}),
        (2, {}, {}),
        (3, {}, {}),
        (0, {"loss": "absolute_error"}, {}),
        (0, {"loss": "quantile", "quantile": 0.8}, {}),
        (0, {}, {0: 1, 1: -1}),
        (2, {}, {0: -1, 2: 1}),
    ],
)
def test_the_kernel_fits_what_a_slow_twin_does(classes, loss, monotone, seed):
    rng = np.random.default_rng([seed, classes, len(loss), len(monotone)])
    sample = random_sample(rng, classes)
    sample = replace(sample, table=replace(sample.table, monotone=monotone))
    options = {
        "learning_rate": 0.4,
        "max_depth": int(rng.integers(2, 6)),
        "max_leaf_nodes": int(rng.choice([3, 9, 1000])),
        "min_samples_split": int(rng.choice([2, 50])),
        "min_samples_leaf": int(rng.choice([3, 12])),
        "l2_regularization": float(rng.choice([0, 3])),
    }
    spec = resolved(BOOSTER | options | loss, sample)
    booster = start(spec, sample, Context.local())
    twin = SlowBooster(
        booster.sample.batch().codes,
        booster.is_set,
        sample.table.monotone_signs,
        booster.objective,
        5 if classes else np.inf,
        **options,
    )
    encoded = booster.targets
    expected = encoded.decode(twin.scores(encoded.values, sample.weights, rounds=3))
    found = booster.run(3, 1.0).predict(sample.batch())
    expected = softmax(expected, axis=1) if classes else expected
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_vector_leaf_holds_each_classs_newton_step():
    sample = random_sample(np.random.default_rng(0), 5)
    spec = ONE_TREE | VECTOR_LEAVES | {"max_depth": 2, "l2_regularization": 2}
    found = training_outputs(spec, sample)
    loss, weights = OBJECTIVES["log_loss"], sample.weights[:, None]
    raw = np.tile(loss.baseline(sample.targets, sample.weights), (len(sample), 1))
    g, h = (each * weights for each in loss.gradients(sample.targets, raw))
    leaves = np.unique(found, axis=0, return_inverse=True)[1]
    assert leaves.max() == 3
    for leaf in range(4):
        rows = leaves == leaf
        raw[rows] -= g[rows].sum(axis=0) / (5 / 4 * h[rows].sum(axis=0) + 2)
    np.testing.assert_allclose(found, softmax(raw, axis=1), atol=1e-6)


def test_vector_leaves_give_nothing_to_a_class_that_the_sample_lacks():
    whole = mixed("multiclass")
    sample = whole.at(np.flatnonzero(whole.targets != 1))
    found = training_outputs(BOOSTER | VECTOR_LEAVES, sample)
    assert not found[:, 1].any()
    assert (found.argmax(axis=1) == sample.targets).mean() > 0.9


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("options", [{"subsample": 0.3}, SAMPLED])
def test_rows_that_were_not_drawn_are_scored_as_the_plan_scores_them(options, seed):
    sample = random_sample(np.random.default_rng(seed), 0)
    spec = resolved(BOOSTER | options | {"max_depth": 6}, sample)
    booster = start(spec, sample, Context.local())
    found = booster.run(20, 1.0).predict(sample.batch())
    np.testing.assert_allclose(
        found, booster.targets.decode(booster._fit.rows.scores.T)
    )


def test_a_helper_that_fails_leaves_no_part_undone_and_its_error_is_raised(monkeypatch):
    monkeypatch.setattr(learner, "_ADDITIONS_PER_THREAD", 1)
    sample, boost = mixed("binary", 5000), learner.boost
    spec = resolved(LEAFWISE | {"n_estimators": 2}, sample)
    expected = start(spec, sample, Context.local()).run(2, 1.0).predict(sample.batch())

    def fail_as_helper(fit, thread, *trees):
        if thread:
            raise MemoryError
        eventually(lambda: fit.signals[SPACING] == STOPPED)
        return boost(fit, thread, *trees)

    monkeypatch.setattr(learner, "boost", fail_as_helper)
    booster = start(spec, sample, Context.local(2))
    with pytest.raises(MemoryError):
        booster.run(2, 1.0)
    np.testing.assert_array_equal(booster.plan(2).predict(sample.batch()), expected)


def wide(task):
    sample, rng = mixed(task, 1500), np.random.default_rng(1)
    noise = rng.integers(200, size=(1500, 420))
    values = np.column_stack([sample.batch().values, noise])
    levels = [*sample.batch().binning.levels, *[NUMERIC] * 420]
    return sample_of(values, sample.targets, sample.table.classes, levels)


@pytest.mark.parametrize("table", [lambda task: mixed(task, 12_000), wide])
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"subsample": 0.5, "splitter": "random"}),
        ("binary", SAMPLED | {"random_strength": 1, "max_features": 0.5}),
        ("regression", {"loss": "absolute_error"}),
        ("multiclass", {}),
        ("multiclass", VECTOR_LEAVES),
    ],
)
def test_a_seed_gives_the_same_model_on_any_number_of_threads(
    table, task, options, monkeypatch
):
    monkeypatch.setattr(learner, "_ADDITIONS_PER_THREAD", 1)
    sample, spec = table(task), LEAFWISE | options | {"n_estimators": 6}
    one, *more = (training_outputs(spec, sample, threads=n) for n in (1, 2, 3))
    for outputs in more:
        np.testing.assert_array_equal(outputs, one)


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (allocation, "_HISTOGRAM_BYTES", 0),
        (layout, "_MOST_BUNDLE_VALUES", 0),
        (layout, "_BLOCK_COLUMNS", 1),
    ],
)
@pytest.mark.parametrize("leaves", [20, None])
def test_the_layout_in_memory_changes_no_model(
    module, name, value, leaves, monkeypatch
):
    sample = random_sample(np.random.default_rng(3), 2)
    spec = BOOSTER | {"n_estimators": 8, "max_depth": 5, "max_leaf_nodes": leaves}
    spec |= {"max_features": 0.7, "random_strength": 0.5}
    expected = training_outputs(spec, sample)
    monkeypatch.setattr(module, name, value)
    np.testing.assert_array_equal(training_outputs(spec, sample), expected)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        *((task, options) for task in CLASSES for options in ({}, SAMPLED)),
        ("multiclass", VECTOR_LEAVES | {"n_estimators": 250}),
    ],
)
def test_its_loss_on_new_rows_is_about_lightgbms(task, options):
    train, test = mixed(task, 5000), mixed(task, 5000, seed=1)
    plan = fitted(LEAFWISE | options, train)
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    peer = kind(num_leaves=15, n_jobs=1, verbosity=-1, force_col_wise=True)
    peer.fit(train.batch().values, train.targets, categorical_feature=[4, 5])
    values = test.batch().values
    ours = outputs_for(plan, train, values)
    if task == "regression":
        errors = ours[:, 0] - test.targets, peer.predict(values) - test.targets
        assert np.linalg.norm(errors[0]) < 1.03 * np.linalg.norm(errors[1])
    else:
        theirs = peer.predict_proba(values)
        assert log_loss(test.targets, ours) < 1.03 * log_loss(test.targets, theirs)


@pytest.mark.parametrize("outlier", [1e6, 1e12])
@pytest.mark.parametrize("levels", [NUMERIC, 8])
def test_an_outlying_target_leaves_the_other_rows_their_gradients(outlier, levels):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.integers(8, size=4000), np.arange(4000) == 0])
    targets = values[:, 0] % 3 + outlier * values[:, 1]
    sample = sample_of(values, targets, 0, [levels, NUMERIC])
    found = training_outputs(ONE_TREE, sample)[:, 0]
    np.testing.assert_allclose(found[1:], targets[1:], atol=0.01)
    assert found[0] == pytest.approx(outlier)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("spread", [1e6, 1e12])
def test_light_rows_are_fitted_beside_very_heavy_ones(classes, spread):
    x, weights = np.arange(3000) % 10, np.ones(3000)
    weights[:2] = spread
    sample = sample_of(x[:, None], x % 2, classes, weights=weights / weights.mean())
    found = training_outputs(BOOSTER | {"max_depth": 10, "learning_rate": 0.3}, sample)
    np.testing.assert_allclose(found[:, -1], x % 2, atol=0.01)


@pytest.mark.parametrize("rows", [2**17 - 1, 2**17])
@pytest.mark.parametrize("options", [{}, SAMPLED])
def test_no_sum_overflows_when_every_row_is_in_one_bin_but_the_last(rows, options):
    x = np.arange(rows) == rows - 1
    sample = sample_of(x[:, None], 1000.0 * x, 0)
    found = outputs_for(fitted(ONE_TREE | options, sample), sample, [[0], [1]])
    assert found[:, 0] == pytest.approx([0, 1000], rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "fewest"),
    [({"min_samples_leaf": 25}, 25), ({"min_samples_leaf": 0.0501}, 51)],
)
def test_a_leafs_size_is_counted_in_rows_whatever_they_weigh(options, fewest):
    x, weights = np.arange(1000), np.where(np.arange(1000) < 100, 0.01, 1.0)
    sample = sample_of(x[:, None], 1e4 * (x == 0) + (x == 999), 0, weights=weights)
    found = training_outputs(ONE_TREE | options, sample)[:, 0]
    assert [(found == found[end]).sum() for end in (0, -1)] == [fewest, fewest]


@pytest.mark.parametrize(("least", "leaves"), [(500, 4), (501, 2), (0.5, 4), (0.6, 2)])
def test_a_node_with_too_few_rows_is_not_split(least, leaves):
    sample = sample_of(np.arange(1000)[:, None], np.arange(1000), 0)
    found = training_outputs(ONE_TREE | {"min_samples_split": least}, sample)
    assert len(np.unique(found)) == leaves


def test_a_threshold_lies_midway_between_a_nodes_values():
    x = np.arange(100)
    values = np.column_stack([x, (x >= 20) & (x < 80)])
    sample = sample_of(values, np.where(values[:, 1], 100, x >= 80), 0)
    found = outputs_for(fitted(ONE_TREE, sample), sample, [[48, 0], [51, 0]])
    assert found[:, 0] == pytest.approx([0, 1], abs=1e-9)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_the_quantile_loss_predicts_that_quantile(level):
    rng = np.random.default_rng(0)
    x, new = rng.uniform(1, 4, (2, 6000))
    sample = sample_of(x[:, None], rng.exponential(x), 0)
    spec = BOOSTER | {"loss": "quantile", "quantile": level, "min_samples_leaf": 200}
    found = outputs_for(fitted(spec, sample), sample, new[:, None])[:, 0]
    truth, best = rng.exponential(new), -new * np.log(1 - level)
    assert (truth <= found).mean() == pytest.approx(level, abs=0.02)
    ours, least = (mean_pinball_loss(truth, q, alpha=level) for q in (found, best))
    assert ours < 1.02 * least


@pytest.mark.parametrize(
    ("classes", "options"),
    [(0, {}), (2, SAMPLED), (0, {"loss": "absolute_error", "subsample": 0.5})],
)
def test_predictions_never_go_against_a_monotone_constraint(classes, options):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 3))
    signal = x[:, 0] + 2 * np.sin(3 * x[:, 0]) - x[:, 1] * x[:, 2] ** 2
    signal += rng.normal(size=3000)
    x[rng.random(x.shape) < 0.05] = np.nan
    targets = signal > 0 if classes else signal
    sample = sample_of(x, targets, classes, monotone={0: 1, 1: -1})
    plan = fitted(LEAFWISE | options | {"min_samples_leaf": 3}, sample)
    for feature, sign in sample.table.monotone.items():
        grid = np.repeat(x[:100], 60, axis=0)
        grid[:, feature] = np.tile(np.linspace(-3, 3, 60), 100)
        steps = sign * np.diff(outputs_for(plan, sample, grid)[:, -1].reshape(100, 60))
        assert steps.min() >= -1e-12
        assert steps.sum(axis=1).mean() > 0.3


@pytest.mark.parametrize(
    "options",
    [
        {"subsample": 0.5},
        SAMPLED,
        {"max_features": 0.5},
        {"splitter": "random"},
        {"random_strength": 1},
    ],
)
def test_each_kind_of_randomness_follows_the_seed(options):
    sample, spec = mixed("binary"), BOOSTER | {"n_estimators": 10}
    plain, first, again, other = (
        training_outputs(spec | more, sample, seed=seed)
        for more, seed in (({}, 0), (options, 0), (options, 0), (options, 1))
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert not np.allclose(first, plain)


def test_sampling_by_gradient_leaves_a_step_unbiased():
    rng = np.random.default_rng(0)
    x = np.arange(40_000) % 2
    targets = rng.exponential(1 + 4 * x)
    sample = sample_of(x[:, None], targets, 0)
    found = outputs_for(fitted(ONE_TREE | SAMPLED, sample), sample, [[0], [1]])
    assert found[:, 0] == pytest.approx([1, 5], abs=0.1)


def test_a_quantile_stops_early_by_its_own_loss_and_not_by_that_of_a_mean():
    x = np.arange(6000) % 2
    sample = sample_of(x[:, None], np.random.default_rng(0).normal(0, 1 + x / 2), 0)
    spec = BOOSTER | {"loss": "quantile", "quantile": 0.9, "n_iter_no_change": 20}
    found = outputs_for(fitted(spec, sample), sample, [[0], [1]])
    assert found[:, 0] == pytest.approx([1.28, 1.92], abs=0.12)


def test_n_iter_no_change_stops_early():
    sample, spec = mixed("binary"), BOOSTER | {"n_estimators": 500}
    stopped = training_outputs(spec | {"n_iter_no_change": 3}, sample)
    same = training_outputs(spec | {"early_stopping_rounds": 3}, sample)
    np.testing.assert_array_equal(stopped, same)
    assert not np.allclose(stopped, training_outputs(spec, sample))


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "quantile"},
        {"quantile": 0.9},
        {"n_iter_no_change": 3, "early_stopping_rounds": 4},
    ],
)
def test_parameters_that_contradict_each_other_are_refused(options):
    with refused("invalid_spec"):
        resolved(BOOSTER | options, mixed("regression"))


def test_tune_refuses_to_judge_a_quantile_by_the_error_of_a_mean():
    booster = BOOSTER | {"loss": "quantile", "quantile": 0.9}
    spec = {"type": "tune", "estimator": {"type": "bagging", "estimator": booster}}
    with refused("invalid_spec", "quantile"):
        recipe_for(table_for("regression"), spec=spec)
