"""Rolling a version out, watching it, and reading what happened."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from benchmarks.watching import eventually
from tests.support import steps
from tests.support.subscribers import (
    keep,
    monitor,
    score,
    send_outcomes,
    subscribers,
    train_churn,
)

pytestmark = pytest.mark.xdist_group("console")


def add_versions(covey, how_many):
    for _ in range(how_many):
        covey.call("POST", "/v1/models/churn@1/versions", {"threshold": 0.4})


def promote(covey, version):
    covey.call("PUT", f"/v1/models/churn@{version}/aliases/production")


def production(covey):
    model = covey.call("GET", "/v1/models/churn")
    return model["version"], [(t["version"], t["share"]) for t in model["trials"]]


def cells(area, row):
    return area.get_by_role("row", name=row).get_by_role("cell")


def test_a_version_is_tried_compared_and_promoted(console, covey):
    dialog = console.page.get_by_role("dialog")
    train_churn(covey, subscribers(120, 0))
    add_versions(covey, 1)
    keep(covey, id_column="id")
    console.open("models/churn%402/versions")
    console.field("It gets").select_option("A share, on trial")
    console.press("Try version 2")
    expect(console.alert).to_contain_text("churn@production points at none yet")
    promote(covey, 1)
    console.field("Share, in %").fill("7")
    console.press("Try version 2")
    expect(dialog).to_contain_text("with 7% of the requests")
    console.press("Start trial")
    trial = console.card("Trial under production")
    expect(trial).to_contain_text("Metrics appear once outcomes are sent")
    assert production(covey) == (1, [(2, 0.07)])

    console.press("End trial")
    console.press("Cancel")
    console.press("Change trial")
    expect(console.field("Share, in %")).to_have_value("7")
    console.field("It gets").select_option("A copy of each, as a shadow")
    console.press("Try version 2")
    console.press("Start trial")
    expect(trial).to_contain_text("as a shadow")
    live = subscribers(60, 1)
    score(covey, live, "churn")
    eventually(lambda: monitor(covey)["rows"] == 60)
    eventually(lambda: send_outcomes(covey, live) and monitor(covey)["outcomes"] == 60)
    console.page.reload()
    expect(cells(trial, "Rows scored")).to_contain_text(["Rows", "60", "60"])
    accuracies = [
        f"{monitor(covey, f'churn@{n}')['metrics']['accuracy']['value']:.3f}"
        for n in (1, 2)
    ]
    expect(cells(trial, re.compile("^Accuracy"))).to_contain_text(accuracies)
    expect(trial).to_contain_text("the outcomes that both predicted (60)")

    console.press("Promote version 2")
    console.press("Move")
    expect(trial).to_have_count(0)
    assert production(covey) == (2, [])
    expect(console.card("History").locator(".prose:is(td)")).to_have_text(
        [
            "production moved from churn@1 to churn@2.",
            "The trial of churn@2 under production ended: it was promoted.",
            "churn@2 went on trial under production, as a shadow.",
            "The trial of churn@2 under production ended: it was replaced.",
            "churn@2 went on trial under production, with 7% of the requests.",
            "production was pointed at churn@1.",
        ]
    )

    covey.call("PUT", "/v1/models/churn@1/aliases/production", {"shadow": True})
    console.page.reload()
    console.press("End trial")
    console.press("End trial")
    expect(trial).to_have_count(0)
    assert production(covey) == (2, [])


def test_a_rollback_says_where_it_leads_among_over_100_versions(console, covey):
    dialog = console.page.get_by_role("dialog")
    train_churn(covey, subscribers(60, 0))
    add_versions(covey, 104)
    for version in (1, 2, 3, 4):
        promote(covey, version)
    covey.call("POST", "/v1/models/churn/rollback")
    promote(covey, 5)
    covey.call("DELETE", "/v1/models/churn@3")
    console.open("models/churn%40105/versions")
    aliases = console.card("Aliases")
    for current, earlier in ((5, 2), (2, 1)):
        console.press("Roll back production")
        expect(dialog).to_contain_text(f"from version {current} to version {earlier}")
        console.press("Roll back")
        expect(aliases).to_contain_text(f"churn@production is churn@{earlier}")
    expect(aliases.get_by_role("button", name="Roll back")).to_have_count(0)

    for alias, words in (("a/b", "no slash"), ("2 go", "letter"), ("latest", "newest")):
        console.field("Alias").fill(alias)
        console.press("Point at version 105")
        expect(console.alert).to_contain_text(words)
    console.field("Alias").fill("staging")
    console.pick("Version", "churn@2")
    console.press("Point at version 2")
    expect(aliases).to_contain_text("churn@staging is churn@2")

    console.press("Remove production")
    promote(covey, 4)
    console.press("Remove")
    expect(dialog).to_contain_text("production has changed")
    console.press("Close")
    for alias in ("production is churn@4", "staging is churn@2"):
        expect(aliases).to_contain_text(alias)
        console.press(f"Remove {alias.split()[0]}")
        console.press("Remove")
        expect(aliases).not_to_contain_text(alias)
    console.press("Delete every version")
    expect(dialog).to_contain_text("104 versions")
    console.press("Delete")
    expect(console.title).to_have_text("Models")
    assert steps.listed(covey, "models") == []


def test_a_refused_promotion_can_be_forced_and_events_tell_of_it(console, covey):
    dataset = steps.upload(covey)
    for target in ("churned", "age"):
        model = covey.train(dataset, target, steps.TREE, name="churn")
    promote(covey, 1)
    console.open(f"models/{model['id']}/versions")
    for answer in ("Cancel", "Force"):
        assert production(covey) == (1, [])
        console.press("Point at version 2")
        console.press("Move")
        expect(console.alert).to_contain_text("predicts 'age', not 'churned'")
        expect(console.alert).not_to_contain_text("{")
        console.press(answer)
    expect(console.card("Aliases")).to_contain_text("churn@production is churn@2")

    covey.call("DELETE", f"/v1/datasets/{dataset['id']}")
    console.follow("Events")
    sentences = [
        "The dataset “customers” was deleted.",
        "production moved from churn@1 to churn@2, by force.",
        "production was pointed at churn@1.",
        "Training of churn@2 succeeded.",
        "Training of churn@1 succeeded.",
    ]
    expect(console.column(1)).to_contain_text(sentences)
    expect(console.column(2).first).to_have_text("test")
    console.pick("Model", "churn")
    expect(console.column(1)).to_have_text(sentences[1:])
    console.field("Type").select_option("Alias moved")
    expect(console.column(1)).to_have_text(sentences[1:3])
    console.follow("churn@1")
    expect(console.title).to_have_text("churn@1")

    console.press("Sign out")
    console.sign_in(steps.new_key(covey, "read")["key"])
    for view in ("Aliases", "What is kept"):
        expect(console.card(view)).to_be_visible()
        expect(console.card(view).locator("button, input")).to_have_count(0)
        console.follow("Monitoring")


def test_traffic_is_watched_given_outcomes_and_retrained_on(console, covey, tmp_path):
    page, main = console.page, console.page.get_by_role("main")
    model = train_churn(covey, subscribers(400, 0))
    page.set_viewport_size({"width": 390, "height": 800})
    console.open(f"models/{model['id']}/monitoring")
    expect(main).to_contain_text("No predictions in this time")
    console.press("Make a dataset")
    expect(console.alert).to_contain_text("No rows are kept yet")
    console.field("Id column").fill("id")
    console.field("Rows kept, in %").fill("100")
    console.press("Save settings")
    expect(console.card("Send outcomes")).to_contain_text("“id” and “churned”")
    settings = {"id_column": "id", "keep_rows": 1, "keep_days": 90}
    assert monitor(covey)["settings"] == settings

    live = subscribers(600, 1, reversed_effect=True)
    live.loc[:299, "plan"] = ["<b>gold</b>", None] * 150
    score(covey, live)
    eventually(lambda: monitor(covey)["drifting"])
    console.field("Window").select_option("The last hour")
    expect(console.card("Rows by minute").locator(".point")).to_have_count(1)
    worst = console.card("Drift").locator("tbody tr").first.get_by_role("cell")
    expect(worst).to_contain_text(["planDrifted", "25%", "25%", "0%"])
    expect(console.card("Live metrics")).to_contain_text("No outcome is known")

    text = live[["id", "churned"]].to_csv(index=False) + "nobody,yes\n"
    (tmp_path / "outcomes.csv").write_text(text)
    receipt = console.card("Send outcomes")
    long_ago = f"{datetime.now(UTC) - timedelta(days=3):%Y-%m-%dT%H:%M}"
    for before, counts in ((long_ago, "0 rows matched, 601"), ("", "600 rows matched")):
        console.field("Predicted before").fill(before)
        expect(receipt.locator("[aria-busy]")).to_have_count(0)
        console.drop("outcomes.csv", text)
        expect(receipt).to_contain_text(counts)
    expect(receipt).to_contain_text("such as “nobody”")
    assert console.run_curl("Sent outcomes", tmp_path)["matched"] == 600
    both = (monitor(covey)["metrics"], model["metrics"])
    expect(cells(console.card("Live metrics"), "ROC AUC")).to_contain_text(
        [f"{metrics['roc_auc']['value']:.3f}" for metrics in both]
    )
    expect(main).to_contain_text("clearly worse than in validation")
    expect(console.card("Live metric by minute").locator(".point")).to_have_count(1)
    assert console.overflow() == 0

    console.field("Window").select_option("Between two times")
    console.field("Until").fill(long_ago)
    expect(main).to_contain_text("No predictions in this time")

    console.press("Make a dataset")
    expect(console.card("Retrain on kept rows")).to_contain_text("has 600 rows")
    console.press("Retrain on it")
    eventually(lambda: covey.get("/v1/models/churn@2").is_success)
    console.follow("Events")
    expect(console.column(1)).to_contain_text(
        ["and made a dataset", "churn@1 has degraded. Log loss is", "drifted in “plan”"]
    )


def test_pruning_lists_what_would_go_before_it_deletes(console, covey):
    page = console.page
    dataset = steps.upload(covey)
    for _ in range(2):
        steps.train(covey, dataset, name="churn")
    covey.upload("a,b\n1,2\n", "spare.csv")
    console.press("Sign out")
    console.sign_in(steps.new_key(covey, "write")["key"])
    console.follow("Settings")
    console.press("List what would go")
    expect(page.get_by_role("main")).to_contain_text("Nothing is that old")
    console.field("Older than, in days").fill("0")
    console.press("List what would go")
    doomed = console.card("What would go").get_by_role("link")
    expect(doomed).to_have_text(["churn@1", "spare", "Training, succeeded"])
    covey.upload("a,b\n1,2\n", "later.csv")
    console.press("Delete these")
    expect(page.get_by_role("dialog")).to_contain_text(
        "1 version, 2 datasets and 1 job"
    )
    assert len(steps.listed(covey, "models")) == 2
    console.press("Delete")
    expect(page.get_by_role("main")).to_contain_text("Deleted 1 version, 2 datasets")
    assert [model["version"] for model in steps.listed(covey, "models")] == [2]
