"""Models with an exposure or quantiles, in the console."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.data import upload
from tests.support.policies import LEVELS, policies

pytestmark = pytest.mark.xdist_group("console")

BOOSTER = {"type": "gradient_boosting", "n_estimators": 20}


def open_model(console, covey, **fields):
    rows = pd.DataFrame(policies("gamma", 300, exposed=True)[0])
    model = covey.train(upload(covey, rows), "y", BOOSTER, **fields)
    console.open(f"models/{model['id']}")
    return model, rows.to_dict("records")[0]


def test_a_row_is_tried_with_its_exposure(console, covey):
    model, row = open_model(console, covey, objective="gamma", exposure="years")
    expect(console.page.locator(".tiles dt")).to_have_text(
        ["RMSE", "MAE", "R²", "Deviance"]
    )
    console.follow("Try a row")
    console.field("years").fill("7")
    console.press("Predict")
    (expected,) = covey.predict(model, [row | {"years": 7}])["predictions"]
    expect(console.page.locator("output")).to_have_text(f"{expected:.4g}")


def test_a_rows_quantiles_are_shown(console, covey):
    model, row = open_model(console, covey, objective="quantile", quantiles=LEVELS)
    expect(console.card("Pinball loss by size")).to_be_visible()
    console.follow("Try a row")
    console.press("Predict")
    (values,) = covey.predict(model, [row])["quantile_values"]
    shown = [f"{level}{value:.4g}" for level, value in zip(LEVELS, values, strict=True)]
    expect(console.card("Quantiles").get_by_role("row")).to_have_text(shown)
