"""Real Chromium, on the console of the shared server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.acceptance.console.driving import Console
from tests.support.machine import program

PATIENCE_MS = 60_000

# A violation of the policy becomes an uncaught error, which fails the test.
WATCH_POLICY = """addEventListener("securitypolicyviolation", (event) => {
  throw new Error(`${event.violatedDirective}: ${event.blockedURI} ${event.sample}`);
});"""


# Not for the whole session: Playwright holds an event loop on the main thread.
@pytest.fixture(scope="package")
def browser():
    # The full browser takes almost twice as long to open each test's window.
    chromium = shutil.which("chromium-headless-shell") or program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def visitor(browser, server, covey):
    """The console before signing in. It must throw nothing, and call no other host."""
    context = browser.new_context(
        base_url=server.url,
        permissions=["clipboard-read", "clipboard-write"],
        reduced_motion="reduce",
    )
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(WATCH_POLICY)
    page = context.new_page()
    errors, urls = [], []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("request", lambda request: urls.append(request.url))
    page.goto("/")
    key = covey.headers["Authorization"].removeprefix("Bearer ")
    yield Console(page, key)
    context.close()
    assert errors == []
    assert [u for u in urls if not u.startswith(server.url) or key in u] == []


@pytest.fixture
def console(visitor):
    visitor.sign_in(visitor.key)
    expect(visitor.title).to_have_text("Datasets")
    return visitor
