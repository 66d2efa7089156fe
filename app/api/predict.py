"""Answers a prediction request in any protocol, with no framework on the way."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from starlette.types import Receive, Scope

from app.api import admission
from app.api.bodies import limit_body, read_body
from app.api.file_form import FileForm
from app.api.formats import (
    FORM,
    JSON,
    RawResponse,
    media_types,
    parse_json,
    write_json,
    write_table,
)
from app.api.state import AppState
from app.db.models import ModelRecord
from app.errors import InvalidInputError, TooLargeError
from app.limits import MAX_ANSWER_BYTES
from app.serving.cache import LoadedModel, load_in_child
from app.serving.predictions import (
    Predictions,
    concatenate_rows,
    read_json,
    read_table,
    score,
)
from app.settings import MEGABYTE
from app.storage.store import Store
from app.tabular.options import ReadOptions
from app.tabular.readers.formats import is_plain_text
from app.tabular.rows.reader import Rows

# Switching threads costs more than a small request, so those run on the event loop.
_INLINE_BYTES, _INLINE_MICROSECONDS = 32_768, 500
# A thread cannot be stopped, and keeps the GIL while it parses. Whatever may take long,
# or unpack to more than it is, runs in a child process.
_THREAD_BYTES, _THREAD_MICROSECONDS = 262_144, 20_000
_MAX_COMPRESSION_RATIO = 8
_ADVICE = "Send fewer rows, or start a batch prediction (COVEY_MAX_REQUEST_MB)."


@dataclass(slots=True)
class RawRequest:
    headers: dict[bytes, bytes]
    body: bytes
    # What a compressed table may grow to, in bytes.
    unpacked_limit: int
    options: ReadOptions | None  # from the query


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
        return read_json(loaded, json_body(raw)), write
    return table_body(loaded, raw, sent), write


def json_body(raw: RawRequest) -> Any:
    if raw.options is not None:
        raise InvalidInputError(
            "invalid_request",
            "'options' say how to read a file, and this body is taken for JSON rows. "
            "Leave them out, or give the file's Content-Type, such as text/csv.",
            ("options",),
        )
    return parse_json(raw.body)


def table_body(loaded: LoadedModel, raw: RawRequest, sent: str) -> Iterator[Rows]:
    """The rows of a file, bare or in a form. It is parsed only as they are taken."""
    content, name, options = raw.body, sent, raw.options
    if sent == FORM:
        file = io.BytesIO()
        form = FileForm(raw.headers[b"content-type"], file)
        form.write(raw.body)
        in_form = form.finish().options
        if options is not None and in_form != ReadOptions():
            detail = "'options' came in the query and in the form. Send them once."
            raise InvalidInputError("invalid_request", detail, ("options",))
        content, name, options = file.getvalue(), form.filename, options or in_form
    options = options or ReadOptions()
    yield from read_table(loaded.model, content, name, options, raw.unpacked_limit)


async def receive_request(
    state: AppState,
    ref: str,
    scope: Scope,
    receive: Receive,
    options: ReadOptions | None,
    own_limit: tuple[int, str] | None = None,
) -> tuple[LoadedModel, RawRequest]:
    """`own_limit` is a route's limit in bytes, and its advice. The lower one holds."""
    headers = dict(scope["headers"])
    # Every role may predict, so any valid key will do.
    caller = scope["caller"] = await state.lookups.caller(
        headers.get(b"authorization", b"")
    )
    loaded = await state.lookups.model(caller.workspace, ref)
    limit = state.backend.settings.max_request_mb * MEGABYTE
    most, advice = (
        own_limit if own_limit and own_limit[0] <= limit else (limit, _ADVICE)
    )
    declared = int(headers.get(b"content-length", limit))
    if declared > _INLINE_BYTES or b"content-encoding" in headers:
        receive = limit_body(scope, receive, most, advice)
    body = await read_body(scope, receive, most)
    return loaded, RawRequest(headers, body, limit * _MAX_COMPRESSION_RATIO, options)


async def answer(
    state: AppState,
    ref: str,
    scope: Scope,
    receive: Receive,
    reader: RequestParser = read,
    level: float | None = None,
    options: ReadOptions | None = None,
) -> RawResponse:
    loaded, raw = await receive_request(state, ref, scope, receive, options)
    parsed = None
    if len(raw.body) <= _INLINE_BYTES:
        rows, write = parsed = reader(loaded, raw)
        if type(rows) is Rows and _cost(loaded, rows) <= _INLINE_MICROSECONDS:
            return write(loaded, score(loaded.model, rows, level))

    def answer_if_quick() -> RawResponse | None:
        batches, write = parsed or reader(loaded, raw)
        rows = concatenate_rows(loaded, batches)
        if _cost(loaded, rows) > _THREAD_MICROSECONDS:
            return None
        return write(loaded, score(loaded.model, rows, level))

    async def answer_in_child(loaded: LoadedModel) -> RawResponse:
        return await admission.run(
            scope,
            receive,
            state.limiters.large_predictions,
            lambda isolate: isolate(_answer, loaded.record, raw, reader, level),
            answer_bytes=lambda response: len(response[1]),
        )

    if _is_small_text(raw):
        limiter = state.limiters.small_predictions
        if response := await admission.run_briefly(scope, limiter, answer_if_quick):
            return response
    return await state.lookups.using_file(ref, loaded, answer_in_child)


def _cost(loaded: LoadedModel, rows: Rows) -> float:
    return len(rows.values) * loaded.row_cost


def _is_small_text(raw: RawRequest) -> bool:
    is_form = FORM.encode() in raw.headers.get(b"content-type", b"").lower()
    return len(raw.body) <= _THREAD_BYTES and not is_form and is_plain_text(raw.body)


def _answer(
    store: Store,
    record: ModelRecord,
    raw: RawRequest,
    reader: RequestParser,
    level: float | None,
) -> RawResponse:
    loaded = load_in_child(store, record)
    batches, write = reader(loaded, raw)
    scored = score(loaded.model, concatenate_rows(loaded, batches), level)
    headers, body = write(loaded, scored)
    if len(body) > MAX_ANSWER_BYTES:
        limit = MAX_ANSWER_BYTES // MEGABYTE
        detail = f"The answer is larger than the limit of {limit} MB. Send fewer rows."
        raise TooLargeError("answer_too_large", detail)
    return headers, body
