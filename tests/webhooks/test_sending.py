"""One attempt, against receivers that behave and receivers that do not."""

import socket
import ssl
import subprocess
import threading
import time

import pytest
from standardwebhooks import WebhookVerificationError

from app.settings import Settings
from app.webhooks import sending
from app.webhooks.sending import Reply, new_secret
from tests.support.machine import program
from tests.support.receivers import Receiver, hang

SECRET = new_secret()
OK = b"HTTP/1.1 200 OK\r\n"


def send(url, allow="127.0.0.1", timeout_s=30):
    settings = Settings(webhook_allow=allow, webhook_timeout_s=timeout_s)
    return sending.send(url, SECRET, "evt_1", '{"é": 1}'.encode(), settings)


def writing(start, again=b"", pause_s=0):
    def answer(handler):
        handler.wfile.write(start)
        while again and not handler.server.closed.wait(pause_s):
            handler.wfile.write(again)

    return answer


@pytest.fixture
def lookups(monkeypatch):
    """The hosts that were looked up. Every name is 127.0.0.1."""
    asked, real = [], socket.getaddrinfo

    def look_up(host, *arguments, **options):
        asked.append(host)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return asked


def test_the_standard_s_library_verifies_the_signature():
    with Receiver() as receiver:
        assert send(receiver.url) == Reply(204)
    assert receiver.events(SECRET) == [{"é": 1}]
    with pytest.raises(WebhookVerificationError):
        receiver.events(new_secret())


def test_a_name_is_looked_up_once_and_judged_by_its_address(lookups):
    with Receiver() as receiver:
        host = f"hooks.test:{receiver.server_port}"
        assert "COVEY_WEBHOOK_ALLOW" in send(f"http://{host}/", allow="").error
        assert receiver.requests == []
        lookups.clear()
        assert send(f"http://{host}/", allow="hooks.test").is_success
    assert lookups == ["hooks.test", "127.0.0.1"]
    assert receiver.requests[0][1]["host"] == host


def test_no_redirect_or_proxy_is_followed(monkeypatch):
    with Receiver(307) as receiver, Receiver() as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        reply = send(receiver.url)
    assert (reply.status_code, reply.is_success) == (307, False)
    assert (len(receiver.requests), proxy.requests) == (1, [])


@pytest.mark.parametrize("answer", [hang, writing(OK + b"a: ", b"b", 0.02)])
def test_one_deadline_covers_the_whole_attempt(answer):
    with Receiver(answer) as receiver:
        assert "within 0.2 s" in send(receiver.url, timeout_s=0.2).error


def test_the_deadline_covers_dns(monkeypatch):
    done = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: done.wait() and [])
    assert "within 0.1 s" in send("http://hooks.test/", timeout_s=0.1).error
    done.set()


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (writing(OK + b"\r\n", b"endless body"), Reply(200)),
        (
            writing(b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 100),
            Reply(error="The answer's headers are too long."),
        ),
        (
            writing(b"SSH-2.0-private banner\r\n\r\n"),
            Reply(error="The connection ended without an HTTP answer."),
        ),
    ],
)
def test_little_of_an_answer_is_read_and_none_is_repeated(answer, reply):
    with Receiver(answer) as receiver:
        started = time.monotonic()
        assert send(receiver.url) == reply
    assert time.monotonic() - started < 10


def test_a_certificate_must_be_trusted_and_for_the_url_s_name(
    lookups, tmp_path, monkeypatch
):
    pem = tmp_path / "hooks.pem"
    make = "req -x509 -newkey ed25519 -nodes -subj /CN=hooks.test -addext"
    command = [program("openssl"), *make.split(), "subjectAltName=DNS:hooks.test"]
    subprocess.run([*command, "-keyout", pem, "-out", pem], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    monkeypatch.setattr(sending, "_tls_context", sending._tls_context.__wrapped__)
    with Receiver(tls=tls) as receiver:
        port = receiver.server_port
        assert "certificate" in send(f"https://hooks.test:{port}/").error
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert "certificate" in send(f"https://other.test:{port}/").error
        assert send(f"https://hooks.test:{port}/").is_success
