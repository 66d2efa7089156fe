"""Thresholds, metrics and the report for a rare class, through HTTP."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

from benchmarks.data import predict, upload

LINEAR = {"type": "linear"}
FOREST = {"type": "random_forest", "min_samples_leaf": 5}
COSTS = {"false_positive_cost": 1, "false_negative_cost": 50}


def payments(rows, seed, strength=2.5):
    """At the usual strength, 2% are frauds."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows))
    fraud = rng.random(rows) < expit(strength * (a + 0.7 * b) - 7.2)
    return pd.DataFrame({"a": a, "b": b, "c": c, "fraud": fraud})


NEW = payments(100_000, 1)


def on_new_rows(covey, model):
    answer = predict(covey, model, NEW)
    return np.array(answer["predictions"]), np.array(answer["probabilities"])[:, 1]


@pytest.mark.parametrize("spec", [LINEAR, FOREST], ids=lambda spec: spec["type"])
def test_an_uncalibrated_model_gets_nearly_its_lowest_cost(covey, spec):
    dataset = upload(covey, payments(3000, 0))
    model = covey.train(
        dataset, "fraud", spec, threshold=COSTS, class_weight="balanced"
    )
    called, scores = on_new_rows(covey, model)
    wrong, missed = (called & ~NEW["fraud"]).sum(), (~called & NEW["fraud"]).sum()
    _, wrongs, misses, _, _ = metrics.confusion_matrix_at_thresholds(
        NEW["fraud"], scores
    )
    assert wrong + 50 * missed < 1.15 * (wrongs + 50 * misses).min()
    for name, true in {
        "f1": metrics.f1_score(NEW["fraud"], called),
        "average_precision": metrics.average_precision_score(NEW["fraud"], scores),
        "brier": metrics.brier_score_loss(NEW["fraud"], scores),
    }.items():
        reported = model["metrics"][name]
        width = reported["high"] - reported["low"]
        assert reported["value"] == pytest.approx(true, abs=width), name


@pytest.mark.parametrize("name", ["precision", "recall"])
def test_a_least_value_holds_on_new_rows_and_after_retraining(covey, name):
    rule = {f"min_{name}": 0.8}
    first = covey.train(
        upload(covey, payments(10_000, 2)), "fraud", LINEAR, threshold=rule
    )
    later = upload(covey, payments(10_000, 3))
    second = covey.train(later, "fraud", from_model=first["id"])
    assert second["options"]["threshold"] == rule
    assert second["threshold"] != first["threshold"]
    for model in (first, second):
        called, _ = on_new_rows(covey, model)
        assert 0.72 < getattr(metrics, f"{name}_score")(NEW["fraud"], called) < 0.92


def test_a_precision_out_of_reach_is_a_warning(covey):
    dataset = upload(covey, payments(10_000, 0, strength=1.5))
    model = covey.train(dataset, "fraud", LINEAR, threshold={"min_precision": 0.9})
    assert [each["code"] for each in model["warnings"]] == ["precision_not_reached"]


def test_a_threshold_that_makes_no_sense_gets_one_error_at_its_field(covey, subtests):
    table = payments(1000, 0).assign(kind=["x", "y", "z", "x"] * 250)
    job = {"dataset_id": upload(covey, table)["id"], "target": "fraud"}
    for threshold, others, field, words in [
        (COSTS | {"false_positive_cost": 0}, {}, ["false_positive_cost"], "than 0"),
        ({"false_positive_cost": 1}, {}, ["false_negative_cost"], "required"),
        ({"min_recall": 80}, {}, ["min_recall"], "at most 1"),
        ({"min_precision": True}, {}, ["min_precision"], "a number"),
        ({"min_precision": 0.9, "min_recall": 0.8}, {}, [], "either"),
        ({"min_precison": 0.9}, {}, [], "Did you mean 'min_precision'?"),
        ({}, {}, [], "either"),
        ("brier", {}, [], "'f1'"),
        (1.5, {}, [], "from 0 to 1"),
        ([0.5], {}, [], "from 0 to 1"),
        (COSTS, {"target": "kind"}, [], "two classes"),
        (COSTS, {"validation": {"method": "none"}}, [], "'validation.method'"),
    ]:
        with subtests.test(f"{threshold} {others}"):
            answer = covey.post(
                "/v1/jobs", json=job | others | {"threshold": threshold}
            )
            assert answer.status_code == 422
            (error,) = answer.json()["errors"]
            assert error["loc"] == ["threshold", *field]
            assert words in error["msg"]


@pytest.mark.parametrize("metric", ["average_precision", "brier"])
def test_a_search_takes_the_metric_and_the_report_agrees(covey, metric):
    spec = {"type": "auto", "time_budget_s": 2}
    model = covey.train(upload(covey, payments(3000, 0)), "fraud", spec, metric=metric)
    report = covey.call("GET", f"/v1/models/{model['id']}/report")
    assert report["search"]["metric"] == metric
    area = model["metrics"]["average_precision"]["value"]
    assert report["precision_recall"][0]["average_precision"] == pytest.approx(area)
    assert area > 0.4
