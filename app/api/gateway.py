"""The outermost ASGI app: it counts and logs requests, and short-cuts predictions."""

import asyncio
import json
import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from time import perf_counter
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import predict
from app.api.admission import HELD
from app.api.formats import JSON
from app.api.pacing import Pacer
from app.api.problems import problem_response
from app.api.state import state_of
from app.ids import new_id
from app.runtime import logs
from app.settings import MEGABYTE

log = logging.getLogger(__name__)

_PREDICT = re.compile("/v1/models/([^/]+)/predict").fullmatch
_VALID_REQUEST_ID = re.compile(rb"[\w.:-]{1,128}").fullmatch
_OPEN_INFERENCE = re.compile("/v2(/|$)").match
_PREDICTIONS = ("predict", "infer", "infer_with_version", "invoke")
_LOGGED_ONLY_ON_ERROR = {
    *("check_health", "check_readiness", "check_server_live", "check_server_ready"),
    *("get_metrics", *_PREDICTIONS),
}


class Gateway:
    """Answers plain predictions itself, and passes every other request to FastAPI.

    FastAPI's routing and middleware cost more than a whole prediction. On this fast
    path a request gets an id and a log line only if it fails. A prediction with a
    query string takes the ordinary route to the same code.
    """

    def __init__(self, api: ASGIApp) -> None:
        self.api = api
        # By workspace. Requests with no known key share those of None.
        self._requests: dict[str | None, Pacer] = defaultdict(Pacer)
        self._pieces: dict[str | None, Pacer] = defaultdict(Pacer)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.api(scope, receive, send)
        started = perf_counter()
        if (ref := plain_prediction_ref(scope)) is None:
            if _OPEN_INFERENCE(scope["path"]):
                send = _with_protocol_errors(send)
            return await _run_instrumented(self._paced, started, scope, receive, send)

        state = state_of(scope)
        try:
            headers, body = await predict.answer(state, ref, scope, receive)
        except (Exception, asyncio.CancelledError) as error:
            scope["operation"] = "predict"
            return await _run_instrumented(
                _error_app(error), started, scope, receive, send
            )
        headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        if HELD in scope:
            async with scope[HELD]:
                await _send_in_pieces(
                    send, {"type": "http.response.body", "body": body}
                )
        else:
            await send({"type": "http.response.body", "body": body})
        state.last_prediction.mark()
        return state.recorder.count("predict", 200, perf_counter() - started)

    async def _paced(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Arrivals, departures and the pieces of long answers wait their turn."""
        authorization = dict(scope["headers"]).get(b"authorization", b"")
        workspace = state_of(scope).lookups.known_workspace(authorization)
        requests, pieces = self._requests[workspace], self._pieces[workspace]

        async def receive_in_turn() -> Message:
            message = await receive()
            if message["type"] == "http.disconnect":
                await requests.wait()
            return message

        async def send_in_turn(message: Message) -> None:
            if message.get("more_body"):
                await pieces.wait()
            await send(message)

        await requests.wait()
        await self.api(scope, receive_in_turn, send_in_turn)


def plain_prediction_ref(scope: Mapping[str, Any]) -> str | None:
    if scope["method"] != "POST" or scope["query_string"]:
        return None
    match = _PREDICT(scope["path"])
    return None if match is None else match[1]


async def _send_in_pieces(send: Send, message: Message) -> None:
    """So that a request stays open, and counted, while its answer is in memory."""
    body, start = message.get("body", b""), 0
    while len(body) - start > MEGABYTE:
        piece = body[start : start + MEGABYTE]
        await send({**message, "body": piece, "more_body": True})
        await asyncio.sleep(0)  # `send` waits only for a client that reads slowly.
        start += MEGABYTE
    await send({**message, "body": body[start:]} if start else message)


def _error_app(error: BaseException) -> ASGIApp:
    return lambda scope, receive, send: problem_response(error)(scope, receive, send)


def _with_protocol_errors(send: Send) -> Send:
    """A `send` that turns a problem into the Open Inference Protocol's `{error}`."""
    failure: Message | None = None

    async def send_translated(message: Message) -> None:
        nonlocal failure
        if message.get("status", 200) >= 400:
            failure = message
            return
        if failure is not None:
            body = json.dumps({"error": json.loads(message["body"])["detail"]}).encode()
            headers = MutableHeaders(scope=failure)
            headers.update({"content-type": JSON, "content-length": str(len(body))})
            await send(failure)
            message["body"] = body
        await send(message)

    return send_translated


async def _run_instrumented(
    app: ASGIApp, started: float, scope: Scope, receive: Receive, send: Send
) -> None:
    given = dict(scope["headers"]).get(b"x-request-id", b"")
    request_id = given.decode() if _VALID_REQUEST_ID(given) else new_id("req")
    logs.request_id.set(request_id)
    status = 0

    async def send_with_id(message: Message) -> None:
        nonlocal status
        if message["type"] == "http.response.start":
            status = message["status"]
            message["headers"] = [
                *message["headers"],
                (b"x-request-id", request_id.encode()),
                (b"x-content-type-options", b"nosniff"),
            ]
        await _send_in_pieces(send, message)

    try:
        await app(scope, receive, send_with_id)
    except asyncio.CancelledError as error:
        if status:
            raise
        await problem_response(error)(scope, receive, send_with_id)
    except Exception:
        # Starlette raises again what it has already answered, and we logged, as a 500.
        if status != 500:
            raise
    finally:
        if HELD in scope:
            await scope[HELD].aclose()
        seconds = perf_counter() - started
        operation = scope.get("operation", "other")
        state_of(scope).recorder.count(operation, status, seconds)
        if status == 200 and operation in _PREDICTIONS:
            state_of(scope).last_prediction.mark()
        if status >= 400 or operation not in _LOGGED_ONLY_ON_ERROR:
            fields = {
                "method": scope["method"],
                "path": scope["path"],
                "status": status,
            }
            log.info("request", extra=fields | {"seconds": round(seconds, 4)})
