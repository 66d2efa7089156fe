"""The console's static files. They need no key: the pages ask for one."""

from importlib.metadata import distribution
from pathlib import Path

from fastapi import Request, Response

from app.api.access import guarded_router, requires_role
from app.api.static_files import CachedFiles

router = guarded_router("console")

_PAGES = CachedFiles(directory=Path(__file__).parents[2] / "console")
_PLOTLY = CachedFiles(
    directory=str(distribution("plotly").locate_file("plotly/package_data"))
)
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self' 'unsafe-inline'",  # Plotly adds <style> elements of its own.
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    # Browsers check the ETag each time, so an upgrade never mixes old and new modules.
    "Cache-Control": "no-cache",
}


@router.get("/", include_in_schema=False, openapi_extra=requires_role("public"))
async def get_console(request: Request) -> Response:
    return await _send(_PAGES, "index.html", request)


@router.get(
    "/console/{path:path}",
    include_in_schema=False,
    openapi_extra=requires_role("public"),
)
async def get_console_file(request: Request, path: str) -> Response:
    return await _send(_PLOTLY if path == "plotly.min.js" else _PAGES, path, request)


async def _send(files: CachedFiles, path: str, request: Request) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response
