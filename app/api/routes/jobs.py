"""/v1/jobs"""

from collections.abc import Callable
from typing import Annotated

import orjson
from fastapi import Body, Query, Response

from app.api.access import (
    CurrentRequest,
    IdempotencyKey,
    RequestContext,
    guarded_router,
)
from app.api.admission import while_connected
from app.api.formats import JSON
from app.api.json_bodies import posted_json
from app.api.schemas import Job, JobList, Paging
from app.db.jobs import JobRecord, JobStatus
from app.isolation.pool import Isolate
from app.jobs.contracts.payloads import JobKind
from app.limits import MAX_WAIT_SECONDS
from app.services.job_requests import PackedJobRequest
from app.services.submissions import Submissions

router = guarded_router("jobs")


async def submit(
    context: RequestContext, queue: Callable[[Submissions], JobRecord]
) -> Job:
    state = context.state

    def work(isolate: Isolate) -> Job:
        posted = posted_json(context.request, isolate)
        submissions = Submissions(state.backend, isolate, context.key_name, posted)
        return Job.of(queue(submissions))

    return await context.run(state.limiters.quick_tasks, work)


@router.post("/v1/jobs", status_code=202)
async def create_job(
    context: CurrentRequest,
    body: Annotated[PackedJobRequest, Body()],
    key: IdempotencyKey = None,
) -> Job:
    """Train a model. Whatever can be known to be wrong without training is a 422."""
    return await submit(
        context,
        lambda submissions: submissions.train(
            context.workspace, body, context.idempotent_json(key, body.json)
        ),
    )


@router.get("/v1/jobs", response_model=JobList)
def list_jobs(
    context: CurrentRequest,
    paging: Paging,
    status: JobStatus | None = None,
    kind: JobKind | None = None,
    model: Annotated[
        str | None,
        Query(
            description="A name for all its jobs, or any other ref for one version's."
        ),
    ] = None,
) -> Response:
    """The workspace's jobs, newest first."""
    page = context.state.jobs.page(context.workspace, paging, status, kind, model)
    items = [orjson.Fragment(Job.json_of(job)) for job in page.items]
    listing = {"items": items, "next_cursor": page.next_cursor}
    return Response(orjson.dumps(listing), media_type=JSON)


@router.get("/v1/jobs/{id}", response_model=Job)
async def get_job(
    context: CurrentRequest,
    id: str,
    wait: Annotated[
        float,
        Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for its end."),
    ] = 0,
) -> Response:
    """A job: as soon as it has ended, or else as it stands after `wait` seconds."""
    async with while_connected(context.request.receive):
        job = await context.state.jobs.wait(context.workspace, id, wait)
    return Response(Job.json_of(job), media_type=JSON)


@router.post("/v1/jobs/{id}/cancel")
def cancel_job(context: CurrentRequest, id: str) -> Job:
    """Cancel a queued or running job. It leaves nothing behind."""
    return Job.of(context.state.jobs.cancel(context.workspace, id, context.key_name))


@router.delete("/v1/jobs/{id}", status_code=204)
def delete_job(context: CurrentRequest, id: str) -> None:
    """Delete the record of a job that has ended. What it produced stays."""
    context.state.jobs.delete(context.workspace, id)
