"""Many models, many classes, and the analyses that a model keeps."""

import json

import pytest
from playwright.sync_api import expect

from tests.acceptance.console.driving import FOREST, customers

pytestmark = pytest.mark.xdist_group("console")

TREE = {"type": "tree", "max_depth": 1}


def test_only_models_that_were_scored_alike_are_ranked(console, covey):
    page = console.page
    rows = json.loads(customers())
    rows = [row | {"w": 1 + i % 3, "home": i // 4} for i, row in enumerate(rows)]
    dataset = covey.upload(json.dumps(rows), "customers.json")
    for spec, fields in [
        (TREE, {"positive_class": "no"}),
        (TREE, {"weight": "w"}),
        (TREE, {"validation": {"group": "home"}}),
        (TREE, {}),
        (FOREST, {}),
    ]:
        model = covey.train(dataset, "churned", spec, name="churn", **fields)
    console.follow("Models")
    groups = page.locator("section.group")
    expect(groups).to_contain_text(
        ["churn@4", "new values of “home”", "weighted by “w”", "class “no”"]
    )
    best = page.get_by_title("The best here")
    assert groups.first.locator(best).count() == best.count() > 0
    assert page.locator(".scrolls").evaluate_all(
        "all => all.every((each) => each.scrollWidth <= each.clientWidth)"
    )

    console.open(f"models/{model['id']}/versions")
    expect(
        page.get_by_text("differ in positive class, weights and validation")
    ).to_be_visible()
    expect(best).to_have_count(0)
    expect(page.get_by_role("button", name="F1")).to_have_count(0)


def test_an_old_version_is_found_and_its_comparison_stays_with_the_model(
    console, covey
):
    page = console.page
    dataset = covey.upload(customers(), "january.json")
    covey.upload(customers(rows=200), "february.json")
    covey.train(dataset, "churned", TREE, name="churn")
    covey.call("PUT", "/v1/models/churn@1/aliases/production")
    for _ in range(101):
        covey.call("POST", "/v1/models/churn@1/versions", {"threshold": 0.4})
    model = covey.train(dataset, "churned", FOREST, name="forest")

    console.open(f"models/{model['id']}")
    console.press("Edit description and tags")
    console.pick("Tags", "reviewed")
    console.press("Save")
    expect(page.locator(".labels")).to_contain_text("reviewed")
    console.follow("Models")
    for label, text, found in [
        ("Name", "FOR", "forest@1"),
        ("Tag", "reviewed", "forest@1"),
        ("Alias", "production", "churn@1"),
    ]:
        console.field(label).fill(text)
        expect(page.locator("a.name")).to_have_text([found])
        console.field(label).fill("")

    console.open(f"models/{model['id']}/analyses")
    evaluation = console.card("Evaluation")
    evaluation.get_by_label("Dataset").fill("feb")
    page.get_by_role("option", name="february").click()
    offered = page.get_by_role("listbox").get_by_role("option")
    console.field("Compare with").fill("churn@2")
    expect(offered.first).to_have_text("churn@2")
    console.field("Compare with").fill("")
    expect(offered.first).to_have_text("churn@1production")
    offered.first.click()
    importance = console.card("Permutation importance")
    importance.get_by_text("Options").click()
    importance.get_by_label("Metric").select_option("Accuracy")
    for title in ("Evaluation", "Permutation importance", "Bias and variance"):
        console.card(title).get_by_role("button", name="Run").click()
        expect(page.get_by_role("group", name=title)).to_be_visible()

    console.follow("january")
    console.open(f"models/{model['id']}/analyses")
    expect(page.get_by_text("forest@1 against churn@1 on february")).to_be_visible()
    expect(console.card("Importance")).to_contain_text("How much worse Accuracy gets")
    for card, first in [
        ("forest@1 against churn@1", "Accuracy"),
        ("Importance", "age"),
        ("Variance", "Random forest"),
    ]:
        expect(console.card(card).locator("tbody tr").first).to_contain_text(first)

    page.get_by_role("link", name="trained in").click()
    console.follow("Open the model")
    console.press("Delete")
    expect(page.get_by_role("dialog")).to_contain_text("Delete forest@1?")
    console.press("Delete")
    expect(console.title).to_have_text("Models")


def test_charts_of_70_classes_say_what_they_leave_out(console, covey):
    page = console.page
    rows = [f"{k + i / 4},kind {k:02}" for k in range(70) for i in range(6)]
    dataset = covey.upload("\n".join(["size,kind", *rows]))
    model = covey.train(dataset, "kind", FOREST)
    report = covey.call("GET", f"/v1/models/{model['id']}/report")
    console.open(f"models/{model['id']}")
    matrix = console.card("Confusion matrix")
    in_matrix = len(report["confusion_matrix"]["labels"])
    expect(matrix).to_contain_text(f"Only the {in_matrix} commonest of 70 classes")
    expect(matrix.locator("tbody tr")).to_have_count(in_matrix)
    expect(page.get_by_text(f"Only {len(report['roc'])} can be drawn")).to_be_visible()
    console.field("Classes").click()
    added = page.get_by_role("option").last.text_content()
    console.pick("Classes", added)
    expect(page.get_by_text("Showing 7 of 70 classes")).to_be_visible()
    for chart in ("ROC", "Precision and recall"):
        expect(console.card(chart).locator(".legendtext").last).to_contain_text(added)
    page.set_viewport_size({"width": 390, "height": 700})
    page.reload()
    expect(matrix).to_be_visible()
    console.settle()
    assert console.overflow() == 0

    console.follow("Analyses")
    console.card("Partial dependence").get_by_role("button", name="Run").click()
    expect(page.get_by_text("Showing 6 of 70 classes")).to_be_visible()
    console.field("Classes").fill("kind 6")
    added = page.get_by_role("listbox").get_by_role("option").last.text_content()
    console.pick("Classes", added)
    expect(console.card("size").locator(".legendtext").last).to_have_text(added)

    console.follow("Try a row")
    console.press("Predict")
    console.press("Show all 70")
    expect(console.card("Prediction").get_by_role("row")).to_have_count(70)
