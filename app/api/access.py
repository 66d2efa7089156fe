"""Guards every route: the key and its role are checked before the body is read."""

import asyncio
import hashlib
import inspect
from collections.abc import Callable, Coroutine, Generator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Annotated, Any, BinaryIO, Literal

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json

from app.api import admission
from app.api.bodies import receive_request
from app.api.json_bodies import with_json_body
from app.api.parameters import EndpointParameters
from app.api.request_rows import RawRequest
from app.api.state import AppState, state_of
from app.db.idempotency import IdempotentRequest
from app.db.keys import Role
from app.errors import FileMissingError, InvalidInputError
from app.isolation.pool import Isolate
from app.runtime.fair_limiter import FairLimiter
from app.spec.base import suggest
from app.tabular.options import ReadOptions

Access = Role | Literal["public"]
type _Handler = Callable[[Request], Coroutine[Any, Any, Response]]


def requires_role(role: Access) -> dict[str, Any]:
    """A route's `openapi_extra`, where it departs from `role_of`'s default."""
    return {"x-role": role}


def role_of(method: str, operation: dict[str, Any]) -> Access:
    role: Access = operation.get("x-role", "read" if method == "GET" else "write")
    return role


class GuardedRoute(APIRoute):
    """Checks the key, its role and the query's names before FastAPI's handler runs."""

    def get_route_handler(self) -> _Handler:
        handle = super().get_route_handler()
        if not inspect.iscoroutinefunction(self.endpoint):
            handle = _in_turn(handle)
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
            admission.admit(scope)
            if parameters.body_type is not None:
                request = await with_json_body(request, parameters.body_type)
            try:
                return await handle(request)
            except FileMissingError:
                if request.method != "GET" and parameters.body_type is None:
                    raise  # Its body cannot be read again.
                # If the request raced with a delete, a retry gives the 404.
                return await handle(request)

        return guard


def _in_turn(handle: _Handler) -> _Handler:
    """For an endpoint that FastAPI runs on its own threads, which are few."""

    async def handle_in_turn(request: Request) -> Response:
        caller = request.scope.get("caller")
        queries = state_of(request.scope).limiters.queries
        async with AsyncExitStack() as turn:
            async with admission.while_connected(request.receive):
                workspace = caller.workspace if caller else ""
                await turn.enter_async_context(queries.holding(workspace))
            return await handle(request)

    return handle_in_turn


def guarded_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=GuardedRoute)


@dataclass(frozen=True)
class RequestContext:
    """An authenticated request, with its caller's workspace and the services."""

    request: Request
    workspace: str
    key_name: str
    state: AppState

    async def run[T](
        self,
        limiter: FairLimiter,
        work: Callable[[Isolate], T],
        *,
        answer_bytes: Callable[[T], int] | None = None,
        extra_seconds: float = 0,
        extra_bytes: int = 0,
    ) -> T:
        """`admission.run`, for this request."""
        return await admission.run(
            self.request.scope,
            self.request.receive,
            limiter,
            work,
            answer_bytes=answer_bytes,
            extra_seconds=extra_seconds,
            extra_bytes=extra_bytes,
        )

    async def receive_rows(
        self, options: ReadOptions | None, own_limit: tuple[int, str] | None = None
    ) -> RawRequest:
        scope, settings = self.request.scope, self.state.backend.settings
        headers, receive = dict(scope["headers"]), self.request.receive
        return await receive_request(
            settings, scope, receive, headers, options, own_limit
        )

    def close_when_sent[T: Generator[bytes] | BinaryIO](self, source: T) -> T:
        """A response that is abandoned would leave it open until garbage collection."""
        held = admission.admit(self.request.scope)
        held.push_async_callback(asyncio.to_thread, source.close)
        return source

    async def hold(self, limiter: FairLimiter) -> None:
        await admission.hold(self.request.scope, limiter)

    def idempotent(
        self, idempotency_key: str | None, content: object = None
    ) -> IdempotentRequest | None:
        """The key, with a fingerprint of the path and `content` (usually the body)."""
        return self.idempotent_json(idempotency_key, to_json(content))

    def idempotent_json(
        self, idempotency_key: str | None, content: bytes
    ) -> IdempotentRequest | None:
        if idempotency_key is None:
            return None
        request = b"[%s,%s]" % (to_json(self.request.scope["path"]), content)
        return IdempotentRequest(idempotency_key, hashlib.sha256(request).hexdigest())


async def _request_context(request: Request) -> RequestContext:
    caller, state = request.scope["caller"], state_of(request.scope)
    return RequestContext(request, caller.workspace, caller.key_name, state)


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
