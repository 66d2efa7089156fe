"""Answers a prediction request in any protocol, with no framework on the way."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from starlette.types import Receive, Scope

from app.api.bodies import limited, read_rest
from app.api.formats import (
    JSON,
    Reply,
    media_types,
    parse_json,
    write_json,
    write_table,
)
from app.api.runtime import Runtime
from app.serving.cache import Loaded
from app.serving.predictions import Predictions, gather, read_json, read_table, score
from app.settings import MEGABYTE
from app.tabular.rows.reader import Rows

# A hop to a thread costs more than a small request does, so those stay on the loop.
_INLINE_BYTES = 32_768
_INLINE_MICROSECONDS = 500
_MOST_UNPACKED = 8


@dataclass(slots=True)
class Posted:
    headers: dict[bytes, bytes]
    body: bytes
    # What a compressed table may grow to, in bytes.
    unpacked_limit: int


# A request's rows, or a table's batches yet to be read; and what writes the answer.
Asked = tuple[Rows | Iterable[Rows], Callable[[Loaded, Predictions], Reply]]
Reader = Callable[[Loaded, Posted], Asked]


def read(loaded: Loaded, posted: Posted) -> Asked:
    """Covey's own bodies."""
    headers = posted.headers
    sent, wanted = media_types(headers.get(b"content-type"), headers.get(b"accept"))
    write = write_json if wanted == JSON else partial(write_table, wanted)
    if sent == JSON:
        return read_json(loaded, parse_json(posted.body)), write
    return read_table(loaded, posted.body, sent, posted.unpacked_limit), write


async def receive_request(
    runtime: Runtime, ref: str, scope: Scope, receive: Receive
) -> tuple[Loaded, Posted]:
    headers = dict(scope["headers"])
    # Every role may predict, so any valid key will do.
    caller = await runtime.lookups.caller(headers.get(b"authorization", b""))
    loaded = await runtime.lookups.model(caller.workspace, ref)
    limit = runtime.backend.settings.max_request_mb * MEGABYTE
    if int(headers.get(b"content-length", limit)) > _INLINE_BYTES:
        advice = "Send fewer rows, or start a batch prediction (COVEY_MAX_REQUEST_MB)."
        receive = limited(scope, receive, limit, advice)
    body = await read_rest(await receive(), receive)
    return loaded, Posted(headers, body, limit * _MOST_UNPACKED)


async def answer(
    runtime: Runtime,
    ref: str,
    scope: Scope,
    receive: Receive,
    reader: Reader = read,
    level: float | None = None,
) -> Reply:
    loaded, posted = await receive_request(runtime, ref, scope, receive)
    model, asked = loaded.model, None
    if len(posted.body) <= _INLINE_BYTES:
        rows, write = asked = reader(loaded, posted)
        if type(rows) is Rows and len(rows.values) * model.cost <= _INLINE_MICROSECONDS:
            return write(loaded, score(model, rows, level))

    def off_the_loop() -> Reply:
        batches, write = asked or reader(loaded, posted)
        return write(loaded, score(model, gather(model, batches), level))

    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(runtime.scorers, off_the_loop)
