"""The training form: its fields, its builder, and what it keeps."""

import json
import random

import pytest
from playwright.sync_api import expect

from tests.acceptance.console.driving import FOREST, customers

pytestmark = pytest.mark.xdist_group("console")

BOOSTER = {"type": "gradient_boosting", "n_estimators": 5}


def visits():
    """50 patients with 8 rows each. `marker` only tells them apart."""
    rng = random.Random(0)
    lines = ["who,day,marker,years,cost,ill"]
    for who in range(50):
        marker, ill = rng.random(), rng.choice(["yes", "no"])
        lines += [
            f"p{who},{day},{marker},{rng.randint(1, 3)},{rng.random() * 99},{ill}"
            for day in range(8)
        ]
    return "\n".join(lines)


@pytest.fixture
def form(console, covey):
    console.open(f"datasets/{covey.upload(visits(), 'visits.csv')['id']}/train")
    return console


def open_options(form):
    for closed in reversed(form.page.locator(".sections > :not([open])").all()):
        closed.locator("summary").click()


def start(form):
    """The job that the form starts."""
    with form.page.expect_response("**/v1/jobs") as submitted:
        form.press("Start training")
    assert submitted.value.ok, submitted.value.text()
    return submitted.value.json()


def spec_of(form):
    return json.loads(form.field("Spec").input_value())


def test_a_half_typed_choice_holds_up_the_form(form):
    form.field("Spec").fill(json.dumps(FOREST))
    form.field("Target").fill("cos")
    form.field("Target").blur()
    form.press("Start training")
    expect(form.field("Target")).to_be_focused()
    form.field("Target").fill("co")
    for key in ("ArrowDown", "Tab"):
        form.page.keyboard.press(key)
    assert start(form)["target"] == "cost"


def test_grouped_rows_are_validated_as_the_form_says(form, covey):
    open_options(form)
    expect(form.field("Objective")).to_have_count(0)
    form.pick("Group", "who")
    form.pick("Features", "marker")
    form.pick("Row weights", "years")
    form.field("Metric").select_option("ROC AUC")
    form.field("Positive class").select_option("no")
    form.field("Threshold").select_option("A least recall")
    form.field("Least recall").fill("0.6")
    form.field("Class weights").select_option("Set for each class")
    form.pick("Classes to weigh", "yes")
    form.field("Weight of yes").fill("2")
    form.field("Spec").fill(json.dumps(FOREST))
    form.field("Seed").fill("seven")
    form.field("Model name").fill("a/b")
    form.press("Start training")
    for label, words in {"Seed": "a whole number", "Model name": "hold '/'"}.items():
        place = form.page.locator(".field", has=form.field(label))
        expect(place.get_by_role("alert")).to_contain_text(words)

    form.field("Seed").fill("7")
    form.field("Model name").fill("ill")
    job = start(form)
    assert job["request"] == {
        "dataset_id": job["dataset_id"],
        "target": "ill",
        "name": "ill",
        "spec": FOREST,
        "validation": {"group": "who"},
        "features": ["marker"],
        "weight": "years",
        "metric": "roc_auc",
        "positive_class": "no",
        "threshold": {"min_recall": 0.6},
        "class_weight": {"yes": 2},
        "seed": 7,
    }
    expect(form.page.get_by_text("ill@1 is ready")).to_be_visible()
    assert covey.call("GET", "/v1/models/ill@1")["metrics"]["accuracy"]["value"] < 0.8

    form.follow("Train another")
    assert start(form)["request"] == job["request"]
    form.follow("Train another")
    open_options(form)
    form.pick("Start from a model", "ill@1")
    expect(form.field("Spec")).to_have_value("")
    assert start(form)["request"].keys() ^ job["request"] == {"from_model", "spec"}


def test_every_field_of_a_request_has_a_control_while_it_applies(form, covey):
    seen = set()

    def look():
        read = "all => all.map((each) => JSON.parse(each.dataset.loc).join('.'))"
        shown = set(form.page.locator("[data-loc]").evaluate_all(read))
        seen.update(shown)
        return shown

    open_options(form)
    form.field("Positive class").select_option("no")
    form.field("Method").select_option("Holdout")
    assert not look() & {"objective", "bounds.low", "validation.folds"}
    form.pick("Target", "cost")
    form.field("Method").select_option("Cross-validation")
    form.field("Objective").select_option("Quantile")
    form.field("Quantiles").fill("0.1, 0.9")
    assert not look() & {"threshold", "positive_class", "class_weight", "exposure"}
    form.field("Objective").select_option("Tweedie")
    look()

    schemas = covey.call("GET", "/openapi.json")["components"]["schemas"]
    wanted = set(schemas["JobRequest"]["properties"]) - {"dataset_id"}
    for group in ("validation", "bounds"):
        wanted ^= {group} | {
            f"{group}.{name}" for name in schemas[group.title()]["properties"]
        }
    assert {path for path in seen if not path.startswith("spec.")} == wanted

    form.field("Tweedie power").fill("1.2")
    form.pick("Exposure", "years")
    form.pick("Leave out", "who")
    form.pick("Time", "day")
    form.pick("Monotone in", "marker")
    form.field("With marker").select_option("Never rises as it grows")
    form.field("Folds").fill("2")
    form.field("Lowest prediction").fill("none")
    form.field("Trend").select_option("Never")
    form.field("Time limit in seconds").fill("0.001")
    form.field("Spec").fill(json.dumps(BOOSTER))
    job = start(form)
    assert job["request"] == {
        "dataset_id": job["dataset_id"],
        "target": "cost",
        "spec": BOOSTER,
        "objective": "tweedie",
        "tweedie_power": 1.2,
        "exposure": "years",
        "exclude": ["who"],
        "monotone": {"marker": -1},
        "validation": {"method": "kfold", "time": "day", "folds": 2},
        "bounds": {"low": None},
        "trend": False,
        "time_limit_s": 0.001,
    }


def test_a_failed_job_is_tried_again_with_its_own_choices(console, covey):
    dataset = covey.upload(visits())
    choices = {
        "validation": {"infer": False, "test_size": 0.3},
        "threshold": {"false_positive_cost": 1, "false_negative_cost": 50},
        "monotone": {"marker": 0},
        "weight": None,
        "time_limit_s": 0.001,
    }
    failed = covey.wait(covey.submit(dataset, "ill", BOOSTER, **choices))
    console.open(f"datasets/{dataset['id']}/train")
    console.field("Model name").fill("another draft")
    console.open(f"jobs/{failed['id']}")
    expect(console.alert).to_contain_text("ran past its time limit")
    console.follow("Try again")
    expect(console.field("Model name")).to_have_value("")
    console.page.reload()
    expect(console.field("Cost of a false negative")).to_have_value("50")
    console.field("Time limit in seconds").fill("60")
    console.follow("Jobs")
    expect(console.title).to_have_text("Jobs")
    console.page.go_back()
    assert start(console)["request"] == failed["request"] | {"time_limit_s": 60}


def test_a_nested_ensemble_is_built_without_json(form):
    def member(*names):
        found = form.page
        for name in names:
            found = found.get_by_role("group", name=name, exact=True).first
        return found

    def press(group, name):
        group.get_by_role("button", name=name, exact=True).first.click()

    form.page.set_viewport_size({"width": 390, "height": 800})
    form.field("Type").select_option("Stacking")
    form.press("Add a member")
    form.press("Add a member")
    member("Member 2").get_by_role("combobox").select_option("Nearest neighbours")
    press(member("Member 2"), "Wrap")
    press(member("Member 3"), "Remove")
    inner = member("Member 2", "Estimator")
    inner.get_by_text("Parameters").click()
    neighbours = inner.get_by_label("n_neighbors")
    expect(neighbours).to_have_attribute("placeholder", "Default: 5")
    expect(neighbours).to_have_accessible_description(
        "How many of the nearest rows have a say."
    )
    neighbours.fill("0")
    form.press("Start training")
    expect(inner.get_by_role("alert")).to_have_text("Must be at least 1")
    expect(neighbours).to_be_focused()
    neighbours.fill("3")
    bag = {"type": "bagging", "estimator": {"type": "knn", "n_neighbors": 3}}
    stack = {"type": "stacking", "estimators": [{"type": "tree"}, bag]}
    assert spec_of(form) == stack

    form.field("Type").select_option("Voting")
    assert spec_of(form) == stack | {"type": "voting"}
    form.field("Spec").fill(json.dumps({"type": "tune", "estimator": bag}))
    expect(form.field("n_neighbors")).to_have_value("3")
    member("Whole ensemble").locator("summary").first.click()
    form.pick("space", "estimator.n_neighbors")
    form.field("choices").fill("1, 5")
    form.field("n_trials").fill("1")
    assert form.overflow() == 0
    space = start(form)["request"]["spec"]["space"]
    assert space == {"estimator.n_neighbors": {"choices": [1, 5]}}


def test_an_edited_spec_outlives_a_preset_and_a_detour_but_not_a_sign_out(form):
    edited = '{"type": "tree", "max_depth": '
    address = form.page.url.partition("#/")[2]
    form.field("Spec").fill(edited)
    for preset in ("Bagging", "Voting"):
        form.page.get_by_role("radiogroup").get_by_text(preset).click()
    assert spec_of(form)["type"] == "voting"
    form.press("Undo")
    expect(form.field("Spec")).to_have_value(edited)
    form.follow("Jobs")
    form.open(address)
    expect(form.field("Spec")).to_have_value(edited)
    form.press("Sign out")
    form.sign_in(form.key)
    expect(form.page.get_by_role("radio").first).to_be_checked()


def test_a_lost_answer_to_start_training_makes_one_job(console, covey):
    def lose_the_answer(route):
        assert route.fetch().status == 202
        route.abort()

    console.open(f"datasets/{covey.upload(customers(), 'c.json')['id']}/train")
    console.page.route("**/v1/jobs", lose_the_answer, times=1)
    console.train({"type": "tree"})
    expect(console.alert).to_contain_text("cannot be reached")
    job = start(console)
    assert [each["id"] for each in covey.call("GET", "/v1/jobs")["items"]] == [
        job["id"]
    ]
