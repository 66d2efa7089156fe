"""From a key to a promoted model, with ordinary names and with awkward ones."""

import re

import pytest
from playwright.sync_api import expect

from tests.acceptance.console.driving import FOREST, customers

pytestmark = pytest.mark.xdist_group("console")

STACK = {
    "type": "stacking",
    "cv": 2,
    "estimators": [FOREST, {"type": "bagging", "estimator": {"type": "linear"}}],
}


def test_a_sample_becomes_a_promoted_model(console, covey, tmp_path):
    page = console.page
    expect(page.get_by_text("No datasets yet")).to_be_visible()
    page.get_by_role("button", name="Breast cancer").click()
    expect(page.get_by_text("569 rows · 31 columns")).to_be_visible()
    expect(page.get_by_role("row", name="target")).to_contain_text("benign 62.7%")

    console.follow("Train a model")
    page.get_by_role("radiogroup").get_by_text("Random forest").click()
    console.field("Model name").fill("tumours")
    console.press("Start training")
    expect(page.get_by_text("tumours@1 is ready")).to_be_visible()
    covey.call("PUT", "/v1/models/tumours@1/aliases/production")
    console.follow("Train another")
    console.train(STACK)
    expect(page.get_by_text("tumours@2 is ready")).to_be_visible()

    console.follow("Models")
    models = covey.call("GET", "/v1/models")["items"]
    models.sort(key=lambda model: model["metrics"]["log_loss"]["value"])
    losses = [model["metrics"]["log_loss"] for model in models]
    cells = ["{value:.3f}{low:.3f} to {high:.3f}".format(**loss) for loss in losses]
    for order in (cells, cells[::-1]):
        console.press("Log loss")
        expect(console.column(5)).to_have_text(order)

    console.follow("tumours@2")
    members = ["Random forest", "Bagging", "Linear model"]
    expect(page.locator(".tree > li > ul > li > .node strong")).to_have_text(members)
    report = covey.call("GET", "/v1/models/tumours@2/report")
    counts = [str(n) for row in report["confusion_matrix"]["counts"] for n in row]
    expect(console.card("Confusion matrix").locator("td")).to_have_text(counts)
    drawn = console.card("ROC").locator(".plot").evaluate("plot => plot.data[0].y")
    assert drawn == report["roc"][0]["true_positive_rate"]
    curve = console.card("Precision and recall").locator(".plot")
    drawn = curve.evaluate("plot => plot.data[0].y")
    assert drawn == report["precision_recall"][0]["precision"]

    console.follow("Try a row")
    console.field("worst area").fill("480.5")
    console.field("mean radius").fill("")
    console.press("Predict")
    row = covey.rows({"id": models[0]["dataset_id"]}, 1)[0]
    row |= {"worst area": 480.5, "mean radius": None}
    route = "/v1/models/tumours@2/predict?interval=0.9"
    answer = covey.call("POST", route, {"rows": [row]})
    assert console.run_curl("Predicted a row", tmp_path) == answer
    expect(page.locator("output")).to_have_text(answer["predictions"][0])
    chance = f"{max(answer['probabilities'][0]):.1%}".replace(".0%", "%")
    expect(console.card("Why")).to_contain_text(f"move it to {chance}")
    console.press("Show all 30")
    expect(console.card("Why").get_by_role("row")).to_have_count(30)

    console.follow("Versions")
    console.press("Point at version 2")
    console.press("Cancel")
    assert covey.call("GET", "/v1/models/tumours")["version"] == 1
    console.press("Point at version 2")
    console.press("Move")
    expect(
        page.locator(".comparison").get_by_role("row", name="tumours@2")
    ).to_contain_text("production")
    assert covey.call("GET", "/v1/models/tumours")["version"] == 2


def test_awkward_names_stay_text_in_pages_charts_and_commands(console, covey, tmp_path):
    page = console.page
    stem = "<u>it's; a,b $(touch made) `touch made` " + "wide" * 20
    columns = ("<b>age</b> $HOME", "__proto__", "<img src=x> '\\\"")
    labels = ("<i>it's</i>", "&amp; %{x}<br>", "<a href='/x'>a</a>")
    name = "<s>a?b#c%20 '$x'"
    text = customers(columns, labels)
    (tmp_path / f"{stem}.json").write_text(text)

    def check_page():
        console.settle()
        assert page.locator("main :is(i, s, u, img, a[href='/x'])").count() == 0
        assert console.overflow() == 0

    page.set_viewport_size({"width": 380, "height": 700})
    console.drop(f"{stem}.json", text)
    expect(console.title).to_have_text(stem)
    expect(console.column(1)).to_have_text(list(columns))
    assert console.run_curl("Uploaded a file", tmp_path)["name"] == stem
    check_page()
    console.follow("Rows")
    expect(console.column(2).first).to_have_text(
        re.compile("|".join(map(re.escape, labels)))
    )
    check_page()

    console.follow("Train a model")
    console.field("Model name").fill(name)
    check_page()
    console.train(FOREST)
    console.follow("Open the model")
    expect(console.title).to_have_text(f"{name}@1")
    legend = console.card("ROC").locator(".legendtext").all_text_contents()
    shown = sorted(entry.split(": ", 1)[1].rstrip("…") for entry in legend)
    assert all(map(str.startswith, sorted(labels), shown, strict=True))
    assert len(shown) == len(labels)
    check_page()
    job = covey.finish(console.run_curl("Started training", tmp_path))
    assert job["target"] == columns[-1]

    console.follow("Try a row")
    console.field("__proto__").fill(labels[0])
    console.field(columns[0]).fill("79")
    console.press("Predict")
    expect(page.locator("output")).to_have_text(labels[2])
    expect(console.card("Why")).to_contain_text(f"__proto__ = {labels[0]}")
    assert console.run_curl("Predicted a row", tmp_path)["predictions"] == [labels[2]]
    check_page()

    console.follow("Analyses")
    console.card("Partial dependence").get_by_role("button", name="Run").click()
    ticks = console.card("__proto__").locator(".xtick")
    expect(ticks).to_have_count(3)
    assert sorted(ticks.all_text_contents()) == sorted(labels)
    expect(console.card(columns[0]).locator(".xtitle")).to_have_text(columns[0])
    check_page()

    console.follow("Versions")
    console.press("Point at version 1")
    expect(
        page.locator(".comparison").get_by_role("row", name=f"{name}@1")
    ).to_contain_text("production")
    check_page()
    for section in ("Jobs", "Models"):
        console.follow(section)
        expect(page.get_by_role("main")).to_contain_text(stem)
        check_page()
    assert not (tmp_path / "made").exists()


def test_a_regression_serves_and_exports_after_its_dataset_is_deleted(console, covey):
    page = console.page
    dataset = covey.upload(customers(), "customers.json")
    model = covey.train(dataset, "age", FOREST)
    console.open(f"datasets/{dataset['id']}")
    console.press("Delete")
    console.press("Delete")
    expect(page.get_by_text("No datasets yet")).to_be_visible()

    console.follow("Models")
    console.follow("customers-age@1")
    expect(console.card("Residuals").locator(".point")).not_to_have_count(0)
    console.follow("Try a row")
    console.field("churned").fill("yes")
    console.press("Predict")
    body = {"rows": [{"plan": None, "churned": "yes"}]}
    answer = covey.call("POST", f"/v1/models/{model['id']}/predict?interval=0.9", body)
    value, low, high = (answer[key][0] for key in ("predictions", "lower", "upper"))
    shown = f"{value:.4g}90% interval: {low:.4g} to {high:.4g}"
    expect(console.card("Prediction")).to_contain_text(shown)

    with page.expect_download() as download:
        console.press("Export joblib")
    exported = covey.get(f"/v1/models/{model['id']}/export?format=joblib")
    assert download.value.path().read_bytes() == exported.content
    assert download.value.suggested_filename == "customers-age-1.joblib"
    assert "filename=customers-age-1.joblib;" in exported.headers["content-disposition"]
