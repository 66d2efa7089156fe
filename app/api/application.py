"""Assembles the routes into one ASGI app."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Lifespan

from app.api import openapi
from app.api.gateway import Gateway
from app.api.problems import problem_response
from app.api.routes import (
    aliases,
    console,
    datasets,
    events,
    exports,
    insights,
    jobs,
    keys,
    models,
    monitoring,
    operations,
    protocols,
    pruning,
    reference,
    versions,
    webhooks,
)
from app.errors import CoveyError


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return openapi.complete(super().openapi())


def create_app(lifespan: Lifespan[FastAPI]) -> Gateway:
    """`lifespan` must yield the state `{"covey": AppState}`."""
    api = _Api(
        title="Covey",
        summary="Trains and serves ensemble models.",
        version=version("covey"),
        lifespan=lifespan,
        openapi_url=None,  # `routes/reference.py` serves the document and its page.
        # Generated clients need short operation ids, and one schema for each type.
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    for module in (
        datasets,
        jobs,
        models,
        versions,
        aliases,
        pruning,
        insights,
        monitoring,
        exports,
        protocols,
        events,
        webhooks,
        keys,
        operations,
        console,
        reference,
    ):
        api.include_router(module.router)
    expected = (CoveyError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*expected, Exception):
        api.add_exception_handler(kind, _on_error)
    return Gateway(api)


async def _on_error(_: Request, error: Exception) -> Response:
    return problem_response(error)
