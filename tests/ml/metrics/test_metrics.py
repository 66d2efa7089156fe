"""Metrics and their intervals, beside scikit-learn's and theory."""

import numpy as np
import pytest
from sklearn import metrics

from app.ml.metrics.estimates import bootstrap_metrics, estimates_of
from app.ml.metrics.registry import METRICS
from app.ml.metrics.scored import Resamples, Scored


@pytest.mark.parametrize("classes", [2, 4])
def test_class_metrics_are_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    shares, weights = rng.dirichlet([1] * classes, 300).round(2) + 1e-3, rng.random(300)
    shares /= shares.sum(axis=1, keepdims=True)
    truth, chosen = rng.integers(classes, size=300), shares.argmax(axis=1)
    scored = Scored(truth * 1.0, shares, weights, 1 if classes == 2 else None)
    weighted, binary = {"sample_weight": weights}, classes == 2
    expected = {
        "accuracy": metrics.accuracy_score(truth, chosen, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, chosen, **weighted),
        "f1": metrics.f1_score(
            truth, chosen, average="binary" if binary else "macro", **weighted
        ),
        "average_precision": metrics.average_precision_score(
            truth, shares[:, 1] if binary else shares, **weighted
        ),
        "brier": metrics.brier_score_loss(truth, shares, **weighted),
        "log_loss": metrics.log_loss(truth, shares, **weighted),
        "roc_auc": metrics.roc_auc_score(
            truth, shares[:, 1] if binary else shares, multi_class="ovr", **weighted
        ),
    }
    assert {name: METRICS[name].score(scored) for name in expected} == pytest.approx(
        expected
    )


def test_areas_on_a_resample_are_scikit_learns_on_its_rows():
    rng = np.random.default_rng(0)
    stated = rng.beta(1, 9, 400).round(2)
    truth = rng.random(400) < stated
    counts = rng.poisson(size=(400, 20)).astype(np.uint8)
    # The positive class comes first here.
    scored = Scored(1.0 - truth, np.column_stack([stated, 1 - stated]), np.ones(400), 0)
    resamples = Resamples(scored, counts, np.arange(400))
    for name in ("roc_auc", "average_precision"):
        peer = getattr(metrics, f"{name}_score")
        expected = [peer(truth.repeat(n), stated.repeat(n)) for n in counts.T]
        assert METRICS[name].on_resamples(resamples) == pytest.approx(expected)


def test_a_blend_is_rated_by_its_brier_score():
    rng = np.random.default_rng(0)
    outputs = rng.dirichlet([1] * 3, (2, 50))
    blend = Scored(rng.integers(3, size=50) * 1.0, outputs.mean(axis=0), rng.random(50))
    terms, losses_of = METRICS["brier"].blend_loss(list(outputs), blend)
    assert losses_of(terms.mean(axis=0)) == pytest.approx(METRICS["brier"].score(blend))


def test_number_metrics_are_scikit_learns():
    truth, guess, weights = np.random.default_rng(0).random((3, 200))
    scored, weighted = (
        Scored(truth, guess[:, None], weights),
        {"sample_weight": weights},
    )
    expected = {
        "rmse": metrics.root_mean_squared_error(truth, guess, **weighted),
        "mae": metrics.mean_absolute_error(truth, guess, **weighted),
        "r2": metrics.r2_score(truth, guess, **weighted),
    }
    assert {name: METRICS[name].score(scored) for name in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("power", [1, 1.3, 2])
def test_the_deviance_is_scikit_learns(power):
    truth, guess, other, weights = np.random.default_rng(0).random((4, 200))
    truth[: 50 if power < 2 else 0] = 0
    outputs, metric = [guess[:, None], other[:, None]], METRICS["deviance"]
    blend = Scored(truth, np.mean(outputs, axis=0), weights, tweedie_power=power)
    expected = metrics.mean_tweedie_deviance(
        truth, blend.outputs[:, 0], sample_weight=weights, power=power
    )
    terms, losses_of = metric.blend_loss(outputs, blend)
    assert [metric.score(blend), losses_of(terms.mean(axis=0))] == pytest.approx(
        [expected] * 2
    )


def test_the_pinball_loss_is_the_mean_of_scikit_learns_over_the_levels():
    rng, levels, metric = np.random.default_rng(0), (0.2, 0.9), METRICS["pinball"]
    (truth, weights), outputs = rng.random((2, 200)), rng.random((2, 200, 3))
    blend = Scored(truth, outputs.mean(axis=0), weights, quantiles=levels)
    expected = np.mean(
        [
            metrics.mean_pinball_loss(truth, column, sample_weight=weights, alpha=level)
            for level, column in zip(levels, blend.outputs.T[1:], strict=True)
        ]
    )
    terms, losses_of = metric.blend_loss(list(outputs), blend)
    assert [metric.score(blend), losses_of(terms.mean(axis=0))] == pytest.approx(
        [expected] * 2
    )
    assert estimates_of(bootstrap_metrics(blend, 0)).deviance.value is None


def test_an_interval_is_as_wide_as_theory_says():
    right = np.arange(2000) % 5 > 0
    scored = Scored(right * 1.0, np.tile([0.1, 0.9], (2000, 1)), np.ones(2000))
    found = estimates_of(bootstrap_metrics(scored, 0)).accuracy
    width = 2 * 1.96 * np.sqrt(0.8 * 0.2 / 2000)
    assert found.high - found.low == pytest.approx(width, rel=0.15)
