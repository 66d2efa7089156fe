"""Uploads, the spec editor and jobs, when they go wrong or take long."""

import json

import pytest
from playwright.sync_api import expect

from app.ml.recipe.options import TrainingOptions
from tests.acceptance.console.driving import FOREST, customers

pytestmark = pytest.mark.xdist_group("console")


@pytest.fixture
def form(console, covey):
    """The console, at the training form of a small table."""
    dataset = covey.upload(customers(), "customers.json")
    console.open(f"datasets/{dataset['id']}/train")
    return console


def test_a_refused_file_says_why_and_goes_again_with_options(console, covey, tmp_path):
    file = tmp_path / "visits.csv"
    file.write_text("day,id\n13/01/2024,9007199254740993\n01/14/2024,2\n")
    console.page.locator("[type=file]").set_input_files(file)
    expect(console.alert).to_contain_text("day_first")
    console.field("Read as categories").fill("day")
    console.press("Try again")
    expect(console.column(2)).to_have_text(["category", "integer"])
    again = console.run_curl("Uploaded a file", tmp_path)
    assert again["options"]["types"] == {"day": "category"}
    console.follow("Rows")
    expect(console.column(2)).to_have_text(["9007199254740993", "2"])


def test_every_preset_is_a_valid_spec(form):
    specs = set()
    form.page.get_by_role("radio").first.focus()
    for _ in range(presets := form.page.get_by_role("radio").count()):
        specs.add(text := form.field("Spec").input_value())
        TrainingOptions(spec=json.loads(text))
        form.page.keyboard.press("ArrowDown")
    assert len(specs) == presets > 1


def test_mistakes_in_a_spec_are_marked_where_they_stand(form, covey):
    marks, faults = form.page.locator("mark"), form.page.locator(".faults li")
    form.field("Spec").fill('{\n"type": "tree"\n"max_depth": 2}')
    expect(faults).to_have_text(["Line 3 Expected a comma or }."])

    members = [{"type": "tree", "max_dept": 2}, {"type": "tree"}]
    spec = {"type": "stacking", "estimators": members, "cv": 0}
    form.field("Spec").fill(json.dumps(spec, indent=2))
    expect(faults).to_have_count(0)
    form.press("Start training")
    expect(marks).to_have_text(['"max_dept": 2', '"cv": 0'])
    expect(faults.first).to_contain_text("Line 6 Unknown field 'max_dept'. Did you")

    form.train({"type": "knn", "n_neighbors": 5000})
    expect(marks).to_have_text(['"n_neighbors": 5000'])
    expect(form.field("Spec")).to_be_focused()
    assert covey.call("GET", "/v1/jobs")["items"] == []


def test_the_editor_takes_for_json_just_what_the_browser_does(visitor):
    text = '{"a": [1, -2.5e+3, {"b\\n\\u00e9": null}, [], {}],\n"cd": true} '
    edits = ["", *' ",:[]{}0.e-\\\n']
    texts = [
        text[:at] + edit + text[at + cut :]
        for at in range(len(text))
        for edit in edits
        for cut in (0, 1)
    ]
    compare = """async (texts) => {
      const { Fault, scan } = await import("./console/spec/scan.js");
      const thrown = (read, text) => { try { read(text) } catch (e) { return e } };
      return texts.filter(
        (t) => thrown(scan, t) instanceof Fault !== !!thrown(JSON.parse, t));
    }"""
    assert visitor.page.evaluate(compare, texts) == []


def test_a_job_is_followed_through_an_outage_and_cancelled(form, covey):
    page = form.page
    slow = {"type": "bagging", "n_estimators": 10_000, "estimator": {"type": "mlp"}}
    form.train(slow)
    expect(page.get_by_text("Fitting", exact=True)).to_be_visible()
    expect(page.get_by_role("progressbar")).not_to_have_attribute("value", "0")
    page.context.set_offline(True)
    expect(form.alert).to_contain_text("Trying again")
    page.context.set_offline(False)
    form.press("Cancel job")
    expect(page.get_by_text("The job was cancelled")).to_be_visible()
    assert covey.call("GET", "/v1/jobs")["items"][0]["status"] == "cancelled"
    form.follow("Try again")
    expect(form.field("Spec")).to_have_value(json.dumps(slow, indent=2))


@pytest.mark.parametrize(
    ("spec", "title", "field"),
    [
        ({"type": "auto", "time_budget_s": 1}, "Leaderboard", "leaderboard"),
        ({"type": "tune", "estimator": FOREST, "n_trials": 2}, "Trials", "trials"),
    ],
)
def test_a_search_shows_what_it_tried(form, covey, spec, title, field):
    form.train(spec)
    form.follow("Open the model")
    report = covey.call("GET", "/v1/models/customers-churned@1/report")
    rows = form.card(title).locator("tbody tr")
    expect(rows).to_have_count(len(report["search"][field]))


def test_an_unclear_target_trains_once_its_task_is_chosen(console, covey):
    text = "x,y\n" + "".join(f"{n},{n // 20 * 10}\n" for n in range(120))
    console.open(f"datasets/{covey.upload(text)['id']}/train")
    console.train(FOREST)
    expect(console.alert).to_contain_text("Set 'task'")
    console.field("Task").select_option(label="Regression")
    with console.page.expect_response("**/v1/jobs") as submitted:
        console.press("Start training")
    assert submitted.value.json()["task"] == "regression"
