"""A model's live traffic: its drift, its outcomes and its kept rows."""

from datetime import timedelta
from functools import partial
from typing import Annotated

from fastapi import Body, Query, Response

from app.api import admission
from app.api.access import (
    CurrentRequest,
    IdempotencyKey,
    RequestContext,
    guarded_router,
)
from app.api.formats import JSON
from app.api.openapi import rows_body
from app.api.read_options import QueryOptions
from app.api.request_rows import read_batches
from app.api.routes.jobs import submit
from app.api.routes.models import Ref
from app.api.schemas import Job
from app.db.repository import now
from app.errors import InvalidInputError
from app.monitoring.keeping import MonitorSettings
from app.monitoring.report import TimeRange
from app.monitoring.report_schema import Moment, Monitor, Step
from app.services.monitoring.kept_datasets import TrafficRequest, submit_traffic_job
from app.services.monitoring.monitors import Monitors
from app.services.monitoring.outcomes import Outcomes, OutcomesReceipt

router = guarded_router("monitoring")

_USUAL_TIME = timedelta(days=30)
_SHADOWS_S = 5


@router.get("/v1/models/{ref}/monitor", response_model=Monitor)
async def get_monitor(
    context: CurrentRequest,
    ref: Ref,
    since: Annotated[
        Moment | None, Query(description="By default 30 days before `until`.")
    ] = None,
    until: Annotated[Moment | None, Query(description="By default now.")] = None,
    step: Annotated[Step, Query(description="A period's length, in UTC.")] = "day",
) -> Response:
    """A version's drift and live accuracy: in all, by period, and against others."""
    await _store_recent(context, ref)
    until = until or now()
    since = since or until - _USUAL_TIME
    if since > until:
        raise InvalidInputError(
            "invalid_request", "'since' is after 'until'.", ("since",)
        )
    times, monitors = TimeRange(since, until, step), Monitors(context.state.backend)
    body = await context.run(
        context.state.limiters.analyses,
        partial(monitors.report_json, context.workspace, ref, times),
        answer_bytes=len,
    )
    return Response(body, media_type=JSON)


@router.put("/v1/models/{ref}/monitor")
def set_monitor(
    context: CurrentRequest, ref: Ref, body: MonitorSettings
) -> MonitorSettings:
    """Say what to keep of the predictions of every version of this name."""
    Monitors(context.state.backend).set(context.workspace, ref, body)
    return body


@router.post("/v1/models/{ref}/outcomes", openapi_extra=rows_body("PredictRequest"))
async def add_outcomes(
    context: CurrentRequest,
    ref: Ref,
    options: QueryOptions,
    predicted_before: Annotated[
        Moment | None,
        Query(description="For ids that have been scored again since this time."),
    ] = None,
) -> OutcomesReceipt:
    """Join what really happened to the kept predictions of every version of this name.

    The body is as for `predict`, and holds the id column and the target.
    """
    state, raw = context.state, await context.receive_rows(options)
    await _store_recent(context, ref)
    return await context.run(
        state.limiters.outcomes,
        lambda isolate: Outcomes(state.backend, isolate).add(
            context.workspace, ref, partial(read_batches, raw), predicted_before
        ),
    )


@router.post("/v1/models/{ref}/traffic", status_code=202)
async def create_traffic_dataset(
    context: CurrentRequest,
    ref: Ref,
    body: Annotated[TrafficRequest | None, Body()] = None,
    key: IdempotencyKey = None,
) -> Job:
    """Make a dataset to retrain on, of this name's kept rows and their outcomes."""
    await _store_recent(context, ref)
    request = body or TrafficRequest()
    return await submit(
        context,
        lambda submissions: submit_traffic_job(
            submissions,
            context.workspace,
            ref,
            request,
            context.idempotent(key, request),
        ),
    )


async def _store_recent(context: RequestContext, ref: str) -> None:
    """So that the answer covers every prediction that this process has made."""
    state, workspace = context.state, context.workspace
    name = (await state.lookups.routing(workspace, ref)).main.record.name
    await state.shadows.catch_up(_SHADOWS_S, (workspace, name))
    flush = partial(state.traffic.flush, (workspace, name))
    await admission.run_briefly(context.request.scope, state.limiters.queries, flush)
