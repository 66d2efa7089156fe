"""uvicorn's HTTP connection, which here sends small writes at the loop's next turn.

An answer's head and body then make one packet, and the requests that came in together
are all scored before the first system call cools the CPU's caches.
"""

from asyncio import AbstractEventLoop, Transport
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MOST_HELD_BYTES = 65_536


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: Transport) -> None:  # type: ignore[override]
        self._holding = _Holding(transport, self.loop)
        super().connection_made(cast(Transport, self._holding))

    def eof_received(self) -> None:
        self._holding.flush()  # A client may stop sending, and still wait to be told.
        super().eof_received()


class _Holding:
    def __init__(self, transport: Transport, loop: AbstractEventLoop) -> None:
        self._transport, self._soon = transport, loop.call_soon
        self._held = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > _MOST_HELD_BYTES:
            self.flush()
            self._transport.write(data)
            return
        if not self._held:
            self._soon(self.flush)
        self._held += data

    def flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
