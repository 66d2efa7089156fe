"""Answers a prediction request in any protocol, with no framework on the way."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from starlette.types import Receive, Scope

from app.api.bodies import limit_body, read_rest
from app.api.formats import (
    JSON,
    RawResponse,
    media_types,
    parse_json,
    write_json,
    write_table,
)
from app.api.state import AppState
from app.serving.cache import LoadedModel
from app.serving.predictions import (
    Predictions,
    concatenate_rows,
    read_json,
    read_table,
    score,
)
from app.settings import MEGABYTE
from app.tabular.rows.reader import Rows

# Switching threads costs more than a small request, so those run on the event loop.
_INLINE_BYTES = 32_768
_INLINE_MICROSECONDS = 500
_MAX_COMPRESSION_RATIO = 8


@dataclass(slots=True)
class RawRequest:
    headers: dict[bytes, bytes]
    body: bytes
    # What a compressed table may grow to, in bytes.
    unpacked_limit: int


# A request's rows, or a table's batches yet to be read; and the response writer.
ParsedRequest = tuple[
    Rows | Iterable[Rows], Callable[[LoadedModel, Predictions], RawResponse]
]
RequestParser = Callable[[LoadedModel, RawRequest], ParsedRequest]


def read(loaded: LoadedModel, raw: RawRequest) -> ParsedRequest:
    """The `RequestParser` for Covey's own JSON and table bodies."""
    headers = raw.headers
    sent, wanted = media_types(headers.get(b"content-type"), headers.get(b"accept"))
    write = write_json if wanted == JSON else partial(write_table, wanted)
    if sent == JSON:
        return read_json(loaded, parse_json(raw.body)), write
    return read_table(loaded, raw.body, sent, raw.unpacked_limit), write


async def receive_request(
    state: AppState, ref: str, scope: Scope, receive: Receive
) -> tuple[LoadedModel, RawRequest]:
    headers = dict(scope["headers"])
    # Every role may predict, so any valid key will do.
    caller = await state.lookups.caller(headers.get(b"authorization", b""))
    loaded = await state.lookups.model(caller.workspace, ref)
    limit = state.backend.settings.max_request_mb * MEGABYTE
    if int(headers.get(b"content-length", limit)) > _INLINE_BYTES:
        advice = "Send fewer rows, or start a batch prediction (COVEY_MAX_REQUEST_MB)."
        receive = limit_body(scope, receive, limit, advice)
    body = await read_rest(await receive(), receive)
    return loaded, RawRequest(headers, body, limit * _MAX_COMPRESSION_RATIO)


async def answer(
    state: AppState,
    ref: str,
    scope: Scope,
    receive: Receive,
    reader: RequestParser = read,
    level: float | None = None,
) -> RawResponse:
    loaded, raw = await receive_request(state, ref, scope, receive)
    model, parsed = loaded.model, None
    if len(raw.body) <= _INLINE_BYTES:
        rows, write = parsed = reader(loaded, raw)
        if type(rows) is Rows and len(rows.values) * model.cost <= _INLINE_MICROSECONDS:
            return write(loaded, score(model, rows, level))

    def score_on_thread() -> RawResponse:
        batches, write = parsed or reader(loaded, raw)
        return write(loaded, score(model, concatenate_rows(model, batches), level))

    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(state.scorers, score_on_thread)
