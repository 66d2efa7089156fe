"""Finding, describing, reading and deleting datasets."""

import pytest
from playwright.sync_api import expect

from tests.support.steps import listed

pytestmark = pytest.mark.xdist_group("console")

SALES = "year,day,amount\n" + "".join(
    f"{1990 + n % 30},2024-03-{n % 28 + 1:02},{1013 + n / 1000}\n" for n in range(60)
)


def test_a_confirmation_names_its_dataset_and_closes_on_back(console, covey):
    kept, other = (covey.upload(SALES, f"{name}.csv") for name in ("kept", "other"))
    console.open(f"datasets/{kept['id']}")
    console.open(f"datasets/{other['id']}")
    console.press("Delete")
    expect(console.page.get_by_role("dialog", name="Delete other?")).to_be_visible()
    console.page.go_back()
    expect(console.title).to_have_text("kept")
    expect(console.page.get_by_role("dialog")).to_have_count(0)
    assert len(listed(covey, "datasets")) == 2


def test_a_dataset_is_read_estimated_tagged_found_and_downloaded(console, covey):
    covey.upload(SALES, "other.csv")
    console.open(f"datasets/{covey.upload(SALES, 'sales.csv')['id']}")
    expect(console.column(5)).to_contain_text(
        ["1990 to 2019", "Mar 1, 2024 to Mar 28, 2024", "1,013 to 1,013.1"]
    )
    console.follow("Rows")
    console.press("Next")
    expect(console.page.get_by_text("Rows 51 to 60 of 60.")).to_be_visible()
    expect(console.column(1)).to_have_count(10)
    console.follow("Estimate")
    console.pick("Column", "amount")
    console.press("Estimate")
    expect(console.page.locator("output")).to_have_text("1,013.03")
    with console.page.expect_download() as saved:
        console.press("Download Parquet")
    assert saved.value.suggested_filename == "sales.parquet"

    console.press("Edit description and tags")
    console.field("Description").fill("<b>Monthly</b>")
    console.pick("Tags", "north, south")
    console.press("Save")
    expect(console.page.get_by_text("<b>Monthly</b>", exact=True)).to_be_visible()
    console.follow("Datasets")
    console.field("Tag").fill("north, south")
    expect(console.column(1)).to_have_text(["salesnorth, south"])
    console.field("Search").fill("oth")
    expect(console.page.get_by_text("Nothing matches.")).to_be_visible()
    console.field("Tag").clear()
    expect(console.column(1)).to_have_text(["other"])


def test_a_picker_keeps_its_choice_among_datasets_of_one_name(console, covey):
    older, _ = (covey.upload(SALES, "sales.csv") for _ in range(2))
    console.open(f"datasets/{older['id']}/reread")
    like, options = (
        console.field("Read like the dataset"),
        console.page.get_by_role("listbox").get_by_role("option"),
    )
    for leave in (options.last.click, console.title.click):
        like.click()
        expect(options).to_have_count(2)
        leave()
    with console.page.expect_request("**/reread") as sent:
        console.press("Read again")
    assert sent.value.post_data_json["options"]["like"] == older["id"]


def test_a_form_s_refusal_is_shown_after_leaving_its_page(console, covey):
    console.open(f"datasets/{covey.upload(SALES)['id']}/reread")
    held = []
    console.page.route("**/reread", lambda route: held.append(route))
    console.field("Text encoding").fill("klingon")
    console.press("Read again")
    console.follow("Events")
    held[0].continue_()
    expect(console.page.get_by_role("dialog")).to_contain_text("klingon")
