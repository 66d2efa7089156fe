"""Saying how a file is read."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("console")

OPENAPI = Path(__file__).parents[3] / "openapi.json"
PRICES = "year;price\n2000;ca. 12,50\n" + "".join(f"2001;{n},25\n" for n in range(99))


def test_a_dataset_is_read_again_with_other_options(console, covey):
    old = covey.upload("zip,amount\n10115,1.5\n20095,2.5\n")
    console.open(f"datasets/{old['id']}")
    console.follow("Read again")
    console.pick("Read as categories", "zip")
    console.press("Read again")
    expect(console.column(2)).to_have_text(["category", "number"])
    assert old["id"] not in console.page.url


def test_every_reading_option_has_a_field(console):
    schemas = json.loads(OPENAPI.read_text())["components"]["schemas"]
    named = console.page.locator("details .field code").all_text_contents()
    assert set(named) == set(schemas["ReadOptions"]["properties"])


def test_a_text_with_a_comma_is_marked_as_missing(console):
    console.drop("prices.csv", PRICES)
    expect(console.alert).to_contain_text("ca. 12,50")
    console.field("Texts for no value").fill("ca. 12,50")  # With no Enter after it.
    console.press("Try again")
    expect(console.column(2)).to_have_text(["integer", "number"])
    expect(console.column(3).last).to_have_text("1 (1%)")

    console.follow("Read again")  # It starts from how the file was read.
    address = console.page.url
    console.press("Read again")
    expect(console.page).not_to_have_url(address)
    expect(console.column(3).last).to_have_text("1 (1%)")


def test_a_refusal_is_shown_after_leaving_the_page(console):
    held = []
    console.page.route("**/v1/datasets", lambda route: held.append(route))
    console.drop("prices.csv", PRICES)
    console.follow("Events")
    held[0].continue_()
    dialog = console.page.get_by_role("dialog", name="prices.csv was not added")
    expect(dialog).to_contain_text("ca. 12,50")


def test_a_refusal_is_shown_line_by_line_as_text(console):
    lines = ["Line 3 has <b>.", "Line 9 has <i>.", "Mend them."]
    refusal = {"status": 422, "detail": "\n".join(lines)}
    console.page.route(
        "**/v1/datasets",
        lambda route: route.fulfill(
            status=422, content_type="application/problem+json", json=refusal
        ),
    )
    console.drop("table.tsv", "a\tb\n")
    assert console.alert.inner_text().strip().splitlines() == lines
