"""The list of jobs, and a job's own page."""

import pytest
from playwright.sync_api import expect

from tests.acceptance.console.driving import customers

pytestmark = pytest.mark.xdist_group("console")

TREE = {"type": "tree"}
SLOW = {"type": "bagging", "n_estimators": 10_000, "estimator": {"type": "mlp"}}


def test_rows_name_their_models_and_datasets_and_stay_current(console, covey):
    january = covey.upload(customers(), "january.json")
    # A hundred newer ones would do the same, were the names taken from that list.
    console.page.route("**/v1/datasets*", lambda route: route.abort())
    console.follow("Jobs")
    expect(console.page.get_by_text("No jobs yet")).to_be_visible()
    slow = covey.submit(january, "churned", SLOW, name="slow")
    expect(console.column(3)).to_have_text(["slow"])

    for _ in range(2):
        covey.train(january, "churned", TREE, name="churn")
    february = covey.upload(customers(rows=60), "february.json")
    body = {"type": "evaluation", "dataset_id": february["id"], "against": "churn@1"}
    covey.call("POST", "/v1/models/churn@2/analyses", body)
    covey.call("POST", f"/v1/jobs/{slow['id']}/cancel")
    expect(console.column(2)).to_have_text(["Succeeded"] * 3 + ["Cancelled"])
    expect(console.column(3)).to_have_text(
        ["churn@2 against churn@1", "churn@2", "churn@1", "slow"]
    )
    expect(console.column(4)).to_have_text(["february"] + ["january"] * 3)

    console.pick("Model", "churn")
    console.field("Kind").select_option("Training")
    console.page.reload()
    expect(console.column(3)).to_have_text(["churn@2", "churn@1"])
    console.field("Status").select_option("Failed")
    expect(console.page.get_by_text("Nothing matches")).to_be_visible()


def test_any_job_is_tried_again_and_deleted_but_not_by_a_reader(console, covey):
    page = console.page
    dataset = covey.upload(customers(), "customers.json")
    model = covey.train(dataset, "churned", TREE, name="churn")
    body = {"dataset_id": dataset["id"], "keep": ["age"], "time_limit_s": 1e-6}
    route = f"/v1/models/{model['id']}/batch-predictions"
    failed = covey.wait(covey.call("POST", route, body))
    console.open(f"jobs/{failed['id']}")
    expect(page.locator(".heading p a")).to_have_text(["churn@1", "customers"])
    console.press("Try again")
    console.press("Try again")
    expect(page.get_by_role("link", name="Open the predictions")).to_be_visible()
    again = covey.call("GET", "/v1/jobs")["items"][0]
    assert again["request"] == {"dataset_id": dataset["id"], "keep": ["age"]}
    console.press("Delete")
    expect(page.get_by_role("dialog")).to_contain_text("Batch prediction")
    console.press("Delete")
    expect(console.column(2)).to_have_text(["Failed", "Succeeded"])

    slow = covey.submit(dataset, "churned", SLOW)
    console.press("Sign out")
    console.sign_in(
        covey.call("POST", "/v1/keys", {"name": "r", "role": "read"})["key"]
    )
    expect(console.title).to_have_text("Jobs")
    controls = page.locator("main :is(button, input, a[href*='/train'])")
    for address in (
        f"jobs/{failed['id']}",
        f"jobs/{slow['id']}",
        f"datasets/{dataset['id']}/train",
    ):
        console.open(address)
        expect(controls).to_have_count(0)
    covey.call("POST", f"/v1/jobs/{slow['id']}/cancel")
