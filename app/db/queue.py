"""The jobs table as a queue.

A claim gives one attempt a fencing token and a lease. Every later write needs the job
to be running under that token, so a cancelled or replaced attempt changes nothing.
"""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, bindparam, func, select

from app.db import events, folders
from app.db.clock import DatabaseClock
from app.db.database import signal_on_commit
from app.db.repository import now
from app.db.signals import JOB_ENDED, JOB_QUEUED
from app.db.tables import job_payloads, jobs, models
from app.ids import new_id
from app.jobs.contracts.messages import Failure, Progress
from app.jobs.contracts.payloads import EncodedPayload, JobResult


@dataclass(frozen=True)
class Attempt:
    job_id: str
    workspace: str
    # Also names the folder that the attempt may write, so no two write the same one.
    token: str
    number: int
    dataset_id: str
    time_limit_s: float | None


def _starved_jobs() -> sa.Select[tuple[str]]:
    """The oldest waiting job of each workspace that has none running.

    Only the oldest, so that two servers that claim at once cannot each start one.
    """
    queued, running = jobs.alias("queued"), jobs.alias("running")
    served = select(running.c.workspace).where(running.c.status == "running")
    return (
        select(func.min(queued.c.id))
        .where(queued.c.status == "queued", queued.c.workspace.not_in(served))
        .group_by(queued.c.workspace)
    )


def _next_job(*, only_starved: bool) -> sa.ScalarSelect[str]:
    """Fair scheduling: the oldest job of the workspace with the fewest running.

    Ties go to the workspace that last started a job longest ago.
    """
    waiting, other = jobs.alias("waiting"), jobs.alias("other")
    same_workspace = other.c.workspace == waiting.c.workspace
    running = select(func.count()).where(same_workspace, other.c.status == "running")
    last_served = select(func.max(other.c.started_at)).where(same_workspace)
    eligible = waiting.c.id.in_(_STARVED) if only_starved else sa.true()
    return (
        select(waiting.c.id)
        .where(waiting.c.status == "queued", eligible)
        .order_by(
            running.scalar_subquery(),
            last_served.scalar_subquery().nulls_first(),
            waiting.c.id,
        )
        .limit(1)
        .with_for_update(skip_locked=True)
        .scalar_subquery()
    )


_ATTEMPT = jobs.c["id", "workspace", "token", "attempts", "dataset_id", "time_limit_s"]
_LEASE_END = DatabaseClock() + bindparam("lease_s", type_=sa.Double)
_STARVED = _starved_jobs()
_START = (
    jobs.update()
    .values(
        status="running",
        stage="starting",
        attempts=jobs.c.attempts + 1,
        lease_ends=_LEASE_END,
    )
    .returning(*_ATTEMPT)
)
_CLAIM = _START.where(jobs.c.id == _next_job(only_starved=False))
_CLAIM_STARVED = _START.where(jobs.c.id == _next_job(only_starved=True))
_PAYLOAD = select(jobs.c.kind, job_payloads.c.document).where(
    jobs.c.id == bindparam("job"), job_payloads.c.job_id == jobs.c.id
)
_HAS_TOKEN = (jobs.c.id == bindparam("job"), jobs.c.token == bindparam("held"))
_OWNED = (*_HAS_TOKEN, jobs.c.status == "running")
_UPDATE_IF_OWNED = jobs.update().where(*_OWNED)
_LOCK_IF_OWNED = select(jobs.c.id).where(*_OWNED).with_for_update()
_RENEW = _UPDATE_IF_OWNED.values(lease_ends=_LEASE_END)
_ENDED = (
    select(*jobs.c["kind", "key_name", "model_name", "model_id"], models.c.version)
    .outerjoin_from(jobs, models, jobs.c.model_id == models.c.id)
    .where(jobs.c.id == bindparam("job"))
)


def starved(connection: Connection) -> set[str]:
    """The ids of the jobs that a claim with `only_starved` chooses from."""
    return set(connection.scalars(_STARVED))


def claim(
    connection: Connection, lease_s: float, *, only_starved: bool = False
) -> tuple[Attempt, EncodedPayload] | None:
    """Start an attempt at the next job, if any waits."""
    values = {"token": new_id("files"), "started_at": now(), "lease_s": lease_s}
    row = connection.execute(_CLAIM_STARVED if only_starved else _CLAIM, values).first()
    if row is None:
        return None
    attempt = Attempt(*row)
    folders.mark_orphaned(connection, attempt.token)
    payload = connection.execute(_PAYLOAD, {"job": attempt.job_id}).one()
    return attempt, EncodedPayload(*payload)


def renew(
    connection: Connection, attempt: Attempt, lease_s: float, progress: Progress
) -> bool:
    values = {"progress": progress.fraction, "stage": progress.stage}
    return _update(connection, attempt, values | {"lease_s": lease_s}, _RENEW)


def lock_if_owned(connection: Connection, attempt: Attempt) -> bool:
    """Whether the attempt owns its job. If so, it does until this transaction ends."""
    held = {"job": attempt.job_id, "held": attempt.token}
    return connection.scalar(_LOCK_IF_OWNED, held) is not None


def succeed(
    connection: Connection, attempt: Attempt, result: JobResult, model_id: str | None
) -> bool:
    """Register a new model first, so that the event can name its version."""
    values: dict[str, Any] = {"progress": 1, "result": result}
    if model_id is not None:
        values["model_id"] = model_id
    if owned := _end(connection, attempt, "succeeded", values):
        made = result.model_dump(include={"dataset_id"})
        _add_event(connection, attempt, "job.succeeded", made)
    return owned


def fail(connection: Connection, attempt: Attempt, failure: Failure) -> bool:
    if owned := _end(connection, attempt, "failed", {"error": failure}):
        _add_event(connection, attempt, "job.failed", {"error": failure.model_dump()})
    return owned


def requeue(connection: Connection, attempt: Attempt, *, uncounted: bool) -> bool:
    """Queue the job again. An `uncounted` attempt does not count toward the limit."""
    signal_on_commit(connection, JOB_QUEUED)
    values = {"status": "queued", "stage": "queued", "progress": 0}
    return _update(
        connection, attempt, values | {"attempts": attempt.number - uncounted}
    )


def expired(connection: Connection) -> list[Attempt]:
    """The attempts whose leases have run out, locked for this transaction."""
    query = select(*_ATTEMPT).with_for_update(skip_locked=True).limit(50)
    late = (jobs.c.status == "running", jobs.c.lease_ends < DatabaseClock())
    return [Attempt(*row) for row in connection.execute(query.where(*late))]


def _end(
    connection: Connection, attempt: Attempt, status: str, values: dict[str, Any]
) -> bool:
    signal_on_commit(connection, f"{JOB_ENDED}:{attempt.job_id}")
    ended = {"status": status, "stage": status, "finished_at": now()}
    return _update(connection, attempt, values | ended)


def _add_event(
    connection: Connection,
    attempt: Attempt,
    type: events.EventType,
    outcome: dict[str, Any],
) -> None:
    job = connection.execute(_ENDED, {"job": attempt.job_id}).one()
    data = {"job_id": attempt.job_id, "kind": job.kind}
    if job.model_name is not None:
        data["model"] = job.model_name
    if job.version is not None:
        data |= {"version": job.version, "model_id": job.model_id}
    events.add(connection, attempt.workspace, job.key_name, type, data | outcome)


def _update(
    connection: Connection,
    attempt: Attempt,
    values: dict[str, Any],
    statement: sa.Update = _UPDATE_IF_OWNED,
) -> bool:
    """Update the job if the attempt still owns it, and say whether it did."""
    held = {"job": attempt.job_id, "held": attempt.token}
    return connection.execute(statement, values | held).rowcount == 1
