"""What must hold for every spec type, whatever the task."""

import hashlib
import io
from typing import get_args

import joblib
import numpy as np
import pytest

from app.ml.serialization import codec
from app.ml.serialization.codec import pack, pack_in_parts
from app.spec.nodes import AnyNode
from app.storage.artifacts import MODEL, save_artifact
from app.storage.store import DiskStore
from tests.ml.samples import (
    CLASSES,
    fitted,
    mixed,
    outputs_for,
    sample_of,
    scores,
    table_for,
    trained,
)

TREE, LINEAR = {"type": "tree", "max_depth": 4}, {"type": "linear"}
BOOSTER = {"n_estimators": 20}
# A small spec of each type, and another value for each of its parameters.
GROWING = {"max_depth": 2, "min_samples_split": 50, "min_samples_leaf": 20}
FOREST = GROWING | {"n_estimators": 6, "max_features": 4, "max_samples": 0.5}
STOPPING = {"n_estimators": 21, "subsample": 0.5, "learning_rate": 0.5, "max_depth": 2}
TYPES = {
    "tree": ({"max_depth": 6}, GROWING | {"max_features": 2, "splitter": "random"}),
    "linear": ({}, {"alpha": 50, "degree": 2}),
    "mlp": (
        {"hidden_layer_sizes": [16], "max_iter": 30, "learning_rate_init": 0.01},
        {
            "hidden_layer_sizes": [8, 8],
            "alpha": 5,
            "max_iter": 5,
            "learning_rate_init": 0.1,
            "batch_size": 32,
            "average": True,
        },
    ),
    "knn": ({}, {"n_neighbors": 9, "weights": "distance"}),
    "bagging": (
        {"estimator": TREE, "max_features": 0.9},
        {
            "estimator": LINEAR,
            "n_estimators": 4,
            "max_samples": 50,
            "max_features": 0.5,
            "bootstrap": False,
            "bootstrap_features": True,
            "voting": "hard",
            "folds": 3,
        },
    ),
    "random_forest": (
        {"n_estimators": 12, "max_depth": 6},
        FOREST | {"bootstrap": False, "voting": "hard"},
    ),
    "extra_trees": (
        {"n_estimators": 12, "max_depth": 6},
        FOREST | {"bootstrap": True, "voting": "hard"},
    ),
    "adaboost": (
        {"n_estimators": 12},
        {"estimator": {"type": "knn"}, "n_estimators": 3, "learning_rate": 0.2},
    ),
    "gradient_boosting": (
        BOOSTER,
        STOPPING
        | {
            "max_leaf_nodes": 3,
            "min_samples_leaf": 60,
            "max_features": 0.3,
            "l2_regularization": 20,
            "splitter": "random",
            "max_set_levels": 0,
        },
    ),
    "xgboost": (
        BOOSTER,
        STOPPING
        | {
            "min_child_weight": 20,
            "colsample_bytree": 0.4,
            "reg_alpha": 10,
            "reg_lambda": 30,
            "gamma": 1000,
            "max_set_levels": 0,
        },
    ),
    "voting": (
        {"estimators": [TREE, LINEAR, {"type": "knn"}]},
        {"estimators": [TREE], "weights": [1, 5, 1], "voting": "hard"},
    ),
    "stacking": (
        {"estimators": [TREE, LINEAR], "cv": 3},
        {"estimators": [TREE], "final_estimator": TREE, "cv": 2, "passthrough": True},
    ),
}
# These apply to one task, or only beside another parameter.
SPECIAL = [
    ("regression", "adaboost", {}, {"loss": "square"}),
    ("regression", "gradient_boosting", {}, {"loss": "absolute_error"}),
    ("multiclass", "voting", {}, {"temperature": 2}),
    *(
        ("binary", booster, {"n_estimators": 200, "learning_rate": 0.5} | base, change)
        for booster in ("gradient_boosting", "xgboost")
        for base, change in [
            ({}, {"early_stopping_rounds": 5}),
            ({"early_stopping_rounds": 20}, {"validation_fraction": 0.6}),
        ]
    ),
]
every_type = pytest.mark.parametrize("name", TYPES)
every_task = pytest.mark.parametrize("task", CLASSES)


def spec_of(name, **changes):
    return {"type": name, **TYPES[name][0], **changes}


def outputs(spec, sample, **options):
    plan = fitted(spec, sample, **options)
    return outputs_for(plan, sample, mixed("binary", seed=1).batch().values)


def test_every_type_and_parameter_is_covered_here():
    for node in get_args(AnyNode):
        (name,) = get_args(node.model_fields["type"].annotation)
        special = {key for _, of, _, change in SPECIAL if of == name for key in change}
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


def test_a_saved_model_is_the_very_file_that_joblib_would_write(tmp_path):
    model = trained(table_for("binary"), spec={"type": "random_forest"}).model
    store = DiskStore(tmp_path)
    artifact = save_artifact(store, "model", pack_in_parts(model))
    joblib.dump(pack(model), expected := io.BytesIO())
    with store.open("model", MODEL) as path:
        assert path.read_bytes() == expected.getvalue()
    assert artifact.sha256 == hashlib.sha256(expected.getvalue()).hexdigest()
    assert artifact.size_bytes == len(expected.getvalue())
