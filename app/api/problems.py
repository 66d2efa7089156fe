"""Turns every failure into an RFC 9457 problem."""

import asyncio
import json
import logging
import traceback
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from app import errors
from app.limits import MAX_SPEC_DEPTH
from app.runtime import logs
from app.spec.wording import MUST_BE, plain_message

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

_STATUSES: dict[type[Exception], int] = {
    errors.MalformedError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.RequestTimeoutError: 408,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.UnsupportedTypeError: 415,
    errors.InvalidInputError: 422,
    errors.QueueFullError: 429,
    errors.HeadTooLargeError: 431,
    errors.UnavailableError: 503,
    errors.DiskFullError: 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "1"},
}
_FAULTS_LISTED = 20
# Room for a file's screenful of faults, and the remedies that follow them.
_MAX_TEXT_LENGTH = 8_000


class Fault(BaseModel):
    loc: list[str | int] = Field(description="The path to the field.")
    msg: str


class Problem(BaseModel):
    status: int
    title: str
    detail: str = Field(description="The cause, and the way out.")
    code: str = Field(description="A stable name for this kind of problem.")
    errors: list[Fault] = []


class InvalidFieldsError(errors.InvalidInputError):
    """A request that does not fit its schema, with each field's path and fault."""

    faults: list[tuple[errors.Location, str]]


def problem_response(error: BaseException) -> Response:
    _release_frames(error)
    if isinstance(error, errors.CoveyError):
        kinds = type(error).__mro__
        status = next((_STATUSES[kind] for kind in kinds if kind in _STATUSES), 500)
        if status >= 500:
            log.warning("%s", error, extra={"cause": error.__cause__})
        faults = [(error.loc, error.detail)] if error.loc else []
        faults = error.faults if isinstance(error, InvalidFieldsError) else faults
        return _respond(status, error.code, error.detail, faults)
    if isinstance(error, RequestValidationError):
        return problem_response(_validation_error(error.errors(), error.body))
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        detail = f"{error.detail}. /openapi.json lists the routes and what they take."
        response = _respond(error.status_code, code, detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, ClientDisconnect):
        return _respond(400, "incomplete_body", "The connection closed mid-request.")
    if isinstance(error, asyncio.CancelledError):  # uvicorn has waited long enough.
        return _respond(503, "shutting_down", "The server is stopping. Send it again.")
    log.error("A request failed", exc_info=error)
    detail = f"Covey failed. Its log has the cause, under {logs.request_id.get()}."
    return _respond(500, "internal_error", detail)


def _release_frames(error: BaseException | None) -> None:
    """They hold the request's body, in a cycle that is seldom collected."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def body_error(error: ValidationError, body: Any) -> errors.CoveyError:
    """For a body that was validated outside FastAPI."""
    found = error.errors(include_input=False)[:_FAULTS_LISTED]
    return _validation_error([f | {"loc": ("body", *f["loc"])} for f in found], body)


def _validation_error(found: Sequence[Any], body: Any) -> errors.CoveyError:
    faults: list[tuple[errors.Location, str]] = []
    for fault in found[:_FAULTS_LISTED]:
        source, *path = fault["loc"]
        if fault["type"] == "json_invalid":
            detail = f"The body is not JSON: {fault['ctx']['error']} at byte {path[0]}."
            return errors.MalformedError("malformed_json", detail)
        if fault["type"].startswith("recursion"):
            detail = f"'spec' is nested too deep: the limit is {MAX_SPEC_DEPTH}."
            return errors.InvalidInputError("invalid_request", detail, ("spec",))
        if source == "body":
            path = _path_in(body, path, missing=fault["type"] == "missing")
        if fault["type"] == "union_tag_invalid":
            path.append(fault["ctx"]["discriminator"].strip("'"))
        faults.append((tuple(path), plain_message(fault)))
    faults = _one_for_each_field(faults)
    detail = " ".join(
        f"{'.'.join(map(str, path)) or 'body'}: {message.rstrip('.')}"
        + ("" if message.endswith("?") else ".")
        for path, message in faults[:3]
    )
    error = InvalidFieldsError("invalid_request", detail)
    error.faults = faults
    return error


def _one_for_each_field(
    faults: list[tuple[errors.Location, str]],
) -> list[tuple[errors.Location, str]]:
    """A field that takes several forms has a fault for each of them.

    If one lies within the field, that form was meant. Otherwise all are named.
    """
    outer = {path[:length] for path, _ in faults for length in range(len(path))}
    merged: dict[errors.Location, str] = {}
    for path, message in dict.fromkeys(faults):
        is_form = message.startswith(MUST_BE)
        if is_form and path in merged:
            merged[path] += f", or {message.removeprefix(MUST_BE)}"
        elif not (is_form and path in outer):
            merged.setdefault(path, message)
    return list(merged.items())


def _path_in(body: Any, steps: list[str | int], *, missing: bool) -> list[str | int]:
    """An error's `loc`, without the names of union branches that pydantic adds."""
    path = []
    for step in steps[:-1] if missing else steps:
        if (isinstance(body, dict) and step in body) or (
            isinstance(body, list) and isinstance(step, int) and step < len(body)
        ):
            path.append(step)
            body = body[step]  # type: ignore[index]
    return path + steps[-1:] if missing else path


def _respond(
    status: int,
    code: str,
    detail: str,
    faults: Sequence[tuple[Sequence[str | int], str]] = (),
) -> Response:
    problem = {
        "status": status,
        "title": HTTPStatus(status).phrase,
        "detail": detail[:_MAX_TEXT_LENGTH],
        "code": code,
    }
    if faults:
        problem["errors"] = [{"loc": p, "msg": m[:_MAX_TEXT_LENGTH]} for p, m in faults]
    # Unlike orjson, `json` can echo a lone surrogate from the request.
    return Response(json.dumps(problem), status, _HEADERS.get(status), MEDIA_TYPE)
