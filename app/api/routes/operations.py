"""Probes and metrics."""

from fastapi import Request
from fastapi.responses import PlainTextResponse

from app.api import drift_metrics, metrics
from app.api.access import CurrentRequest, guarded_router, requires_role
from app.api.schemas import Health
from app.api.state import state_of
from app.db.keys import DEFAULT_WORKSPACE
from app.errors import UnavailableError
from app.services.monitoring.monitors import Monitors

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
    """Requests, jobs, the model cache and drift, in Prometheus's text format.

    Drift is that of the key's workspace. Admins of `default` see every workspace's.
    """
    state, caller = context.state, context.request.scope["caller"]
    sees_all = (caller.workspace, caller.role) == (DEFAULT_WORKSPACE, "admin")
    states = Monitors(state.backend).alert_states(
        None if sees_all else caller.workspace
    )
    text = state.recorder.render(state.jobs.counts()) + drift_metrics.render(states)
    return PlainTextResponse(text, media_type=metrics.MEDIA_TYPE)
