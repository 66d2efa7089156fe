"""What must hold for every spec type, whatever the task."""

import hashlib
import io
from typing import get_args

import joblib
import numpy as np
import pytest

from app.ml.context import Context
from app.ml.fitting import LEARNERS, start
from app.ml.serialization import codec
from app.ml.serialization.codec import pack, pack_in_parts
from app.spec.nodes import AnyNode
from app.storage.artifacts import MODEL, save_artifact
from app.storage.store import DiskStore
from tests.support.samples import (
    CLASSES,
    fitted,
    mixed,
    outputs_for,
    resolved,
    sample_of,
    scores,
    table_for,
    trained,
)
from tests.support.specs import TYPES, spec_of

QUANTILE = {"loss": "quantile", "quantile": 0.2}
BY_GRADIENT = {"sampling_method": "gradient_based"}
OVERFITTING = {"n_estimators": 200, "learning_rate": 0.5}
# These apply to one task, or only beside another parameter.
SPECIAL = [
    ("regression", "adaboost", {}, {"loss": "square"}),
    ("regression", "gradient_boosting", {}, {"loss": "absolute_error"}),
    ("regression", "gradient_boosting", QUANTILE, {"quantile": 0.8}),
    ("binary", "gradient_boosting", {"subsample": 0.5}, BY_GRADIENT),
    ("binary", "gradient_boosting", OVERFITTING, {"n_iter_no_change": 5}),
    ("multiclass", "gradient_boosting", {}, {"multi_strategy": "multi_output_tree"}),
    ("binary", "mlp", {}, {"tol": 0.5}),
    ("binary", "mlp", {"tol": 0.5}, {"n_iter_no_change": 2}),
    ("multiclass", "voting", {}, {"temperature": 2}),
    *(
        ("binary", booster, OVERFITTING | base, change)
        for booster in ("gradient_boosting", "xgboost")
        for base, change in [
            ({}, {"early_stopping_rounds": 5}),
            ({"early_stopping_rounds": 20}, {"validation_fraction": 0.6}),
        ]
    ),
]
every_type = pytest.mark.parametrize("name", TYPES)
every_task = pytest.mark.parametrize("task", CLASSES)


def outputs(spec, sample, **options):
    plan = fitted(spec, sample, **options)
    return outputs_for(plan, sample, mixed("binary", seed=1).batch().values)


def test_every_type_and_parameter_is_covered_here():
    assert set(LEARNERS) == set(get_args(AnyNode))
    for node in get_args(AnyNode):
        (name,) = get_args(node.model_fields["type"].annotation)
        special = {key for _, of, _, change in SPECIAL if of == name for key in change}
        special |= {"derived_features"} & set(node.model_fields)  # has its own tests
        assert {"type", *TYPES[name][1], *special} == set(node.model_fields)


@every_type
@every_task
def test_it_learns_and_gives_sound_outputs(name, task):
    sample, new = mixed(task, 800), mixed(task, seed=1)
    found = outputs(spec_of(name), sample)
    if task == "regression":
        assert np.mean((found[:, 0] - new.targets) ** 2) < 0.8 * new.targets.var()
    else:
        assert found.min() >= 0
        np.testing.assert_allclose(found.sum(axis=1), 1)
        commonest = np.bincount(new.labels).max() / len(new)
        assert np.mean(found.argmax(axis=1) == new.labels) > commonest + 0.05


@every_type
@every_task
def test_every_parameter_changes_the_model(name, task):
    sample = mixed(task)
    usual = outputs(spec_of(name), sample)
    for key, value in TYPES[name][1].items():
        changed = outputs(spec_of(name, **{key: value}), sample)
        assert not np.allclose(changed, usual, rtol=1e-9), key


@pytest.mark.parametrize(("task", "name", "base", "change"), SPECIAL)
def test_special_parameters_change_the_model(task, name, base, change):
    specs = spec_of(name, **base), spec_of(name, **base | change)
    assert not np.allclose(*(outputs(spec, mixed(task)) for spec in specs))


@every_type
@every_task
def test_threads_and_neighbouring_rows_change_nothing(name, task):
    # Large enough for a booster to take several threads.
    sample = mixed(task, 6000 if "boost" in name else 400)
    one, several = (fitted(spec_of(name), sample, threads=n) for n in (1, 3))
    rows = mixed(task, seed=1).batch().values
    together = outputs_for(one, sample, rows)
    np.testing.assert_array_equal(outputs_for(several, sample, rows), together)
    alone = [outputs_for(one, sample, [row])[0] for row in rows[:30]]
    np.testing.assert_array_equal(alone, together[:30])


@every_type
@pytest.mark.parametrize("parent", ["bagging", "adaboost", "stacking"])
def test_it_may_be_a_member_of_any_ensemble(name, parent):
    member = spec_of(name)
    spec = {"type": parent, "estimator": member, "n_estimators": 2}
    if parent == "stacking":
        spec = {"type": parent, "estimators": [member], "cv": 2}
        spec["final_estimator"] = member
    np.testing.assert_allclose(outputs(spec, mixed("multiclass")).sum(axis=1), 1)


@every_type
def test_row_weights_reach_every_member(name):
    """Every row has a twin of the other class, and only the weights tell them apart."""
    values = np.repeat(np.random.default_rng(0).normal(size=(150, 2)), 2, axis=0)
    labels = np.arange(300) % 2
    for heavy in (0, 1):
        sample = sample_of(
            values, labels, 2, weights=np.where(labels == heavy, 1.9, 0.1)
        )
        found = outputs_for(fitted(spec_of(name), sample), sample, values)
        assert found[:, heavy].mean() > 0.6


@every_type
def test_a_stored_model_predicts_the_same(name):
    columns = table_for("multiclass", 200)
    model = trained(columns, spec=spec_of(name)).model
    again = codec.unpack(codec.pack(model))
    np.testing.assert_array_equal(scores(again, columns), scores(model, columns))


@every_type
@pytest.mark.parametrize("labels", [[1, 2, 3, 4, 5, 6], [-1, 1], [False, True]])
def test_labels_come_back_as_they_went_in(name, labels):
    columns = {"x": [f"v{label}" for label in labels] * 40, "y": labels * 40}
    spec = spec_of(name)
    if name == "adaboost":
        spec["estimator"] = {"type": "tree"}
    model = trained(columns, spec=spec, validation={"method": "none"}).model
    found = model.decide(scores(model, columns))
    assert [(type(x), x) for x in found] == [(type(x), x) for x in columns["y"]]


@every_type
def test_a_class_with_one_row_trains_and_is_named(name):
    columns = table_for("binary", 100)
    columns["y"][7] = 9
    result = trained(columns, spec=spec_of(name), validation={"method": "kfold"})
    found = scores(result.model, columns)
    assert found.shape == (100, 3)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert any("'9'" in w.message for w in result.summary.warnings)


@every_type
def test_gaps_that_training_lacked_and_huge_numbers_are_scored(name):
    columns = table_for("regression", 100)
    columns["a"][0] = 1e39
    model = trained(columns, spec=spec_of(name)).model
    row = {"a": None, "b": 1e39, "c": -1e39, "kind": None}
    assert np.isfinite(model.predict(model.reader.from_records([row]).values)).all()


@every_type
@every_task
def test_fitting_step_by_step_gives_the_plan_and_outputs_of_one_fit(name, task):
    sample, new = mixed(task), mixed(task, seed=1).batch()
    spec = resolved(spec_of(name), sample)
    learner, by_step = start(spec, sample, Context.local().seeded(0), new), {}
    for step in range(1, spec.steps + 1):
        learner.step(learner.context)
        by_step[step] = learner.validation_outputs()
    for steps in {spec.steps, (spec.steps + 1) // 2}:
        found = learner.plan(steps).predict(new)
        np.testing.assert_allclose(found, by_step[steps], rtol=1e-5, atol=1e-5)
        at_once = fitted(spec.with_steps(steps).model_dump(), sample).predict(new)
        np.testing.assert_allclose(found, at_once)


@every_type
@pytest.mark.parametrize("factor", [2.0**664, 2.0**-664], ids=["1e200", "1e-200"])
def test_scaling_the_target_scales_the_model_and_its_metrics(name, factor):
    columns = table_for("regression", 200)
    options = {"spec": spec_of(name), "validation": {"folds": 2}}
    usual = trained(columns, **options)
    scaled = trained(columns | {"y": columns["y"] * factor}, **options)
    found = scores(scaled.model, columns) / factor
    np.testing.assert_allclose(found, scores(usual.model, columns), atol=1e-6)
    ours, theirs = scaled.summary.metrics, usual.summary.metrics
    assert ours.r2.value == pytest.approx(theirs.r2.value)
    assert ours.rmse.high / factor == pytest.approx(theirs.rmse.high)


def test_a_saved_model_is_the_very_file_that_joblib_would_write(tmp_path):
    model = trained(table_for("binary"), spec={"type": "random_forest"}).model
    store = DiskStore(tmp_path)
    artifact = save_artifact(store, "model", pack_in_parts(model))
    joblib.dump(pack(model), expected := io.BytesIO())
    with store.open("model", MODEL) as path:
        assert path.read_bytes() == expected.getvalue()
    assert artifact.sha256 == hashlib.sha256(expected.getvalue()).hexdigest()
    assert artifact.size_bytes == len(expected.getvalue())


@every_type
def test_a_feature_that_was_constant_in_training_changes_no_prediction(name):
    values = np.random.default_rng(0).normal(size=(200, 3))
    values[:, 2] = 1.7e15
    sample = sample_of(values, values[:, 0] + values[:, 1], 0)
    plan = fitted(spec_of(name), sample)
    later = outputs_for(plan, sample, values + np.array([0, 0, 1e12]))
    assert (later == outputs_for(plan, sample, values)).all()
