"""A transport that buffers small writes until the event loop's next turn.

A response's head and body then go out in one system call, and requests that arrived
together are scored back to back, with warm CPU caches.
"""

from asyncio import AbstractEventLoop, Transport
from typing import Any

_MAX_BUFFERED_BYTES = 65_536


class CoalescingTransport:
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
