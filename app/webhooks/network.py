"""httpcore's sockets, held to the permitted addresses, one deadline and a short answer.

An HTTP library's own timeouts start over with each byte, and leave out DNS.
"""

import socket
import ssl
import threading
from collections.abc import Collection
from concurrent.futures import Future
from time import monotonic
from typing import Any

import httpcore

from app.settings import HostOrNetwork
from app.webhooks.addresses import REFUSAL, may_call

_MOST_BYTES_READ = 64 * 1024
_MOST_ADDRESSES = 4


class CallError(Exception):
    """Its message may be shown: it has nothing that the receiver or its DNS sent."""


class GuardedBackend(httpcore.NetworkBackend):
    """For one request, whose time starts now. Timeouts from httpcore are ignored."""

    def __init__(self, allowed: Collection[HostOrNetwork], timeout_s: float) -> None:
        self._allowed = allowed
        self._deadline = monotonic() + timeout_s

    def connect_tcp(
        self, host: str, port: int, *_: Any, **__: Any
    ) -> httpcore.NetworkStream:
        """Connects to the very address that was checked, so DNS cannot swap it."""
        found = _resolve(host, _time_left(self._deadline))
        addresses = [each for each in found if may_call(host, each, self._allowed)]
        if not addresses:
            raise CallError(REFUSAL)
        del addresses[_MOST_ADDRESSES:]
        while True:
            # A share of the time, so that a silent address leaves some for the next.
            timeout_s = _time_left(self._deadline) / len(addresses)
            try:
                stream = httpcore.SyncBackend().connect_tcp(
                    addresses.pop(0), port, timeout_s
                )
                return _BoundedStream(stream, self._deadline)
            except httpcore.ConnectError, httpcore.ConnectTimeout:
                if not addresses:
                    raise


class _BoundedStream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, deadline: float) -> None:
        self._stream = stream
        self._deadline = deadline
        self._unread = _MOST_BYTES_READ

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if not self._unread:
            raise CallError("The answer's headers are too long.")
        count = min(max_bytes, self._unread)
        data = self._stream.read(count, _time_left(self._deadline))
        self._unread -= len(data)
        return data

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, _time_left(self._deadline))

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        try:
            self._stream = self._stream.start_tls(
                ssl_context, server_hostname, _time_left(self._deadline)
            )
        except httpcore.ConnectError:
            raise CallError(
                "TLS failed. The receiver needs a trusted certificate for its name."
            ) from None
        return self

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


def _time_left(deadline: float) -> float:
    """Never 0, which would mean a socket that does not wait or time out."""
    if (seconds := deadline - monotonic()) <= 0:
        raise httpcore.TimeoutException
    return seconds


def _resolve(host: str, timeout_s: float) -> list[str]:
    """On a thread of its own, since a lookup cannot be interrupted."""
    found: Future[list[str]] = Future()

    def look_up() -> None:
        try:
            answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            found.set_result([str(answer[4][0]) for answer in answers])
        except OSError, UnicodeError:
            found.set_exception(CallError("The host's name was not found."))

    threading.Thread(target=look_up, name="webhook-dns", daemon=True).start()
    return found.result(timeout_s)
