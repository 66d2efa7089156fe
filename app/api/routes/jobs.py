"""/v1/jobs"""

from collections.abc import Callable
from typing import Annotated

from fastapi import Query

from app.api.access import (
    CurrentRequest,
    IdempotencyKey,
    RequestContext,
    guarded_router,
)
from app.api.admission import while_connected
from app.api.schemas import Job, JobList, Paging
from app.db.jobs import JobRecord, JobStatus
from app.limits import MAX_WAIT_SECONDS
from app.services.submissions import JobRequest, Submissions

router = guarded_router("jobs")


async def submit(
    context: RequestContext, queue: Callable[[Submissions], JobRecord]
) -> Job:
    state = context.state
    job = await context.run(
        state.limiters.quick_tasks,
        lambda isolate: queue(Submissions(state.backend, isolate, context.key_name)),
    )
    return Job.of(job)


@router.post("/v1/jobs", status_code=202)
async def create_job(
    context: CurrentRequest, body: JobRequest, key: IdempotencyKey = None
) -> Job:
    """Train a model. Whatever can be known to be wrong without training is a 422."""
    return await submit(
        context,
        lambda submissions: submissions.train(
            context.workspace, body, context.idempotent(key, body)
        ),
    )


@router.get("/v1/jobs")
def list_jobs(
    context: CurrentRequest, paging: Paging, status: JobStatus | None = None
) -> JobList:
    """The workspace's jobs, newest first."""
    page = context.state.jobs.page(context.workspace, paging, status)
    return JobList(items=list(map(Job.of, page.items)), next_cursor=page.next_cursor)


@router.get("/v1/jobs/{id}")
async def get_job(
    context: CurrentRequest,
    id: str,
    wait: Annotated[
        float,
        Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for its end."),
    ] = 0,
) -> Job:
    """A job: as soon as it has ended, or else as it stands after `wait` seconds."""
    async with while_connected(context.request.receive):
        return Job.of(await context.state.jobs.wait(context.workspace, id, wait))


@router.post("/v1/jobs/{id}/cancel")
def cancel_job(context: CurrentRequest, id: str) -> Job:
    """Cancel a queued or running job. It leaves nothing behind."""
    return Job.of(context.state.jobs.cancel(context.workspace, id))


@router.delete("/v1/jobs/{id}", status_code=204)
def delete_job(context: CurrentRequest, id: str) -> None:
    """Delete the record of a job that has ended. What it produced stays."""
    context.state.jobs.delete(context.workspace, id)
