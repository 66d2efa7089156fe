"""Scoring a file or a row, and changing the threshold that decides them."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.acceptance.console.driving import customers

pytestmark = pytest.mark.xdist_group("console")

LINEAR = {"type": "linear"}


def downloaded(console, label):
    with console.page.expect_download() as download:
        console.page.get_by_text(label).first.click()
    return download.value.suggested_filename, pd.read_csv(download.value.path())


def test_a_file_is_read_like_the_training_file_and_scored(console, covey):
    page = console.page
    lines = [
        f"{day}/{1 + day % 9}/2024;{day},5;{'=x' if day > 14 else 'y'}"
        for day in range(1, 29)
    ]
    training = covey.upload("\n".join(["seen;size;kind", *lines * 2]), "shop.csv")
    model = covey.train(training, "kind", LINEAR, name="kinds")
    # By itself, this file could have the day or the month first.
    new = "id;seen;size\n7;01/02/2024;1,5\n8;03/04/2024;27,5\n"
    route = "/v1/models/kinds@1/predict?interval=0.8"
    answer = covey.post(route, files={"file": new}, headers={"Accept": "text/csv"})
    expected = pd.read_csv(io.StringIO(answer.text))

    console.open(f"models/{model['id']}/score")
    console.drop("ragged.csv", "seen;size\n1;2\n1;2;3;4\n1;2\n")
    expect(console.alert).to_be_visible()
    page.locator("input[type=file]").set_input_files(
        {"name": "march.csv", "mimeType": "text/csv", "buffer": new.encode()}
    )
    console.pick("Columns to keep", "id")
    console.field("Set of likely classes").select_option("80%")
    console.press("Score")
    expect(console.column(1)).to_have_text(["7", "8"])
    name, scored = downloaded(console, "Download CSV")
    assert name == "march-kinds-1-predictions.csv"
    assert scored.pop("id").tolist() == [7, 8]
    pd.testing.assert_frame_equal(scored, expected)

    console.pick("Or a stored dataset", "shop")
    expect(console.card("Rows to score")).to_contain_text("shop · 56 rows")
    console.press("Score")
    expect(page.get_by_text("56 rows scored")).to_be_visible()

    reader = covey.call("POST", "/v1/keys", {"name": "reader", "role": "read"})
    console.press("Sign out")
    console.sign_in(reader["key"])
    expect(console.title).not_to_have_text("Sign in to Covey")
    console.open(f"models/{model['id']}/score")
    console.drop("april.csv", new)
    console.field("Set of likely classes").select_option("80%")
    console.press("Score")
    expect(page.locator("pre.lines")).to_contain_text(answer.text.splitlines()[-1])
    name, scored = downloaded(console, "Download CSV")
    assert name == "april-kinds-1-predictions.csv"
    pd.testing.assert_frame_equal(scored, expected)
    for view in ("Analyses", "Threshold"):
        console.follow(view)
        buttons = page.get_by_role("main").get_by_role("button")
        expect(buttons).to_have_text(["Export joblib", "Export ONNX"])


def test_a_bare_file_that_cannot_be_stored_is_still_scored(console, covey):
    rows = [f"{i}.5,{2 * i}.25,{'ab'[i % 2]}" for i in range(30)]
    model = covey.train(covey.upload("\n".join(rows)), "column_2", LINEAR)
    console.open(f"models/{model['id']}/score")
    # Without the target, words stand where the training file has numbers.
    console.drop("bare.csv", "1.5,b\n2.5,a\n3.5,b\n")
    console.press("Score without storing")
    console.press("Score")
    assert len(downloaded(console, "Download CSV")[1]) == 3


def test_a_new_threshold_is_a_new_version_whose_rows_explain_it(console, covey):
    page = console.page
    dataset = covey.upload(customers(), "customers.json")
    model = covey.train(dataset, "churned", LINEAR, name="churn")
    console.open(f"models/{model['id']}/threshold")
    console.field("Threshold").select_option("A least recall")
    console.field("Least recall").fill("0.9")
    console.press("Make a new version")
    expect(console.title).to_have_text("churn@2")
    expect(console.card("Settings")).to_contain_text("a recall of at least 90%")

    console.follow("Threshold")
    page.get_by_role("button", name="Use").first.click()
    expect(console.field("Positive from")).not_to_be_empty()
    console.field("Positive from").fill("0.001")
    console.press("Make a new version")
    expect(console.title).to_have_text("churn@3")
    console.follow("Try a row")
    console.field("age").fill("35")
    console.press("Predict")
    expect(page.locator("output")).to_have_text("yes")
    prediction = console.card("Prediction")
    expect(prediction).to_contain_text("reaches the threshold of 0.1%. That decides")
    expect(prediction).to_contain_text("90% set:noyes")

    covey.call("DELETE", "/v1/models/churn@3")
    console.press("Predict")
    expect(console.alert).to_be_visible()
    expect(page.locator("output")).to_have_count(0)


def test_a_narrow_interval_shows_the_digits_that_tell_its_ends_apart(console, covey):
    rows = [f"{i},{1013.1 + i / 1000 + i % 7 / 100}" for i in range(60)]
    dataset = covey.upload("\n".join(["hour,pressure", *rows]))
    model = covey.train(dataset, "pressure", LINEAR)
    console.open(f"models/{model['id']}/try")
    console.press("Predict")
    expect(console.page.locator("output")).to_contain_text("1,013.1")
    shown = console.page.get_by_text("90% interval").text_content()
    low, high = map(float, shown.split(": ")[1].replace(",", "").split(" to "))
    assert 1013 < low < high < 1013.3

    console.field("hour").press_sequentially(",5")
    expect(console.page.locator("output")).to_have_count(0)
    console.press("Predict")
    expect(console.page.locator("input:invalid")).to_be_focused()

    console.follow("Score a file")
    console.pick("Or a stored dataset", dataset["name"])
    console.press("Score")
    expect(console.column(3).first).to_have_text(re.compile(r"1013\.1\d"))
