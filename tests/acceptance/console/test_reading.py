"""Saying how a file is read."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("console")


def test_a_dataset_is_read_again_with_other_options(console, covey):
    old = covey.upload("zip,amount\n10115,1.5\n20095,2.5\n")
    console.open(f"datasets/{old['id']}")
    console.follow("Read again")
    console.field("Read as categories").fill("zap")
    console.press("Read again")
    expect(console.alert).to_contain_text("Did you mean")
    console.field("Read as categories").fill("zip")
    console.press("Read again")
    expect(console.column(2)).to_have_text(["category", "number"])
    assert old["id"] not in console.page.url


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
