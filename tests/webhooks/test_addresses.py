"""The check on addresses, as a function: nothing here opens a socket."""

import pytest
from pydantic import ValidationError

from app.services.webhooks import WebhookRequest
from app.settings import Settings
from app.webhooks.addresses import is_plainly_refused, may_call

PUBLIC = ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"]
NOT_PUBLIC = """
0.0.0.0 127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.169.254 100.100.100.200
192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16
:: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff0e::1 2001::1 ::127.0.0.1 ::ffff:0:a00:1
::ffff:127.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::808:808 2002:7f00:1::
"""


def allowing(listed):
    return Settings(webhook_allow=listed).webhook_allow


def test_only_public_addresses_may_be_called_by_default():
    every = PUBLIC + NOT_PUBLIC.split()
    assert [each for each in every if may_call("a.test", each, ())] == PUBLIC


def test_the_setting_adds_names_addresses_and_networks(monkeypatch):
    monkeypatch.setenv("COVEY_WEBHOOK_ALLOW", "CI.test., 10.1.0.0/16,::1,")
    allowed = Settings().webhook_allow
    assert may_call("ci.test.", "192.168.0.1", allowed)
    assert not may_call("a.ci.test", "192.168.0.1", allowed)
    assert not may_call("a.test", "10.2.0.1", allowed)
    for address in ("10.1.2.3", "::ffff:10.1.2.3", "::1", "8.8.8.8"):
        assert may_call("a.test", address, allowed)


@pytest.mark.parametrize("entry", ["http://a", "a:80", "*.a", "10.0.0.1/8", "10.0.0"])
def test_a_mistake_in_the_setting_is_named(entry):
    with pytest.raises(ValidationError, match="no scheme, port or wildcard"):
        allowing(entry)


@pytest.mark.parametrize(
    "host",
    [
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "①27.0.0.1",
        "[::ffff:7f00:1]",
        "a.LOCALHOST.",
    ],
)
def test_no_spelling_hides_an_address(host):
    parsed = WebhookRequest(url=f"http://{host}/").url.host.strip("[]")
    assert is_plainly_refused(parsed, ())
    assert not is_plainly_refused(parsed, allowing("127.0.0.1"))


def test_a_name_is_judged_only_once_it_is_looked_up():
    assert not is_plainly_refused("notlocalhost", ())
