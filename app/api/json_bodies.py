"""Reads the JSON bodies that FastAPI validates, and keeps large ones off the loop."""

import json
from functools import cache
from typing import Any

from fastapi import Request
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import MutableHeaders

from app.api import admission
from app.api.bodies import limit_body, read_body
from app.api.problems import body_error
from app.api.state import state_of
from app.errors import MalformedError
from app.isolation.pool import Isolate
from app.limits import MAX_JSON_BYTES
from app.storage.store import Store

_INLINE_BYTES = 8_192

_adapter = cache(TypeAdapter)


class _ReadRequest(Request):
    """FastAPI does not validate the fields of a model that it is given whole."""

    content: bytes
    validated: Any = None

    async def body(self) -> bytes:
        return self.content

    async def json(self) -> Any:
        return json.loads(self.content) if self.validated is None else self.validated


async def with_json_body(request: Request, body_type: Any) -> Request:
    """Read the body, and take it for JSON however it is labelled.

    `curl -d` calls its body a form. No cookie grants access, so this allows no CSRF.
    """
    scope, advice = request.scope, "Tables go to /v1/datasets."
    MutableHeaders(scope=scope)["content-type"] = "application/json"
    read = _ReadRequest(scope, request.receive)
    receive = limit_body(scope, request.receive, MAX_JSON_BYTES, advice)
    read.content = await read_body(scope, receive, MAX_JSON_BYTES)
    if len(read.content) > _INLINE_BYTES:
        read.validated = await admission.run(
            scope,
            request.receive,
            state_of(scope).limiters.quick_tasks,
            lambda isolate: isolate(_validate, body_type, read.content),
        )
    return read


def posted_json(request: Request, isolate: Isolate) -> str:
    """The body that `with_json_body` has read and found valid, as compact JSON."""
    content = (isinstance(request, _ReadRequest) and request.content) or b"{}"
    if len(content) > _INLINE_BYTES:
        return isolate(_compact, content)
    return _compact(None, content)


def _compact(_: Store | None, content: bytes) -> str:
    text = json.dumps(json.loads(content), ensure_ascii=False, separators=(",", ":"))
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return text.encode(errors="replace").decode()


def _validate(_: Store, body_type: Any, content: bytes) -> Any:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        detail = f"The body is not JSON: {error}."
        raise MalformedError("malformed_json", detail) from None
    try:
        return _adapter(body_type).validate_python(document)
    except ValidationError as error:
        raise body_error(error, document) from None
