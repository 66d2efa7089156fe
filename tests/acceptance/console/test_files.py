"""The console's static files."""

import httpx
import pytest


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("/", "html"),
        ("/console/main.js", "javascript"),
        ("/console/plotly.min.js", "javascript"),
        ("/console/styles/theme.css", "css"),
    ],
)
def test_files_need_no_key_and_allow_only_their_own_scripts(stranger, path, kind):
    response = stranger.get(path)
    assert response.status_code == 200
    assert kind in response.headers["content-type"]
    policy = set(response.headers["content-security-policy"].split("; "))
    assert {"default-src 'none'", "script-src 'self'", "trusted-types 'none'"} <= policy


def test_an_unchanged_file_is_not_sent_again(stranger):
    etag = stranger.get("/console/main.js").headers["etag"]
    again = stranger.get("/console/main.js", headers={"If-None-Match": etag})
    assert again.status_code == 304


@pytest.mark.parametrize(
    "path", ["", "pages", "none.js", "%2e%2e/settings.py", "a%00b", "x" * 300]
)
def test_nothing_but_the_consoles_files_is_served(stranger, path):
    response = stranger.get(f"/console/{path}")
    assert (response.status_code, response.json()["code"]) == (404, "not_found")


@pytest.mark.xdist_group("console")
def test_the_api_reference_needs_no_other_host(visitor):
    visitor.page.goto("/docs")
    visitor.page.get_by_text("/v1/datasets/samples/{name}").click()
    visitor.page.get_by_text("Its column to predict is").wait_for()
