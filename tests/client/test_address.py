"""Which server a client calls, and with which key."""

from contextlib import closing

import pytest

from covey import Client, CoveyError
from covey.address import find_key, find_url
from tests.client.parts import Proxy


@pytest.fixture(autouse=True)
def local_key(tmp_path, monkeypatch):
    for name in ("URL", "API_KEY", "DATA_DIR", "HOST", "PORT"):
        monkeypatch.delenv(f"COVEY_{name}", raising=False)
    (tmp_path / ".covey").mkdir()
    (tmp_path / ".covey" / "api-key").write_text("local\n")
    monkeypatch.chdir(tmp_path)


def test_a_key_in_a_folder_above_is_not_taken(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.prefix", str(tmp_path / "elsewhere" / ".venv"))
    monkeypatch.chdir(tmp_path / ".covey")
    with pytest.raises(CoveyError, match="No key in"):
        find_key(None, find_url(None))
    monkeypatch.setattr("sys.prefix", str(tmp_path / ".venv"))
    assert find_key(None, find_url(None)) == "local"


@pytest.mark.parametrize(
    ("variables", "url"),
    [
        ({}, "http://127.0.0.1:8000"),
        ({"COVEY_HOST": "0.0.0.0", "COVEY_PORT": "81"}, "http://127.0.0.1:81"),
        ({"COVEY_HOST": "::", "COVEY_PORT": "tcp://10.0.0.1:80"}, "http://[::1]:8000"),
        ({"COVEY_URL": "http://localhost:9", "COVEY_PORT": "81"}, "http://localhost:9"),
    ],
)
def test_the_local_server_gets_the_local_key(variables, url, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert find_url(None) == url
    assert find_key(None, find_url(None)) == "local"


@pytest.mark.parametrize(
    "host", ["covey.test", "10.0.0.1", "localhost.test", "127.0.0.1@covey.test"]
)
def test_another_host_gets_only_a_key_that_is_given(host, monkeypatch):
    url = find_url(f"https://{host}")
    with pytest.raises(CoveyError, match="Set COVEY_API_KEY"):
        find_key(None, url)
    monkeypatch.setenv("COVEY_API_KEY", "given\n")
    assert find_key(None, url) == "given"


def test_a_named_data_folder_is_the_only_place_to_look(tmp_path, monkeypatch):
    monkeypatch.setenv("COVEY_DATA_DIR", str(tmp_path / "other"))
    with pytest.raises(CoveyError, match=r"No key in .*other"):
        Client()


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://a", "http://127.0.0.1:80a", "covey_12ab"]
)
def test_a_mistaken_address_is_refused_and_not_repeated(url):
    with pytest.raises(CoveyError, match="is not a server's address") as refused:
        Client(url)
    assert url not in str(refused.value)


def test_the_local_key_goes_to_no_proxy_and_follows_no_redirect(monkeypatch):
    with closing(Proxy("")) as local, closing(Proxy("")) as other:
        for name in ("http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        local.answer_with(307, headers={"Location": other.url})
        other.answer_with(200, json={})
        with Client(local.url) as covey, pytest.raises(CoveyError, match="points to"):
            covey.model("churn")
    assert local.seen[0].headers["Authorization"] == "Bearer local"
    assert not other.seen
