"""Probes and metrics."""

from fastapi import Request
from fastapi.responses import PlainTextResponse

from app.api import metrics
from app.api.access import CurrentRequest, guarded_router, requires_role
from app.api.schemas import Health
from app.api.state import state_of
from app.errors import UnavailableError

router = guarded_router("operations")


@router.get("/healthz", openapi_extra=requires_role("public"))
async def check_health() -> Health:
    """Whether the process is alive."""
    return Health(status="ok")


@router.get("/readyz", openapi_extra=requires_role("public"))
def check_readiness(request: Request) -> Health:
    """Whether the database and the store can be reached, and the workers are warm."""
    state = state_of(request.scope)
    state.backend.database.check()
    state.backend.store.check()
    if not state.warmed():
        detail = "The workers are warming up. Jobs posted meanwhile will wait for them."
        raise UnavailableError("warming_up", detail)
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(context: CurrentRequest) -> PlainTextResponse:
    """Requests, jobs and the model cache, in Prometheus's text format."""
    text = context.state.recorder.render(context.state.jobs.counts())
    return PlainTextResponse(text, media_type=metrics.MEDIA_TYPE)
