"""Answers a small prediction from within its connection, with no task and no ASGI.

Those cost more than the prediction. Whatever is unusual about a request, including any
error, sends it on the ordinary way, so this decides nothing by itself.
"""

from asyncio import Future
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter, time_ns

from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

from app.api.formats import RawResponse
from app.api.gateway import plain_prediction_ref
from app.api.predict import Call, inline_rows
from app.api.request_rows import RawRequest, read
from app.api.shadows import ShadowRequest
from app.api.state import AppState
from app.ml.arrays import Floats2D

# Parsing this much twice costs little, should it have too many rows.
_MOST_BYTES = 4_096


def try_to_answer(
    state: AppState, cycle: RequestResponseCycle, answer_ordinarily: Callable[[], None]
) -> bool:
    """False if it has done nothing. It may also give up later, by the callback."""
    started, scope = perf_counter(), cycle.scope
    if cycle.more_body or len(cycle.body) > _MOST_BYTES or cycle.flow.write_paused:
        return False
    headers, ref = dict(scope["headers"]), plain_prediction_ref(scope)
    found = ref and state.lookups.cached(headers.get(b"authorization", b""), ref)
    if not found or b"content-encoding" in headers:
        return False
    routing, loaded = found
    raw = RawRequest(headers, bytes(cycle.body), 0, None)
    try:
        batches, write = read(loaded, raw)
        if (rows := inline_rows(loaded, batches)) is None:
            return False
    except Exception:
        return False
    call = Call(raw, read, None, routing.main.keeping, time_ns() // 1000)

    def finish(scored: Future[Floats2D]) -> None:
        answered = None
        if cycle.keep_alive and not cycle.disconnected:
            with suppress(Exception):
                answered = call.answer(loaded, rows, scored.result(), write)
        if answered is None:
            return answer_ordinarily()
        state.traffic.observe(loaded, answered[1])
        if routing.shadow is not None:
            state.shadows.add(
                routing.shadow, ShadowRequest(raw, read, call.received_at)
            )
        state.last_prediction.mark()
        state.recorder.count("predict", 200, perf_counter() - started)
        return _respond(cycle, answered[0])

    state.batcher.predict(loaded.model, rows).add_done_callback(finish)
    return True


def _respond(cycle: RequestResponseCycle, response: RawResponse) -> None:
    headers, body = response
    head = b"".join([b"%s: %s\r\n" % each for each in cycle.default_headers + headers])
    cycle.transport.write(
        b"HTTP/1.1 200 OK\r\n%scontent-length: %d\r\n\r\n%s" % (head, len(body), body)
    )
    cycle.response_started = cycle.response_complete = True
    cycle.on_response()
