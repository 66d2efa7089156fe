"""Metrics of outcomes, and when they count as degraded and as recovered."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from app.ml.metrics.estimates import Estimate
from app.ml.monitoring.live_metrics import (
    compare,
    degradation,
    has_recovered,
    measure,
    references,
)
from benchmarks.drift import BOOSTER, Traffic, customers, trained


@cache
def usual(case):
    return Traffic.of_case(case, 3_000, seed=0, later=20_000)


def traffic(case):
    found = usual(case)
    found.rng = np.random.default_rng(0)
    return found


def outcomes(found):
    return found.result.model, found.targets, found.outputs


@pytest.mark.parametrize("rows", [1_000, 20_000])
def test_values_are_exact_and_intervals_as_wide_as_theory_says(rows):
    model, targets, outputs = outcomes(traffic("booster"))
    live = measure(model, targets[:rows], outputs[:rows])
    auc = roc_auc_score(targets[:rows], outputs[:rows, 1])
    assert live.roc_auc.value == pytest.approx(auc)
    error = np.sqrt(live.accuracy.value * (1 - live.accuracy.value) / rows)
    assert live.accuracy.high - live.accuracy.low == pytest.approx(3.92 * error, 0.25)


def test_millions_of_outcomes_take_little_memory():
    model, targets, outputs = outcomes(traffic("heavy tail"))
    many = np.tile(targets, 250), np.tile(outputs, (250, 1))
    tracemalloc.start()
    live, peak = measure(model, *many), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
    assert live.mae.value == pytest.approx(np.abs(targets - outputs[:, 0]).mean(), 0.02)


def test_pairing_shows_a_difference_that_the_intervals_alone_hide():
    model, targets, outputs = first = outcomes(traffic("booster"))
    second = model, targets, 0.85 * outputs + 0.075
    assert measure(*first).log_loss.high > measure(*second).log_loss.low
    assert compare(first, second).log_loss.high < 0
    assert compare(first, first).log_loss == Estimate(value=0, low=0, high=0)


@pytest.mark.parametrize(
    "case", ["booster", "rare class, F1", "rare class, AUC", "heavy tail", "exposure"]
)
def test_unchanged_outcomes_are_not_degraded(case):
    found, sizes = traffic(case), np.geomspace(100, 5_000, 40).astype(int)
    assert not any(map(found.is_degraded, sizes))


@pytest.mark.parametrize("case", ["booster", "heavy tail", "exposure"])
def test_shuffled_outcomes_are_caught_within_a_few_hundred(case):
    found = traffic(case)
    assert sum(found.is_degraded(400, shuffled=1) for _ in range(10)) >= 9


@pytest.mark.parametrize(
    ("factor", "is_degraded", "is_recovered"),
    [(0.8, False, True), (1.02, False, True), (1.08, False, False), (1.2, True, False)],
)
def test_between_degraded_and_recovered_there_is_a_gap(
    factor, is_degraded, is_recovered
):
    summary = traffic("booster").result.summary
    validated = summary.metrics.log_loss
    value = factor * validated.value
    loss = Estimate(value=value, low=value, high=value)
    live = summary.metrics.model_copy(update={"log_loss": loss})
    found = degradation(summary, [summary.metrics], live)
    expected = {"metric": "log_loss", "validated": validated, "live": loss}
    assert (found and dict(found)) == (expected if is_degraded else None)
    assert has_recovered(summary, [summary.metrics], live) == is_recovered


def test_a_model_that_was_not_validated_is_never_degraded():
    model, targets, outputs = outcomes(found := traffic("booster"))
    summary = found.result.summary.model_copy(update={"metrics": None})
    assert (
        degradation(
            summary, references(model, summary), measure(model, 1 - targets, outputs)
        )
        is None
    )


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_a_model_validated_with_weights_is_judged_without_them_too(target):
    def frame(rows, seed):
        """The rows that weigh most are the easiest."""
        found = customers(rows, target, seed)[["score", "charges", target]]
        is_light = np.arange(rows) % 3 == 0
        found.loc[is_light, target] = found[target][is_light].to_numpy()[::-1]
        return found.assign(w=np.where(is_light, 0.01, 1))

    result = trained(frame(3_000, 0), target, spec=BOOSTER, weight="w")
    found = Traffic.of(result, frame(5_000, 1))
    assert not found.is_degraded(5_000)
    validated = references(result.model, result.summary)
    assert has_recovered(result.summary, validated, measure(*outcomes(found)))
    assert found.is_degraded(1_000, shuffled=1)
