"""Unchanged traffic raises no drift, and changed traffic does where it has changed."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from app.ml.monitoring.live_drift import judge
from benchmarks.drift import CASES, Traffic, drifted, half_a_deviation, trained
from tests.support.steps import TREE

NUMBERS = ["score", "charges", "age", "calls", "refund", "income", "cover"]


@cache
def usual(rows):
    return Traffic.of_case("booster, dates and ids", rows, seed=0)


def traffic(rows=2_000):
    found = usual(rows)
    found.rng = np.random.default_rng(0)
    return found


def of_one_column(before, after, name="x"):
    def frame(cells):
        other = np.random.default_rng(len(cells)).normal(size=len(cells))
        return pd.DataFrame({name: cells, "other": other, "y": other})

    result = trained(frame(before), "y", spec=TREE, features=[name, "other"])
    return drifted(Traffic.of(result, frame(after)).drift(len(after)))


@pytest.mark.parametrize(("rows", "most"), [(150, 4), (2_000, 0)])
def test_unchanged_windows_of_any_size_seldom_raise_drift(rows, most):
    assert sum(map(bool, traffic(rows).false_alarms(200))) <= most


@pytest.mark.parametrize("case", [case for case in CASES if "rare" not in case])
def test_no_kind_of_model_s_predictions_drift_by_themselves(case):
    found = Traffic.of_case(case, 400, seed=1, later=3_000)
    assert not any(found.false_alarms(5, most_rows=3_000))


@pytest.mark.parametrize("change", [half_a_deviation, lambda values: 100 * values])
@pytest.mark.parametrize("name", NUMBERS)
def test_a_changed_number_is_caught_in_its_column_alone(change, name):
    found = traffic().drift(1_000, name, change)
    assert drifted(found) == [name] == [found.columns[0].name]


def test_even_150_training_rows_show_most_shifts_of_half_a_deviation():
    found = [traffic(150).drift(1_000, name, half_a_deviation) for name in NUMBERS]
    alone = [drifted(each) == [name] for each, name in zip(found, NUMBERS, strict=True)]
    assert sum(alone) >= len(NUMBERS) - 1


def test_any_column_that_goes_empty_is_caught():
    for field in traffic().result.model.fields:
        found = traffic().drift(500, field.name, lambda values: np.nan)
        assert drifted(found) == [field.name]
        assert found.columns[0].missing_share == 1


def test_a_small_change_is_no_drift_however_many_rows_show_it():
    assert not drifted(traffic().drift(100_000, "score", lambda values: values + 0.15))


@pytest.mark.parametrize("name", ["plan", "state", "town", "product"])
def test_more_new_levels_than_usual_are_caught(name):
    def renamed(levels):
        return np.where(np.arange(len(levels)) % 2, levels, -1)

    found = traffic().drift(1_000, name, renamed)
    assert drifted(found) == [name]
    assert found.columns[0].unseen_share >= 0.5


def test_predictions_drift_with_what_they_depend_on():
    found = traffic()
    values = found.values[:1_000].copy()
    values[:, 0] += 1
    outputs = found.result.model.predict(values)
    counts = found.histograms.count(values, {}, outputs)
    prediction = judge(found.histograms.baseline, counts).prediction
    assert prediction.drifted
    assert prediction.mean == pytest.approx(outputs[:, 1].mean())
    assert prediction.training_mean == pytest.approx(found.targets.mean(), abs=0.03)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_the_mean_prediction_holds_for_targets_of_any_size(unit):
    x = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"x": x, "y": (x - 5) * unit})
    found = Traffic.of(trained(frame, "y", spec=TREE), frame)
    assert found.drift(200).prediction.mean / found.outputs.mean() == pytest.approx(
        1, 1e-4
    )


def test_a_common_value_may_be_rounded_but_not_replaced():
    rates = np.random.default_rng(0).choice([0.1, 0.7, 5.3], 600)
    assert not of_one_column(rates, rates.astype(np.float32).astype(float))
    assert of_one_column(rates, np.where(rates == 0.7, 1, rates)) == ["x"]


def test_no_rows_give_nulls_and_one_row_no_drift():
    found = traffic().drift(0)
    assert {(c.drift, c.missing_share, c.unseen_share) for c in found.columns} == {
        (None, None, None)
    }
    assert (found.prediction.drift, found.prediction.mean) == (None, None)
    assert not drifted(found)
    assert not drifted(traffic().drift(1, "score", lambda values: 1e9))


def test_a_sparse_column_is_empty_only_when_chance_cannot_explain_it():
    sparse = np.where(np.arange(3_000) % 80, np.nan, np.arange(3_000) % 7)
    assert not of_one_column(sparse, np.full(500, np.nan))
    assert of_one_column(sparse, np.full(5_000, np.nan)) == ["x"]


@pytest.mark.parametrize(
    ("name", "before", "after", "has_drifted"),
    [
        ("month", np.arange(600) % 12, np.full(600, 3), False),
        ("hour", np.arange(600) % 24, np.full(600, 3), False),
        ("x", np.arange(600), np.arange(600, 1_200), False),
        ("timestamp", 2e9 + np.arange(600) ** 3, np.full(600, 3e9), False),
        ("calls_per_day", np.arange(600) * 5 % 12, np.full(600, 3), True),
        ("sorted_flag", np.arange(600) // 300, np.full(600, 1), True),
    ],
)
def test_what_goes_on_with_the_calendar_is_no_drift(name, before, after, has_drifted):
    assert of_one_column(before, after, name) == [name] * has_drifted
