"""uvicorn's HTTP connection, which here sends an answer's head and body together.

Two writes are two system calls and two packets: a quarter of a one-row prediction.
"""

from asyncio import Transport
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MOST_JOINED_BYTES = 65_536


class Connection(HttpToolsProtocol):
    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        # A successful POST always has a body to follow its head.
        if self.scope["method"] == "POST" and self.cycle is not None:
            self.cycle.transport = cast(Transport, _Joining(self.transport))


class _Joining:
    __slots__ = ("_head", "_transport")

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None  # empty once it has been sent

    def write(self, data: bytes) -> None:
        head = self._head
        if head is None and data.startswith(b"HTTP/1.1 200"):
            self._head = data
            return
        if head:
            self._head = b""
            if len(data) <= _MOST_JOINED_BYTES:
                data = head + data
            else:
                self._transport.write(head)
        self._transport.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
