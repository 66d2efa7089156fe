"""Keys, keyboards, long lists and pages that are not there."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("console")


def test_only_a_working_key_signs_in_and_a_revoked_one_signs_out(visitor, covey):
    visitor.sign_in("wrong")
    expect(visitor.alert).to_contain_text("unknown or revoked")
    caller = covey.call("POST", "/v1/keys", {"name": "caller", "role": "predict"})
    visitor.sign_in(caller["key"])
    expect(visitor.alert).to_contain_text("may only predict")
    reader = covey.call("POST", "/v1/keys", {"name": "reader", "role": "read"})
    visitor.sign_in(reader["key"])
    expect(visitor.title).to_have_text("Datasets")

    covey.call("DELETE", f"/v1/keys/{reader['id']}")
    visitor.page.reload()
    expect(visitor.title).to_have_text("Sign in to Covey")
    expect(visitor.alert).to_contain_text("unknown or revoked")
    assert visitor.page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_the_keyboard_alone_gets_from_a_key_to_a_dataset_and_out(visitor):
    keyboard = visitor.page.keyboard
    expect(visitor.field("API key")).to_be_focused()
    keyboard.type(f"{visitor.key}\n")
    expect(visitor.title).to_have_text("Datasets")
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        keyboard.press(key)
    expect(visitor.title).to_have_text("wine")
    expect(visitor.title).to_be_focused()
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        keyboard.press(key)
    expect(visitor.title).to_have_text("Sign in to Covey")


def test_a_long_list_loads_its_older_items_on_request(console, covey):
    for name in ("old", "new"):
        covey.upload("a,b\n1,2\n", f"{name}.csv")

    def one_to_a_page(route):
        route.continue_(url=f"{route.request.url}&limit=1")

    console.page.route(lambda url: "/v1/datasets?" in url, one_to_a_page)
    console.page.reload()
    expect(console.column(1)).to_have_text(["new"])
    console.press("Load older")
    expect(console.column(1)).to_have_text(["new", "old"])


def test_a_page_that_cannot_load_says_why(console):
    console.open("models/mdl_none")
    expect(console.title).to_have_text("Not found")
    console.page.context.set_offline(True)
    console.follow("Models")
    expect(console.alert).to_contain_text("cannot be reached")
    console.page.context.set_offline(False)
    console.press("Try again")
    expect(console.page.get_by_text("No models yet")).to_be_visible()
