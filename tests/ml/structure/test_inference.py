"""What is found in a table, and what that does to the model."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from app.ml.search.auto.fit_candidate import CandidateResult
from benchmarks.structure import purchases
from tests.support.samples import scores, table_for, trained
from tests.support.specs import SPECS

TREE = {"type": "tree", "max_depth": 3}
ROWS = 600
DAYS = np.datetime64("2022-01-01", "us") + np.arange(ROWS) * np.timedelta64(1, "D")
SHUFFLED = np.random.default_rng(0).permutation(ROWS)
BY_STORE = np.arange(ROWS) % 12


def found(columns, **options):
    summary = trained(table_for("regression") | columns, spec=TREE, **options).summary
    return [(each.kind, each.column) for each in summary.validation.inferred]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Datum", DAYS),
        ("date", DAYS[::-1]),
        ("orderDate", DAYS[SHUFFLED]),
        ("signup_date", DAYS),
        ("sold_at", pa.array(DAYS, mask=np.arange(ROWS) % 50 == 0)),
        ("year", 2000 + BY_STORE),
        ("week", np.arange(ROWS) // 10),
        ("week", 1 + np.arange(ROWS) % 100),
        ("time_idx", np.arange(ROWS) // 2),
        ("date_key", pd.DatetimeIndex(DAYS[SHUFFLED]).strftime("%Y%m%d").astype(int)),
        ("month", list(pd.DatetimeIndex(DAYS[SHUFFLED]).strftime("%Y-%m"))),
        ("period_end", DAYS[SHUFFLED]),
        ("last_visit", DAYS[np.arange(ROWS) % 50]),
        ("timestamp", 1_700_000_000 + 60 * SHUFFLED),
    ],
)
def test_a_clock(name, cells):
    assert found({name: cells}) == [("time", name)]
    assert found({name: cells}, exclude=[name]) == [("time", name)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("date_of_birth", DAYS),
        ("DOB", DAYS[SHUFFLED]),
        ("syntymä", DAYS[0] - SHUFFLED * np.timedelta64(40, "D")),
        ("date_first_hired", DAYS[SHUFFLED]),
        ("expiry", DAYS[SHUFFLED]),
        ("cancelled_on", pa.array(DAYS, mask=np.arange(ROWS) % 2 == 0)),
        ("year", 2000 + SHUFFLED % 12),
        ("year_built", 1900 + np.arange(ROWS) // 10),
        ("month", 1 + BY_STORE),
        ("price", np.arange(ROWS)),
    ],
)
def test_no_clock(name, cells):
    assert found({name: cells}) == []


def test_a_year_and_a_month_are_one_clock():
    dates = pd.DatetimeIndex(DAYS[SHUFFLED])
    columns = table_for("regression") | {"year": dates.year, "month": dates.month}
    validation = trained(columns, spec=TREE).summary.validation
    assert validation.time == "year"
    assert validation.rows == (dates >= "2022-10-01").sum()


@pytest.mark.parametrize("positives", ["first", "last"])
def test_classes_that_were_collected_in_turn_are_not_split_by_time(positives):
    columns = table_for("binary")
    order = np.argsort(columns["y"], kind="stable")[:: 1 if positives == "last" else -1]
    columns = {name: np.array(cells)[order] for name, cells in columns.items()}
    summary = trained(columns | {"date": DAYS}, spec=TREE, exclude=["date"]).summary
    assert summary.validation.inferred == []
    assert [w.code for w in summary.warnings] == ["clock_ignored"]


def test_rows_that_were_exported_three_times_are_copies():
    columns = {k: np.tile(v, 3) for k, v in table_for("binary", noise=True).items()}
    columns["export_date"] = DAYS[:3].repeat(ROWS)
    summary = trained(columns, spec={"type": "tree"}).summary
    assert [each.kind for each in summary.validation.inferred] == ["time", "duplicates"]
    assert summary.metrics.accuracy.value < 0.6


@pytest.mark.slow
@pytest.mark.parametrize("matters", [False, True])
def test_a_search_with_no_time_left_invents_no_gap_and_hides_none(matters, monkeypatch):
    monkeypatch.setattr(CandidateResult, "refit_seconds", 1e6)
    rows = purchases(each=100).rename(columns={"spend": "y"})
    if not matters:
        rows["customer_id"] = np.arange(len(rows)) % 200
    summary = trained(
        dict(rows.items()), spec={"type": "auto", "time_budget_s": 2}
    ).summary
    assert [each.kind for each in summary.validation.inferred] == ["group"]
    assert (summary.validation.group is not None) == matters
    assert (summary.metrics.rmse.value > summary.shuffled_metrics.rmse.value) == matters
    assert ("hurried_validation" in [w.code for w in summary.warnings]) == matters


def test_of_several_dates_the_one_that_orders_the_file_is_the_clock():
    assert found({"shipped": DAYS[SHUFFLED], "placed": DAYS}) == [("time", "placed")]


@pytest.mark.parametrize(
    ("name", "cells", "is_group"),
    [
        ("customerID", SHUFFLED % 100, True),
        ("patient", [f"P{n % 12}" for n in SHUFFLED], True),
        ("account_no", pa.array(SHUFFLED % 100 * 1.0, mask=SHUFFLED < 50), True),
        ("email", [f"{n % 100}@example.com" for n in SHUFFLED], True),
        ("authority_id", SHUFFLED % 12, False),
        ("region_id", SHUFFLED % 12, False),
        ("zip", SHUFFLED % 100, False),
        ("customer_age", SHUFFLED % 60, False),
        ("user_id", np.maximum(SHUFFLED, 400), False),
    ],
)
def test_an_id_that_repeats_is_a_group(name, cells, is_group):
    assert found({name: cells}) == [("group", name)] * is_group


def test_of_several_ids_the_one_that_tells_most_is_the_group():
    y = np.sin(SHUFFLED % 50) + table_for("regression")["y"] / 4
    ids = {"user_id": np.arange(ROWS) % 60, "item_id": SHUFFLED % 50, "y": y}
    assert found(ids) == [("group", "item_id")]


def test_stores_over_time_are_scored_on_later_days_and_not_on_new_stores():
    store = SHUFFLED % 30
    columns = {"date": DAYS, "store_id": store, "y": store + np.arange(ROWS) / 10}
    assert found(columns) == [("time", "date")]
    assert found(columns | {"y": store * 1.5}) == [
        ("time", "date"),
        ("group", "store_id"),
    ]


@pytest.mark.parametrize(
    "validation", [{"infer": False}, {"group": "kind"}, {"time": "a"}]
)
def test_nothing_is_inferred_against_the_user_s_word(validation):
    assert found({"date": DAYS}, validation=validation) == []


def test_out_of_bag_scores_that_were_asked_for_are_given_with_a_warning():
    columns, forest = table_for("binary") | {"date": DAYS}, {"type": "random_forest"}
    summary = trained(columns, spec=forest, validation={"method": "oob"}).summary
    assert summary.validation.method == "oob"
    assert [(w.code, w.column) for w in summary.warnings] == [
        ("dependent_rows", "date")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize("table", ["idle clock", "returning customers"])
def test_the_model_is_that_of_independent_rows_if_it_would_gain_nothing(name, table):
    columns = table_for("regression") | {"date": DAYS}
    if table == "returning customers":
        columns = dict(purchases(customers=40).rename(columns={"spend": "y"}).items())
    inferred, plain = (
        trained(columns, spec=SPECS[name], validation={"infer": infer})
        for infer in (True, False)
    )
    assert inferred.summary.validation.inferred
    assert (scores(inferred.model, columns) == scores(plain.model, columns)).all()
    shuffled, metrics = inferred.summary.shuffled_metrics, plain.summary.metrics
    assert shuffled.rmse.value == metrics.rmse.value


@pytest.mark.slow
@pytest.mark.parametrize("times", [3, 4, 8, 40])
@pytest.mark.parametrize("name", [*SPECS, "auto", "tune"])
def test_a_clock_with_few_times_fails_no_job(name, times):
    searches = {
        "auto": {"type": "auto", "time_budget_s": 0.5},
        "tune": {"type": "tune", "estimator": {"type": "tree"}, "n_trials": 2},
    }
    period = np.arange(120) * times // 120
    columns = table_for("regression", 120) | {"date": DAYS[period]}
    columns["y"] = columns["y"] + 5 * period
    summary = trained(columns, spec=(SPECS | searches)[name]).summary
    assert summary.validation.time == "date"
    assert 30 <= summary.validation.rows <= 80
    assert summary.shuffled_metrics.rmse.value < summary.metrics.rmse.value * 3
    assert summary.metrics.rmse.value < 2 * columns["y"].std()


@pytest.mark.parametrize("column", ["date", "customer_id"])
def test_a_table_that_is_streamed_is_scored_as_cautiously(column):
    rows = purchases(customers=100, each=200).rename(columns={"spend": "y"})
    if column == "date":
        rows = rows.drop(columns="customer_id").assign(
            date=pd.date_range("2024-01-01", periods=len(rows), freq="h"),
            y=rows["y"] + np.arange(len(rows)) / 500,
        )
    bag = {"type": "bagging", "max_samples": 1000, "n_estimators": 4}
    summary = trained(dict(rows.items()), memory=20 << 20, spec=bag).summary
    assert [each.column for each in summary.validation.inferred] == [column]
    assert summary.validation.rows < 2000
    assert summary.metrics.rmse.value > 1.2 * summary.shuffled_metrics.rmse.value
