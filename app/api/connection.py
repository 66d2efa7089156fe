"""uvicorn's HTTP protocol, with limits on heads, slow clients and connections.

uvicorn has no options for these, so its protocol class, which is not public, is
subclassed.
"""

import fcntl
import sys
import termios
from asyncio import Transport
from functools import partial
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from app.api import direct
from app.api.coalescing import CoalescingTransport
from app.api.problems import problem_response
from app.api.state import AppState
from app.errors import CoveyError, HeadTooLargeError, RequestTimeoutError
from app.limits import MAX_HEAD_KB, MAX_KEYLESS_PIPELINED, MAX_PIPELINED

_MAX_HEAD_BYTES = MAX_HEAD_KB * 1024
# A client that sends less than this within its timeout counts as silent.
_PROGRESS_BYTES = 16_384
_CHECKS_PER_TIMEOUT = 4
_LINGER_S = 1
_HALF_CLOSED_S = 0.1
_HEAD_TOO_LARGE = HeadTooLargeError(
    "head_too_large",
    f"The URL and headers are larger than the limit of {MAX_HEAD_KB} kB.",
)


class LimitedHttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Transport) -> None:  # type: ignore[override]
        self._coalescing = CoalescingTransport(transport, self.loop)
        super().connection_made(cast(Transport, self._coalescing))
        state: AppState = self.app_state["covey"]
        self._state = state
        self._starting: list[tuple[RequestResponseCycle, Any]] | None = None
        self._answering: RequestResponseCycle | None = None
        self._timeout_s = state.backend.settings.client_timeout_s
        # Bytes in all, and up to the last piece of a request that the parser gave out.
        self._received = self._parsed = 0
        self._progress: object = None
        self._progressed_at = 0.0
        self._check_progress()
        if len(self.connections) > state.limiters.max_connections:
            self._evict()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        # uvicorn tells only the last request, and not one that is ahead in a pipeline.
        if (cycle := self._answering) is not None and not cycle.response_complete:
            cycle.disconnected = True
            cycle.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._received += len(data)
        # A request starts after this, when its body may have come too.
        starting: list[tuple[RequestResponseCycle, Any]] = []
        self._starting = starting
        super().data_received(data)
        self._starting = None
        if self._received - self._parsed > _MAX_HEAD_BYTES:
            self._refuse(_HEAD_TOO_LARGE)
        for cycle, app in starting:
            start = partial(super()._start_asgi_task, cycle, app)
            if not direct.try_to_answer(self._state, cycle, start):
                start()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        if self._starting is None:
            super()._start_asgi_task(cycle, app)
        else:
            self._starting.append((cycle, app))

    def eof_received(self) -> bool:  # type: ignore[override]
        """The client has left, or has only stopped sending and awaits its answer."""
        is_answering = self.cycle is not None and not self.cycle.response_complete
        if is_answering:
            self.loop.call_later(_HALF_CLOSED_S, self.transport.close)
        else:
            self._coalescing.flush()
        return is_answering  # True keeps the connection open.

    def on_headers_complete(self) -> None:
        if self._received - self._parsed > _MAX_HEAD_BYTES:  # With some of the body.
            lines = (len(name) + len(value) + 4 for name, value in self.headers)
            if len(self.url) + sum(lines) > _MAX_HEAD_BYTES:
                self._refuse(_HEAD_TOO_LARGE)
                raise ValueError("The head is too large.")  # This stops the parser.
        if self.pipeline and len(self.pipeline) >= self._most_pipelined():
            # Answer those before it, and close. The client must send the rest again.
            self.cycle.keep_alive = False
            self.parser = None  # type: ignore[assignment]
            raise ValueError("Too many requests are pipelined.")
        self._parsed = self._received
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._parsed = self._received
        super().on_body(body)

    def on_response_complete(self) -> None:
        # Otherwise all that uvicorn does is to set a timer for an idle connection.
        # That costs each request 3%, and `_check_progress` has the same effect.
        if self.pipeline or self.flow.read_paused:
            super().on_response_complete()
        else:
            self.server_state.total_requests += 1

    def send_400_response(self, msg: str) -> None:
        if self.parser is not None:  # Or else it has been refused already.
            super().send_400_response(msg)

    def _most_pipelined(self) -> int:
        """Each takes memory while it waits, and anyone can open many connections."""
        authorization = dict(self.headers).get(b"authorization", b"")
        is_known = self._state.lookups.known_workspace(authorization) is not None
        return MAX_PIPELINED if is_known else MAX_KEYLESS_PIPELINED

    def _silence_s(self) -> tuple[float, bool]:
        """How long since any progress, and whether it is the client's turn."""
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        is_idle = cycle is None or cycle.response_complete
        is_awaited = bool(is_idle or unsent or self._awaits_body())
        # Any change in these is progress.
        stage = cycle, is_idle, is_awaited, self._is_between_requests()
        queued = unsent and unsent + _queued_in_kernel(self.transport)
        progress = stage, self._received // _PROGRESS_BYTES, queued
        if progress != self._progress:
            self._progress, self._progressed_at = progress, self.loop.time()
        return self.loop.time() - self._progressed_at, is_awaited

    def _is_keyless(self) -> bool:
        """Whether its request is under way, and no workspace's limit counts it."""
        if (cycle := self._answering) is None:
            return False
        return not cycle.response_complete and "caller" not in cycle.scope

    def _is_between_requests(self) -> bool:
        if (cycle := self.cycle) is None:
            return not self._received
        return cycle.response_complete and cycle.scope is self.scope

    def _awaits_body(self) -> bool:
        is_held_back = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not is_held_back

    def _check_progress(self) -> None:
        pause_s = self._timeout_s / _CHECKS_PER_TIMEOUT
        self._next_check = self.loop.call_later(pause_s, self._check_progress)
        is_idle = self._is_between_requests()
        unsent = self.transport.get_write_buffer_size()
        is_kept_alive = is_idle and self.cycle is not None and not unsent
        limit_s = self.timeout_keep_alive if is_kept_alive else self._timeout_s
        silence_s, is_awaited = self._silence_s()
        if not is_awaited or silence_s < limit_s:
            return
        if is_idle or unsent:
            self.transport.abort()
        else:
            detail = (
                f"The request stalled for {self._timeout_s:g} s, which is the limit "
                "(COVEY_CLIENT_TIMEOUT_S). Send it again."
            )
            self._refuse(RequestTimeoutError("request_timeout", detail))

    def _evict(self) -> None:
        """Drop the tenth that have been silent longest, which may include this one.

        One that is waiting for us is spared only if it has shown a key.
        """
        others = cast(set[LimitedHttpProtocol], self.connections)
        silences = {}
        for connection in others:
            silence_s, is_awaited = connection._silence_s()
            if (is_keyless := connection._is_keyless()) or is_awaited:
                silences[connection] = silence_s, is_keyless
        silent = sorted(silences, key=silences.__getitem__, reverse=True)
        # With few to choose from, the newest must not go along with them.
        for connection in silent[: min(len(others) // 10, len(silent) // 2) or 1]:
            self.connections.discard(connection)
            connection.transport.abort()

    def _refuse(self, error: CoveyError) -> None:
        """Answer and close, without the app. What the client still sends is dropped."""
        if self.parser is None:
            return
        self.parser = None  # type: ignore[assignment]
        cycle = self.cycle
        if cycle is not None and not cycle.response_complete:
            cycle.disconnected = True
            cycle.message_event.set()
            if cycle.response_started or self.pipeline:
                self.transport.abort()
                return
        response = problem_response(error)
        headers = (*response.raw_headers, (b"connection", b"close"))
        head = b"".join(b"%s: %s\r\n" % header for header in headers)
        status = STATUS_LINE[response.status_code]
        self.transport.write(b"".join([status, head, b"\r\n", response.body]))
        # Closing with input unread would reset the connection, and lose the answer.
        self.loop.call_later(_LINGER_S, self.transport.abort)


def _queued_in_kernel(transport: Transport) -> int:
    """A slow reader takes minutes to drain these megabytes, and our buffer waits."""
    try:
        descriptor = transport.get_extra_info("socket").fileno()
        count = fcntl.ioctl(descriptor, termios.TIOCOUTQ, bytes(4))
    except OSError, ValueError:  # It is closed, or this is not Linux.
        return 0
    return int.from_bytes(count, sys.byteorder)
