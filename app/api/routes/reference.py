"""/docs: Swagger UI, served from its Python package, so that it needs no internet."""

from importlib.metadata import distribution

from fastapi import Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.staticfiles import StaticFiles

from app.api.access import guarded_router, requires_role

router = guarded_router("reference")

_FILES = StaticFiles(
    directory=str(distribution("fastapi-offline").locate_file("fastapi_offline/static"))
)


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
