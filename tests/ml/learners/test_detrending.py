"""Trends: fitted inside every fit, carried on, and exported."""

import numpy as np
import pandas as pd
import pytest

from app.ml.data.batch import NUMERIC
from app.ml.data.sample import TrendForm
from app.ml.inspection.report import build_report
from app.ml.learners.detrending import fit_trend
from app.ml.serialization.codec import pack, unpack
from tests.support.onnx_sessions import assert_agrees, disturbed
from tests.support.samples import predicted, sample_of, table_for, trained
from tests.support.specs import SPECS

STEPS = np.arange(600.0)
TIME = {"validation": {"time": "step"}}


def growing(start=100):
    columns = table_for("regression")
    return columns | {"step": STEPS, "y": start + STEPS / 2 + columns["y"]}


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
@pytest.mark.parametrize(("start", "slope"), [(100, 2), (-500, 2), (2000, -1)])
def test_a_straight_line_leaves_a_constant(start, slope, unit):
    sample = sample_of(STEPS[:, None], (start + slope * STEPS) * unit, 0)
    trend = fit_trend(sample, TrendForm(0, is_factor=start > 0))
    left = trend.removed(sample.targets[:, None], sample.batch()) / unit
    assert left == pytest.approx(np.full((600, 1), start + slope * STEPS.mean()))


@pytest.mark.parametrize("direction", [1, -1])
def test_a_factor_stays_positive_where_the_line_does_not(direction):
    sample = sample_of(STEPS[:, None], np.exp(direction * STEPS / 50), 0)
    assert fit_trend(sample, TrendForm(0, True)).line(
        sample.batch()
    ).min() == pytest.approx(0.1)


@pytest.mark.parametrize("start", [100, -200])
def test_a_tree_follows_the_trend_for_a_while_and_then_stays_level(start):
    model = trained(growing(start), spec={"type": "tree", "max_depth": 2}, **TIME).model
    row = {"a": 0, "b": 0, "c": 0, "kind": "k0"}
    soon, late, later, gap = predicted(
        model, [row | {"step": step} for step in (700, 1000, 5000, None)]
    )[:, 0]
    assert soon == pytest.approx(start + 350, abs=5)
    assert late == later == pytest.approx(start + 450, abs=6)
    assert gap == pytest.approx(start + 150, abs=5)


@pytest.mark.parametrize("grows", [False, True])
def test_a_trend_is_a_factor_only_if_the_swings_grow_with_it(grows):
    columns = growing()
    swings = 40 * np.sign(columns["a"]) * ((100 + STEPS / 2) / 250) ** grows
    columns["y"] = columns["y"] + swings
    model = trained(columns, spec={"type": "tree"}, **TIME).model
    assert model.plan.trend.is_factor == grows


def test_there_is_no_trend_if_it_is_forbidden_or_does_not_help():
    tree = {"spec": {"type": "tree"}, **TIME}
    assert trained(growing(), **tree).summary.trend == "step"
    assert trained(growing(), trend=False, **tree).summary.trend is None
    days = pd.date_range("2024-01-01", periods=600).strftime("%Y%m%d").astype(int)
    assert trained(growing() | {"step": days}, **tree).summary.trend is None
    levelled = growing() | {"y": np.minimum(STEPS, 200) + table_for("regression")["y"]}
    assert trained(levelled, **tree).summary.trend is None


@pytest.mark.parametrize("at", range(200, 520, 40))
def test_a_step_is_no_trend(at):
    columns = growing() | {
        "y": 100 + 60 * (at < STEPS) + 3 * table_for("regression")["y"]
    }
    assert trained(columns, spec={"type": "tree"}, **TIME).summary.trend is None


@pytest.mark.parametrize("wrong", [-1e6, 1e6])
def test_one_wrong_time_does_not_tilt_the_line(wrong):
    sample = sample_of(np.append(wrong, STEPS[1:])[:, None], 2 * STEPS, 0)
    assert fit_trend(sample, TrendForm(0, False)).slope == pytest.approx(2)


def seasonal(is_factor):
    """A level that rises by 0.5 a step, from a cold season to a warm one."""
    warmth = np.random.default_rng(0).integers(6, size=600)
    warmth = warmth + np.rint(3 - 3 * np.cos(STEPS / 150))
    level = 100 + STEPS / 2
    return warmth, level * (1 + warmth / 10) if is_factor else level + 20 * warmth


@pytest.mark.parametrize("unit", [1, 1e200])
@pytest.mark.parametrize("levels", [NUMERIC, 12])
@pytest.mark.parametrize("is_factor", [False, True])
def test_a_feature_that_drifts_does_not_tilt_an_adjusted_line(is_factor, levels, unit):
    warmth, targets = seasonal(is_factor)
    values = np.column_stack([STEPS, warmth, STEPS // 3])  # The last is a second clock.
    sample = sample_of(values, targets * unit, 0, [NUMERIC, levels, NUMERIC])
    plain, adjusted = (
        fit_trend(sample, TrendForm(0, is_factor, is_adjusted)).slope
        for is_adjusted in (False, True)
    )
    true = 0.5 / (100 + STEPS.mean() / 2) if is_factor else 0.5 * unit
    assert adjusted == pytest.approx(true)
    assert plain > 1.05 * true


def test_features_that_do_not_drift_leave_the_line_as_it_is():
    values = np.column_stack([STEPS, STEPS % 5, STEPS, np.full(600, np.nan)])
    sample = sample_of(values, growing()["y"], 0, [NUMERIC, NUMERIC, 600, NUMERIC])
    plain, adjusted = (fit_trend(sample, TrendForm(0, True, a)) for a in (False, True))
    assert adjusted.slope == plain.slope


def test_a_job_does_not_take_a_season_for_growth():
    warmth, targets = seasonal(is_factor=True)
    columns = {"step": STEPS, "warmth": warmth, "y": targets}
    model = trained(columns, spec={"type": "tree"}, **TIME).model
    [[later]] = predicted(model, [{"step": 800, "warmth": 5}])
    assert later == pytest.approx(500 * 1.5, rel=0.01)


def test_a_feature_that_carries_the_trend_does_not_take_it_from_the_line():
    weekday = STEPS % 7
    targets = 100 + STEPS / 2 + 50 * weekday
    last_week = targets + np.random.default_rng(0).normal(-3.5, 20, 600)
    columns = {"step": STEPS, "weekday": weekday, "last_week": last_week, "y": targets}
    sample = sample_of(np.column_stack([STEPS, weekday, last_week]), targets, 0)
    assert fit_trend(sample, TrendForm(0, False, is_adjusted=True)).slope < 0.1
    model = trained(columns, spec={"type": "tree"}, **TIME).model
    assert model.plan.trend.slope == pytest.approx(0.5, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", SPECS)
def test_every_spec_with_a_trend_is_stored_exported_and_reported(name):
    result = trained(growing(), spec=SPECS[name], **TIME)
    model, summary = unpack(pack(result.model)), result.summary
    assert summary.trend == "step"
    assert_agrees(model, disturbed(model, model.diagnostics.rows.values))
    for curve in build_report("id", model, summary.spec).error_curves:
        assert curve.out_of_sample[-1] == pytest.approx(summary.metrics.rmse.value)
        assert curve.training[-1] == pytest.approx(summary.train_metrics.rmse.value)
