"""Answers a prediction request in any protocol, with no framework on the way."""

from collections.abc import Iterable
from dataclasses import dataclass
from time import time_ns

from starlette.types import Receive, Scope

from app.api import admission
from app.api.bodies import SMALL_BODY_BYTES, receive_request
from app.api.formats import FORM, RawResponse
from app.api.request_rows import (
    ParsedRequest,
    RawRequest,
    RequestParser,
    ResponseWriter,
    read,
)
from app.api.shadows import ShadowRequest
from app.api.state import AppState
from app.db.models import ModelRecord
from app.errors import TooLargeError
from app.limits import MAX_ANSWER_BYTES
from app.ml.arrays import Floats2D
from app.monitoring.keeping import Keeping
from app.monitoring.observations import Observation, Traffic, observe, try_summarise
from app.serving.cache import LoadedModel, load_in_child
from app.serving.predictions import concatenate_rows, predict, predictions_of
from app.settings import MEGABYTE
from app.storage.store import Store
from app.tabular.options import ReadOptions
from app.tabular.readers.formats import is_plain_text
from app.tabular.rows.reader import Rows

# Switching threads costs more than a small request, so those run on the event loop.
_INLINE_MICROSECONDS = 500
# A thread cannot be stopped, and keeps the GIL while it parses. Whatever may take long,
# or unpack to more than it is, runs in a child process.
_THREAD_BYTES, _THREAD_MICROSECONDS = 262_144, 20_000


async def answer(
    state: AppState,
    ref: str,
    scope: Scope,
    receive: Receive,
    parser: RequestParser = read,
    level: float | None = None,
    options: ReadOptions | None = None,
) -> RawResponse:
    headers, lookups = dict(scope["headers"]), state.lookups
    # Every role may predict, so any valid key will do.
    caller = scope["caller"] = await lookups.caller(headers.get(b"authorization", b""))
    routing = await lookups.routing(caller.workspace, ref)
    destination = routing.choose()
    loaded = await lookups.load(ref, destination.record)
    settings = state.backend.settings
    raw = await receive_request(settings, scope, receive, headers, options)
    call = Call(raw, parser, level, destination.keeping, time_ns() // 1000)
    parsed = parser(loaded, raw) if len(raw.body) <= SMALL_BODY_BYTES else None
    if parsed and (rows := inline_rows(loaded, parsed[0])):
        outputs = await state.batcher.predict(loaded.model, rows)
        response, seen = call.answer(loaded, rows, outputs, parsed[1])
        state.traffic.observe(loaded, seen)
    else:
        response = await _answer_elsewhere(
            state, ref, scope, receive, loaded, call, parsed
        )
    if routing.shadow is not None:
        state.shadows.add(routing.shadow, ShadowRequest(raw, parser, call.received_at))
    return response


def inline_rows(loaded: LoadedModel, batches: Rows | Iterable[Rows]) -> Rows | None:
    """The rows, checked, if they are few enough to be scored on the event loop."""
    if (
        type(batches) is not Rows
        or len(batches.values) * loaded.row_cost > _INLINE_MICROSECONDS
    ):
        return None
    loaded.model.check_exposure(batches.values)
    return batches


@dataclass(slots=True)
class Call:
    """A prediction request, as a thread or a child process can take it over."""

    raw: RawRequest
    parser: RequestParser
    level: float | None
    keeping: Keeping | None
    received_at: int

    def read(
        self, loaded: LoadedModel, parsed: ParsedRequest | None
    ) -> tuple[Rows, ResponseWriter]:
        batches, write = parsed or self.parser(loaded, self.raw)
        return concatenate_rows(loaded, batches, self.keeping), write

    def answer(
        self, loaded: LoadedModel, rows: Rows, outputs: Floats2D, write: ResponseWriter
    ) -> tuple[RawResponse, Observation]:
        model = loaded.model
        seen = observe(model, rows, outputs, self.keeping, self.received_at)
        return write(loaded, predictions_of(model, rows, outputs, self.level)), seen


async def _answer_elsewhere(
    state: AppState,
    ref: str,
    scope: Scope,
    receive: Receive,
    loaded: LoadedModel,
    call: Call,
    parsed: ParsedRequest | None,
) -> RawResponse:
    """On a thread or in a child process, which also counts the rows."""

    def answer_if_quick() -> RawResponse | None:
        rows, write = call.read(loaded, parsed)
        if len(rows.values) * loaded.row_cost > _THREAD_MICROSECONDS:
            return None
        response, seen = call.answer(loaded, rows, predict(loaded.model, rows), write)
        state.traffic.observe(loaded, seen)
        return response

    async def answer_in_child(loaded: LoadedModel) -> RawResponse:
        response, traffic = await admission.run(
            scope,
            receive,
            state.limiters.large_predictions,
            lambda isolate: isolate(_answer, loaded.record, call),
            answer_bytes=lambda result: len(result[0][1]),
        )
        state.traffic.add(loaded.record, loaded.histograms, traffic)
        return response

    if _is_small_text(call.raw):
        limiter = state.limiters.small_predictions
        if response := await admission.run_briefly(scope, limiter, answer_if_quick):
            return response
    return await state.lookups.using_file(ref, loaded, answer_in_child)


def _is_small_text(raw: RawRequest) -> bool:
    is_form = FORM.encode() in raw.headers.get(b"content-type", b"").lower()
    return len(raw.body) <= _THREAD_BYTES and not is_form and is_plain_text(raw.body)


def _answer(
    store: Store, record: ModelRecord, call: Call
) -> tuple[RawResponse, Traffic | None]:
    loaded = load_in_child(store, record)
    rows, write = call.read(loaded, None)
    response, seen = call.answer(loaded, rows, predict(loaded.model, rows), write)
    if len(response[1]) > MAX_ANSWER_BYTES:
        limit = MAX_ANSWER_BYTES // MEGABYTE
        detail = f"The answer is larger than the limit of {limit} MB. Send fewer rows."
        raise TooLargeError("answer_too_large", detail)
    return response, try_summarise(loaded.histograms, [seen])
