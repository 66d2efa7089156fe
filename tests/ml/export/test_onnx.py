import io
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import get_args

import numpy as np
import pyarrow as pa
import pytest

from app.errors import InvalidInputError
from app.ml.export import forests, graph
from app.ml.export.onnx_file import write_onnx
from app.ml.objectives.log_loss import Softmax
from app.ml.plan.combining import Blend, Constant
from app.ml.plan.wrappers import Linked
from app.spec.nodes import AnyNode
from app.tabular.columns import Spelling
from tests.support.onnx_sessions import (
    BOOSTER,
    FOREST,
    KNN,
    LINEAR,
    TREE,
    assert_agrees,
    disturbed,
    exported,
    feeds_of,
)
from tests.support.samples import trained

TASKS = ("binary", "multiclass", "regression")
MIXED = [FOREST, LINEAR, BOOSTER, KNN]
SPECS = {
    "tree": {"type": "tree"},
    "linear": LINEAR,
    "cubic": {"type": "linear", "degree": 3},
    "mlp": {"type": "mlp", "hidden_layer_sizes": [8, 4], "max_iter": 10},
    "knn": KNN,
    "knn by distance": {"type": "knn", "weights": "distance"},
    "hard bag": {"type": "bagging", "voting": "hard"},
    "bag of lines": {"type": "bagging", "estimator": LINEAR, "max_features": 2},
    "bag of knn": {"type": "bagging", "estimator": KNN, "max_features": 2},
    "forest": {"type": "random_forest", "n_estimators": 150},
    "extra trees": {"type": "extra_trees", "n_estimators": 10, "min_samples_leaf": 3},
    "adaboost": {"type": "adaboost", "n_estimators": 10},
    "boosted lines": {"type": "adaboost", "estimator": LINEAR, "n_estimators": 4},
    "gradient boosting": BOOSTER,
    "vector leaves": BOOSTER | {"multi_strategy": "multi_output_tree"},
    "xgboost": {"type": "xgboost", "n_estimators": 15},
    "lone leaves": {"type": "xgboost", "n_estimators": 3, "gamma": 1e6},
    "soft vote": {"type": "voting", "estimators": MIXED, "weights": [3, 1, 2, 1]},
    "hard vote": {"type": "voting", "estimators": MIXED, "voting": "hard"},
    "stack": {"type": "stacking", "estimators": MIXED, "cv": 2},
    "stack under trees": {
        "type": "stacking",
        "estimators": [{"type": "random_forest"}, KNN],
        "final_estimator": FOREST,
        "passthrough": True,
        "cv": 2,
    },
}


def columns_for(task, rows=400):
    """A column of each type, with gaps, and a category too wide for one bit set."""
    rng = np.random.default_rng(0)
    size, shop = rng.normal(size=rows), rng.integers(90, size=rows)
    plan, member = rng.integers(3, size=rows), rng.random(rows) < 0.5
    hours = rng.integers(-20_000, 20_000, size=rows)
    start = datetime(1970, 1, 1, tzinfo=UTC)
    signal = size + shop % 2 + plan * member + (hours % 24 > 12) + rng.normal(size=rows)

    def gappy(values, kind=None):
        return pa.array(values, kind, mask=rng.random(rows) < 0.1)

    targets = {
        "binary": np.where(signal > 1.5, "yes", "no"),
        "multiclass": np.digitize(signal, [0.5, 1.5, 2.5]) * 10,
        "regression": np.round(signal * 10) + 0.5,
    }
    return {
        "size": gappy(size),
        "count": rng.integers(5, size=rows),
        "shop": pa.array([f"s{n}" for n in shop]).dictionary_encode(),
        "plan": gappy(np.array(["a", "b", "é"])[plan]).dictionary_encode(),
        "member": gappy(member),
        "seen": gappy(
            [start + timedelta(hours=int(h)) for h in hours], pa.timestamp("us", "UTC")
        ),
        "y": targets[task],
    }


def fitted(columns, spec, **options):
    """A model, and its training rows as it reads them."""
    model = trained(columns, spec=spec, validation={"method": "none"}, **options).model
    return model, model.reader.from_arrow(pa.table(columns)).values


def test_every_spec_type_is_exported_here():
    types = {get_args(n.model_fields["type"].annotation)[0] for n in get_args(AnyNode)}
    assert types == {spec["type"] for spec in SPECS.values()}


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", SPECS)
def test_agrees_with_gaps_unseen_categories_and_values_on_cuts(name, task):
    model, values = fitted(columns_for(task), SPECS[name])
    assert {field.type for field in model.fields} == {
        *("number", "integer", "category", "boolean", "datetime")
    }
    assert_agrees(model, disturbed(model, values))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("spec", [FOREST, BOOSTER], ids=["forest", "booster"])
def test_a_forest_in_several_operators_agrees(spec, task, monkeypatch):
    monkeypatch.setattr(forests, "_WORDS_AT_ONCE", 50)
    model, values = fitted(columns_for(task), spec)
    assert_agrees(model, disturbed(model, values))


@pytest.mark.parametrize("kept", [["shop", "plan"], ["size"]])
@pytest.mark.parametrize("spec", MIXED, ids=lambda spec: spec["type"])
def test_agrees_on_categories_alone_and_on_one_number(spec, kept):
    model, values = fitted(columns_for("binary"), spec, features=kept)
    assert_agrees(model, disturbed(model, values))


def test_constant_and_recalibrated_plans_agree():
    model, values = fitted(columns_for("binary"), {"type": "tree"})
    members = (Constant(np.array([0.3, 0.7])), Linked(model.plan, Softmax(0.05, True)))
    assert_agrees(replace(model, plan=Blend(members, np.full(2, 0.5), False)), values)


@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.9])
def test_labels_follow_the_threshold_even_when_a_row_is_on_it(threshold, positive):
    options = {"threshold": threshold, "positive_class": positive}
    spec = {"type": "random_forest", "voting": "hard"}
    model, values = fitted(columns_for("binary"), spec, **options)
    values = disturbed(model, values)
    assert np.isclose(model.predict(values)[:, model.positive], threshold).any()
    assert_agrees(model, values)
    about = exported(model).get_modelmeta().custom_metadata_map
    assert {name: json.loads(about[name]) for name in options} == options


@pytest.mark.parametrize("labels", [["b", "é"], [-1, 1], [False, True]])
@pytest.mark.parametrize(
    "spec", [TREE, LINEAR, KNN, BOOSTER, SPECS["xgboost"]], ids=lambda s: s["type"]
)
def test_neighbouring_large_integers_get_their_own_labels(spec, labels):
    model, _ = fitted({"day": [20240130, 20240131] * 50, "y": labels * 50}, spec)
    found = exported(model).run(None, {"day": np.array([20240130.0, 20240131.0])})[0]
    assert [(type(x), x) for x in found.tolist()] == [(type(x), x) for x in labels]


def test_calendar_parts_agree_from_year_1_to_9999():
    model, _ = fitted(columns_for("regression"), LINEAR, features=["seen"])
    assert len(model.pipeline.binning.levels) == 6
    # Without the date's own weight, which would dwarf its parts' in far years.
    model.plan.weights[0][0] = 0
    moments = np.random.default_rng(0).integers(-62e15, 253e15, (2000, 1))
    assert_agrees(model, np.vstack([moments, [[-1], [0], [951_782_400e6]]]))


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize(
    "name", ["forest", "knn by distance", "stack under trees", "hard vote"]
)
def test_takes_one_row_or_none(rows, name):
    model, values = fitted(columns_for("binary"), SPECS[name])
    labels, shares = exported(model).run(None, feeds_of(model, values[:rows]))
    assert (labels.shape, shares.shape) == ((rows,), (rows, 2))


def test_categories_are_read_as_the_server_reads_them():
    levels = ["7", "07", "true", "New  York", "None", None]
    columns = {"c": levels * 20, "y": [1.5, 2, 3, 4, 5, 6] * 20}
    model, _ = fitted(columns, {"type": "tree"})
    session = exported(model)
    sent = ["7.0", "07", "TRUE", "  New  York ", "None", "", " ", float("nan")]
    for cell, expected in zip(sent, [1.5, 2, 3, 4, 5, 6, 6, 6], strict=True):
        assert session.run(None, {"c": np.array([cell], object)})[0] == expected


def test_values_declared_to_be_gaps_are_missing():
    model, values = fitted(columns_for("regression"), LINEAR, features=["size", "plan"])
    spelling = Spelling(missing=("-999", "unknown"))
    fields = tuple(f.model_copy(update={"spelling": spelling}) for f in model.fields)
    feeds = {"size": np.array([-999.0]), "plan": np.array(["unknown"], object)}
    found = exported(replace(model, fields=fields)).run(None, feeds)[0]
    assert found == pytest.approx(model.predict(values[:1] * np.nan)[0])


def test_columns_may_have_the_names_of_the_graphs_own_tensors():
    names = ["t0", "t1", "t1_", "prediction", "rate [%]", "größe"]
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=50) for name in [*names, "y"]}
    model, values = fitted(columns, TREE)
    assert_agrees(model, values)
    session = exported(model)
    assert [tensor.name for tensor in session.get_inputs()] == names
    assert [tensor.name for tensor in session.get_outputs()] == ["prediction_"]


def test_a_model_past_the_formats_limit_is_refused(monkeypatch):
    monkeypatch.setattr(graph, "MOST_BYTES", 10_000)
    model, _ = fitted(columns_for("binary"), FOREST)
    with pytest.raises(InvalidInputError, match="format=joblib"):
        write_onnx(model, io.BytesIO(), {})
