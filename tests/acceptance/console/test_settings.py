"""Keys and webhooks, and who may see them."""

import pytest
from playwright.sync_api import expect

from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support.receivers import Receiver
from tests.support.steps import listed, new_key

pytestmark = pytest.mark.xdist_group("console")


@pytest.fixture(scope="module")
def server():
    """The shared one may not call this machine."""
    with Server(workers=0, webhook_allow="127.0.0.1") as server:
        yield server


def copy_secret(console):
    console.press("Copy secret")
    expect(console.page.get_by_role("button", name="Copied")).to_be_visible()
    return console.page.evaluate("navigator.clipboard.readText()")


def test_a_key_is_shown_once_sees_its_own_parts_and_is_revoked(console, covey):
    page = console.page
    page.set_viewport_size({"width": 390, "height": 800})
    console.follow("Settings")
    console.field("Name").fill("<b>analyst</b>")
    console.field("Role").select_option(index=1)
    console.press("Make key")
    secret = copy_secret(console)
    expect(console.column(1)).to_have_text(["<b>analyst</b>", "test"])
    assert console.overflow() == 0
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    assert secret not in page.content()

    for key, role, parts in (
        (secret, "<b>analyst</b> · read", []),
        (new_key(covey, "write")["key"], "test · write", ["Pruning"]),
    ):
        console.press("Sign out")
        console.sign_in(key)
        expect(page.get_by_role("banner")).to_contain_text(role)
        expect(page.get_by_role("link", name="Settings")).to_have_count(len(parts))
        console.open("settings/keys")
        expect(page.get_by_role("main")).to_contain_text("need an admin key")
        console.open("settings")
        expect(page.locator("section.card h2")).to_have_text(parts)

    console.press("Sign out")
    console.sign_in(console.key)
    console.press("Revoke <b>analyst</b>")
    console.press("Revoke")
    expect(console.column(1)).to_have_text(["test", "test"])
    assert len(listed(covey, "keys")) == 2


def test_a_webhook_is_signed_with_the_secret_shown_and_lists_deliveries(console, covey):
    page = console.page
    console.open("settings/webhooks")
    with Receiver(204, 503) as receiver:
        console.field("URL").fill(receiver.url)
        console.pick("Events", "Key made")
        console.press("Make webhook")
        secret = copy_secret(console)
        console.press("Close")
        expect(page.locator("dialog")).to_have_count(0)
        assert secret not in page.content()
        [webhook] = listed(covey, "webhooks")
        assert webhook["types"] == ["key.created"]

        deliveries = f"webhooks/{webhook['id']}/deliveries"
        for _ in range(2):
            new_key(covey, "read")
            eventually(lambda: listed(covey, deliveries)[0]["last_status_code"])
        assert receiver.events(secret)[0]["type"] == "key.created"
        console.follow("Deliveries")
        expect(console.column(2)).to_have_text(["Pending", "Succeeded"])
        expect(console.column(3)).to_contain_text(["answered 503", "answered 204"])
        console.field("Status").select_option("Succeeded")
        expect(console.column(2)).to_have_text(["Succeeded"])

        console.follow("Webhooks")
        console.press(f"Delete {receiver.url}")
        console.press("Delete")
        expect(page.get_by_role("main")).to_contain_text("No webhooks yet")
