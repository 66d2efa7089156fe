"""The charts of a rare event."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_recall_curve

from app.ml.inspection.held_out_charts import held_out_charts
from app.ml.plan.diagnostics import HeldOut


def charts_of(stated, truth, weights=None, stored=None):
    outputs, chosen = np.column_stack([1 - stated, stated]), (stated >= 0.5) * 1
    held_out = HeldOut(truth * 1.0, outputs, chosen, weights, stored)
    return held_out_charts(held_out, ["no", "yes"], 1)


@pytest.fixture
def rare():
    """97% of the scores are tiny, and the rest lie anywhere."""
    rng = np.random.default_rng(0)
    stated = np.append(10 ** rng.uniform(-5, -2, 9700), rng.random(300))
    return stated, rng.random(10_000) < stated


def test_the_precision_recall_curve_lies_on_scikit_learns(rare):
    stated, truth = rare
    weighted = {"sample_weight": np.random.default_rng(1).random(len(truth))}
    (curve,) = charts_of(stated, truth, *weighted.values()).precision_recall
    precision, recall, thresholds = precision_recall_curve(truth, stated, **weighted)
    places = np.searchsorted(thresholds, curve.thresholds)
    assert curve.precision == pytest.approx(precision[places])
    assert curve.recall == pytest.approx(recall[places])
    assert curve.average_precision == pytest.approx(
        average_precision_score(truth, stated, **weighted)
    )
    assert len(places) <= 101
    assert np.diff([0, *curve.recall, 1]).max() < 0.1


def test_calibration_resolves_both_the_tiny_scores_and_the_few_high_ones(rare):
    curve = charts_of(*rare).calibration
    assert sum(curve.counts) == 10_000
    assert max(curve.counts) <= 2500
    assert sum(share > 0.1 for share in curve.predicted) == 9


def test_equal_scores_share_a_calibration_bin(rare):
    stated, truth = rare
    curve = charts_of(stated.round(1), truth).calibration
    assert curve.counts[0] == np.count_nonzero(stated < 0.05)


def test_charts_that_were_stored_without_the_curve_still_open(rare):
    charts = charts_of(*rare)
    stored = charts.model_dump_json(exclude={"precision_recall"})
    opened = charts_of(*rare, stored=stored)
    assert (opened.roc, opened.precision_recall) == (charts.roc, [])
