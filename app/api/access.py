"""Guards every route: the key and its role are checked before the body is read."""

import hashlib
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json
from starlette.datastructures import MutableHeaders

from app.api.bodies import limit_body
from app.api.parameters import EndpointParameters
from app.api.state import AppState, state_of
from app.db.idempotency import IdempotentRequest
from app.db.keys import Role
from app.errors import FileMissingError, InvalidInputError
from app.limits import MAX_JSON_BYTES
from app.spec.base import suggest

Access = Role | Literal["public"]


def requires_role(role: Access) -> dict[str, Any]:
    """A route's `openapi_extra`, where it departs from `role_of`'s default."""
    return {"x-role": role}


def role_of(method: str, operation: dict[str, Any]) -> Access:
    role: Access = operation.get("x-role", "read" if method == "GET" else "write")
    return role


class GuardedRoute(APIRoute):
    """Checks the key, its role and the query's names before FastAPI's handler runs."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        role = role_of(min(self.methods or ()), self.openapi_extra or {})
        parameters = EndpointParameters.of(self.endpoint, self.path)

        async def guard(request: Request) -> Response:
            scope = request.scope
            scope["operation"] = self.name
            if role == "public":
                return await handle(request)
            authorization = dict(scope["headers"]).get(b"authorization", b"")
            scope["caller"] = await state_of(scope).lookups.caller(authorization)
            scope["caller"].require(role)
            _reject_unknown_parameters(request, parameters.query_names)
            if parameters.has_json_body:
                request = await _as_json(request)
            try:
                return await handle(request)
            except FileMissingError:
                if request.method != "GET" and not parameters.has_json_body:
                    raise  # Its body cannot be read again.
                # If the request raced with a delete, a retry gives the 404.
                return await handle(request)

        return guard


def guarded_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=GuardedRoute)


@dataclass(frozen=True)
class RequestContext:
    """An authenticated request, with its caller's workspace and the services."""

    request: Request
    workspace: str
    state: AppState

    def idempotent(
        self, idempotency_key: str | None, content: object = None
    ) -> IdempotentRequest | None:
        """The key, with a fingerprint of the path and `content` (usually the body)."""
        if idempotency_key is None:
            return None
        request = to_json([self.request.scope["path"], content])
        return IdempotentRequest(idempotency_key, hashlib.sha256(request).hexdigest())


async def _request_context(request: Request) -> RequestContext:
    return RequestContext(
        request, request.scope["caller"].workspace, state_of(request.scope)
    )


CurrentRequest = Annotated[RequestContext, Depends(_request_context)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="For 24 hours, a repeat of this request with the same key creates "
        "nothing, and answers with what the first one created.",
    ),
]


def _reject_unknown_parameters(request: Request, known: frozenset[str]) -> None:
    for name in request.query_params:
        if name not in known:
            hint = suggest(name, sorted(known)) if known else "This route takes none."
            detail = f"Unknown query parameter '{name}'. {hint}"
            raise InvalidInputError("invalid_request", detail, (name,))


async def _as_json(request: Request) -> Request:
    """Read the body, and take it for JSON however it is labelled.

    `curl -d` calls its body a form. No cookie grants access, so this allows no CSRF.
    """
    MutableHeaders(scope=request.scope)["content-type"] = "application/json"
    advice = "Tables go to /v1/datasets."
    receive = limit_body(request.scope, request.receive, MAX_JSON_BYTES, advice)
    request = Request(request.scope, receive)
    await request.body()
    return request
