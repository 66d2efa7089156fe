"""uvicorn's HTTP protocol, with small writes buffered until the event loop's next turn.

A response's head and body then go out in one system call, and requests that arrived
together are scored back to back, with warm CPU caches. uvicorn has no option for this,
so its protocol class, which is not public, is subclassed.
"""

from asyncio import AbstractEventLoop, Transport
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_BUFFERED_BYTES = 65_536


class CoalescingHttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Transport) -> None:  # type: ignore[override]
        self._coalescing = _CoalescingTransport(transport, self.loop)
        super().connection_made(cast(Transport, self._coalescing))

    def eof_received(self) -> None:
        # A client may close its side, and still wait for the response.
        self._coalescing.flush()
        super().eof_received()


class _CoalescingTransport:
    def __init__(self, transport: Transport, loop: AbstractEventLoop) -> None:
        self._transport, self._call_soon = transport, loop.call_soon
        self._buffer = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if len(self._buffer) + len(data) > _MAX_BUFFERED_BYTES:
            self.flush()
            self._transport.write(data)
            return
        if not self._buffer:
            self._call_soon(self.flush)
        self._buffer += data

    def flush(self) -> None:
        buffered, self._buffer = self._buffer, b""
        if buffered and not self.is_closing():
            self._transport.write(buffered)

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
