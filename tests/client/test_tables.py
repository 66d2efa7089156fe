"""Frames in, and frames out."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from covey import CoveyError, CoveyWarning
from tests.client.parts import CUSTOMERS, TREE, WITH_SERVER

pytestmark = WITH_SERVER


def test_rows_in_any_form_get_the_same_predictions(churn, customers):
    expected = churn.predict(customers, interval=0.9)
    assert list(expected) == [
        *("prediction", "probability_no", "probability_yes", "in_set_no", "in_set_yes")
    ]
    assert (expected.prediction == customers.churned).mean() > 0.8
    for rows in (
        CUSTOMERS,
        io.StringIO(CUSTOMERS.read_text()),
        pl.read_csv(CUSTOMERS, schema_overrides={"plan": pl.Categorical}),
        pa.Table.from_pandas(customers),
        customers.to_dict("records"),
        customers.to_dict("list"),
        customers.convert_dtypes().astype({"plan": "category"}),
        customers.astype(object).rename(columns=str.upper),
    ):
        assert_frame_equal(churn.predict(rows, interval=0.9), expected)
    for rows in (customers[:1], customers.iloc[0], customers.iloc[0].to_dict()):
        assert_frame_equal(churn.predict(rows, interval=0.9), expected[:1])
    assert_frame_equal(churn.predict(customers[:0], interval=0.9), expected[:0])


@pytest.mark.filterwarnings("ignore::covey.CoveyWarning")
@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([False, True], "boolean"),
        ([1, 4], "int8"),
        (["007", "08"], "str"),
        (["1", "2"], object),
        ([10, 20], "category"),
    ],
)
def test_labels_keep_their_type(covey, labels, dtype):
    frame = pd.DataFrame(
        {0: range(40), 1: pd.Series(np.repeat(labels, 20), dtype=dtype)}
    )
    model = covey.train(frame, target=1, features=[0], spec=TREE)
    predicted = model.predict(frame.iloc[[0, -1]]).prediction.tolist()
    assert repr(predicted) == repr(model.classes) == repr(labels)
    assert_frame_equal(model.predict(frame[:0]), model.predict(frame)[:0])


@pytest.mark.filterwarnings("ignore::covey.CoveyWarning")
def test_a_messy_frame_is_stored_and_scored_alike_in_small_and_large_requests(covey):
    hours = pd.to_timedelta(np.arange(600) * 7 % 600, "h")
    frame = pd.DataFrame(
        {
            "gaps": pd.Series([1.5, None, pd.NA, np.nan, 3, 4] * 100, dtype=object),
            "count": pd.array([1, None, 3] * 200, "Int64"),
            "mixed": ["a", 1.0, True, None, "b", pd.NaT] * 100,
            "level": pd.Categorical([1, "x", None] * 200),
            "when": pd.Timestamp("2024-03-20", tz="Europe/Oslo") + hours,
            ("a", 1): pd.arrays.SparseArray([0.0, 1.0] * 300),
            "y": hours.days + np.tile([0, 9, 1, 5, 2, 7], 100) + 0.5,
        }
    ).set_axis(["same"] * 600)
    dataset = covey.upload(frame)
    stored = dataset.to_pandas()
    assert [column["type"] for column in dataset.columns] == [
        *("number", "integer", "category", "category", "datetime", "number", "number")
    ]
    assert stored.isna().sum().tolist() == [300, 200, 200, 200, 0, 0, 0]
    assert set(stored.mixed.dropna()) == {"a", "1", "true", "b"}
    assert stored.when.tolist() == frame.when.tolist()

    spec = {"type": "gradient_boosting", "n_estimators": 20}
    levels = np.array([0.1, 0.5, 0.9])
    model = covey.train(dataset, "y", spec=spec, objective="quantile", quantiles=levels)
    whole = model.predict(frame.assign(extra=[{"a": [1]}, object()] * 300))
    assert list(whole) == ["prediction", "quantile_0.1", "quantile_0.5", "quantile_0.9"]
    assert whole.index.equals(frame.index)
    assert whole.prediction.nunique() > 6
    for part in (slice(0, 0), slice(1, 2), slice(2, 3), slice(0, 50)):
        assert_frame_equal(model.predict(frame[part]), whole[part])
    assert_frame_equal(model.predict(frame.assign(extra=Decimal(1))[:9]), whole[:9])


def test_a_large_table_goes_in_pieces_and_warns_once(proxy, proxied, churn, customers):
    large = pd.concat([customers] * 50).assign(plan="new")
    with pytest.warns(CoveyWarning, match="plan") as caught:
        whole = proxied.model("churn").predict(large)
    assert [(w.filename, w.message.column) for w in caught] == [(__file__, "plan")]
    with pytest.warns(CoveyWarning):
        assert_frame_equal(whole, pd.concat([churn.predict(large[:1000])] * 50))
    assert sum(request.method == "POST" for request in proxy.seen) > 3

    large["fee"] = np.where(np.arange(len(large)) == 49_999, np.inf, 1)
    with pytest.raises(CoveyError, match=r"row 12,?500.* first 37,500"):
        churn.predict(large)
