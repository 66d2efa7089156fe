"""A new threshold for a stored model, against training with that threshold."""

import numpy as np
import pytest

from app.ml.inspection.report import build_report
from app.ml.serialization.codec import pack, unpack
from app.ml.training.rethresholding import rethreshold
from tests.support.onnx_sessions import assert_agrees
from tests.support.samples import table_for, trained
from tests.support.tables import stored, values_of

FOREST = {"type": "random_forest", "n_estimators": 10, "max_depth": 5}
LINEAR = {"type": "linear"}


def report_of(model, summary):
    return build_report("mdl", model, summary.spec)


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize(
    "threshold",
    [
        0.3,
        "f1",
        {"false_positive_cost": 1, "false_negative_cost": 5},
        {"min_precision": 0.8},
        {"min_recall": 0.999},
    ],
)
def test_it_gives_what_training_with_that_threshold_gives(threshold):
    table = table_for("binary") | {"w": np.arange(600) % 3 + 1}
    options = {"weight": "w", "seed": 3, "validation": {"method": "oob"}}
    source = stored(table, FOREST, threshold={"min_precision": 0.999}, **options)
    direct = stored(table, FOREST, threshold=threshold, **options)
    asked = direct.summary.options.threshold
    model, summary = rethreshold(source.model, source.summary, asked)
    others = {"exclude": {"fit_seconds", "train_metrics"}}
    assert summary.model_dump(**others) == direct.summary.model_dump(**others)
    assert summary.train_metrics.f1.value == direct.summary.train_metrics.f1.value
    assert report_of(model, summary) == report_of(direct.model, direct.summary)
    assert_agrees(model, values_of(model, table))


def test_a_sample_of_the_held_out_rows_gives_wider_intervals_and_a_warning():
    table = table_for("binary", 40_000)
    options = {"validation": {"method": "kfold", "folds": 2, "infer": False}}
    source = stored(table, LINEAR, **options)
    direct = stored(table, LINEAR, threshold=0.2, **options).summary.metrics
    model, summary = rethreshold(source.model, source.summary, 0.7)
    model, summary = rethreshold(model, summary, 0.2)
    metrics, report = summary.metrics, report_of(model, summary)
    assert [notice.code for notice in summary.warnings] == ["threshold_on_sample"]
    assert metrics.roc_auc == direct.roc_auc
    assert metrics.f1.low < direct.f1.value < metrics.f1.high
    assert width(metrics.f1) > 1.5 * width(direct.f1)
    assert report.roc[0].auc == pytest.approx(metrics.roc_auc.value)
    correct = np.trace(report.confusion_matrix.counts) / report.out_of_sample_rows
    assert correct == pytest.approx(metrics.accuracy.value)


def test_dependent_rows_keep_wide_intervals_and_what_is_unknown_is_null():
    rng, people = np.random.default_rng(0), np.arange(2_000) // 20
    trait, luck = rng.normal(size=(2, 100))[:, people]
    table = {
        "customer_id": [f"c{person}" for person in people],
        "a": trait + 0.1 * rng.normal(size=2_000),
        "y": trait + luck > 0,
    }
    source, direct = stored(table, FOREST), stored(table, FOREST, threshold=0.3)
    model, summary = rethreshold(source.model, source.summary, 0.3)
    accuracy, expected = summary.metrics.accuracy, direct.summary.metrics.accuracy
    assert accuracy.value == expected.value
    assert 0.8 < width(accuracy) / width(expected) < 1.5
    assert summary.shuffled_metrics.accuracy.value is None
    assert summary.shuffled_metrics.brier == direct.summary.shuffled_metrics.brier
    error_rate, log_loss = report_of(model, summary).error_curves
    assert set(error_rate.out_of_sample) == {None}
    assert log_loss == report_of(direct.model, direct.summary).error_curves[1]


def test_a_model_that_is_stored_again_does_not_grow():
    bag = {"type": "bagging", "n_estimators": 10, "estimator": {"type": "mlp"}}
    spec = {"type": "voting", "estimators": [FOREST, FOREST, bag]}
    table, options = table_for("binary", 100), {"validation": {"method": "none"}}
    packed = pack(trained(table, spec=spec, **options).model)
    assert len(pack(unpack(packed))["buffer"]) <= len(packed["buffer"])
