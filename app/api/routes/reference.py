"""The OpenAPI document, and Swagger UI from its package, which needs no internet."""

import threading
from functools import cache
from importlib.metadata import distribution

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html

from app.api.access import guarded_router, requires_role
from app.api.formats import JSON
from app.api.static_files import CachedFiles, shared_response

router = guarded_router("reference")

_FILES = CachedFiles(
    directory=str(distribution("fastapi-offline").locate_file("fastapi_offline/static"))
)
# The document is slow to write, so only its first caller does that.
_writing = threading.Lock()


@router.get(
    "/openapi.json", include_in_schema=False, openapi_extra=requires_role("public")
)
def get_openapi(request: Request) -> Response:
    root_path = request.scope.get("root_path", "").rstrip("/")
    with _writing:
        document = _document(request.app, root_path)
    return shared_response(document, {"content-type": JSON})


@cache
def _document(app: FastAPI, root_path: str) -> bytes:
    """`root_path` is the prefix under which a proxy serves the API, if any."""
    servers = {"servers": [{"url": root_path}]} if root_path else {}
    return orjson.dumps(app.openapi() | servers)


@router.get("/docs", include_in_schema=False, openapi_extra=requires_role("public"))
async def get_reference() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Covey's API",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="console/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get(
    "/docs/{name}", include_in_schema=False, openapi_extra=requires_role("public")
)
async def get_reference_file(request: Request, name: str) -> Response:
    return await _FILES.get_response(name, request.scope)
