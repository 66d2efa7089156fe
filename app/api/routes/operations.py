"""Probes and metrics."""

from fastapi import Request
from fastapi.responses import PlainTextResponse

from app.api import metrics
from app.api.access import CurrentCall, guarded_router, needs
from app.api.runtime import runtime_of
from app.api.schemas import Health
from app.errors import UnavailableError

router = guarded_router("operations")


@router.get("/healthz", openapi_extra=needs("public"))
async def check_health() -> Health:
    """Whether the process is alive."""
    return Health(status="ok")


@router.get("/readyz", openapi_extra=needs("public"))
def check_readiness(request: Request) -> Health:
    """Whether the database and the store can be reached, and the workers are warm."""
    runtime = runtime_of(request.scope)
    runtime.backend.database.check()
    runtime.backend.store.check()
    if not runtime.workers_warmed():
        detail = "The workers are warming up. Jobs posted meanwhile will wait for them."
        raise UnavailableError("warming_up", detail)
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(call: CurrentCall) -> PlainTextResponse:
    """Requests, jobs and the model cache, in Prometheus's text format."""
    text = call.runtime.meter.render(call.runtime.jobs.counts())
    return PlainTextResponse(text, media_type=metrics.MEDIA_TYPE)
