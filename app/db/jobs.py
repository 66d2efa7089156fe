"""Jobs, as their owners see them. `queue` has the workers' side."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Column, ColumnElement, Connection, bindparam, func, select

from app.db import events
from app.db.database import signal_on_commit
from app.db.repository import Page, PageRequest, Record, Repository, now
from app.db.signals import JOB_ENDED, JOB_QUEUED
from app.db.tables import datasets, job_inputs, job_payloads, jobs, models
from app.errors import ConflictError, Notice
from app.jobs.contracts.messages import Failure
from app.jobs.contracts.payloads import EncodedPayload, JobKind, JobResult
from app.ml.task import Task

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


@dataclass(frozen=True, kw_only=True)
class JobRecord(Record):
    kind: JobKind
    status: JobStatus = "queued"
    progress: float = 0
    stage: str = "queued"
    attempts: int = 0
    dataset_id: str | None = None
    model_id: str | None = None
    model_name: str | None = None  # known before a training job has its model
    target: str | None = None
    task: Task | None = None
    time_limit_s: float | None = None
    key_name: str | None = None  # of the key that posted it
    request: str | None = None  # the JSON that was posted
    warnings: list[Notice] = field(default_factory=list)
    result: JobResult | None = None
    error: Failure | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    # These are not stored with it, so each is None once its owner is deleted.
    dataset_name: str | None = None
    model_version: int | None = None
    against_id: str | None = None
    against_name: str | None = None
    against_version: int | None = None

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED


def _looked_up(column: Column[Any], id: ColumnElement[Any]) -> ColumnElement[Any]:
    return select(column).where(column.table.c.id == id).scalar_subquery()


def _of_other_model(column: Column[Any]) -> ColumnElement[Any]:
    """An evaluation's request may name it by an alias, which may since have moved."""
    inputs = select(column).join_from(
        job_inputs, models, job_inputs.c.input_id == models.c.id
    )
    return inputs.where(
        jobs.c.kind == "evaluation",
        job_inputs.c.job_id == jobs.c.id,
        models.c.id != jobs.c.model_id,
    ).scalar_subquery()


_repository = Repository(
    jobs,
    JobRecord,
    "job",
    job_payloads.c.request,
    dataset_name=_looked_up(datasets.c.name, jobs.c.dataset_id),
    model_version=_looked_up(models.c.version, jobs.c.model_id),
    against_id=_of_other_model(models.c.id),
    against_name=_of_other_model(models.c.name),
    against_version=_of_other_model(models.c.version),
)
get = _repository.get

_QUEUED = select(func.count()).where(
    jobs.c.status == "queued", jobs.c.workspace == bindparam("workspace")
)


def add(
    connection: Connection,
    job: JobRecord,
    payload: EncodedPayload,
    input_ids: Iterable[str],
) -> None:
    _repository.add(connection, job)
    documents = {"document": payload.document, "request": job.request}
    connection.execute(job_payloads.insert(), {"job_id": job.id, **documents})
    if inputs := [{"job_id": job.id, "input_id": id} for id in set(input_ids)]:
        connection.execute(job_inputs.insert(), inputs)
    signal_on_commit(connection, JOB_QUEUED)


def is_unfinished(connection: Connection, workspace: str, job_id: str) -> bool:
    """Unlike `get`, this reads none of the job's documents."""
    query = select(jobs.c.status).filter_by(workspace=workspace, id=job_id)
    return connection.scalar(query) in UNFINISHED


def page(
    connection: Connection, workspace: str, request: PageRequest, **equal_to: str | None
) -> Page[JobRecord]:
    return _repository.page(connection, request, workspace=workspace, **equal_to)


def training_payload(
    connection: Connection, workspace: str, model_id: str
) -> str | None:
    """The JSON payload of the job that made a model, unless that job is deleted."""
    made_it = {"workspace": workspace, "kind": "train", "model_id": model_id}
    job = select(jobs.c.id).filter_by(**made_it)
    query = select(job_payloads.c.document).where(job_payloads.c.job_id.in_(job))
    document: str | None = connection.scalar(query)
    return document


def count_queued(connection: Connection, workspace: str) -> int:
    return int(connection.scalar(_QUEUED, {"workspace": workspace}) or 0)


def count_by_status(connection: Connection) -> dict[tuple[str, str], int]:
    """Over all workspaces, by kind and status."""
    group = (jobs.c.kind, jobs.c.status)
    rows = connection.execute(select(*group, func.count()).group_by(*group))
    return {(kind, status): count for kind, status, count in rows}


def require_not_in_use(connection: Connection, input_id: str, noun: str) -> None:
    _require_none_reads(connection, job_inputs.c.input_id == input_id, noun)


def require_name_not_in_use(connection: Connection, workspace: str, name: str) -> None:
    versions = select(models.c.id).filter_by(workspace=workspace, name=name)
    _require_none_reads(connection, job_inputs.c.input_id.in_(versions), "model")


def _require_none_reads(
    connection: Connection, inputs: ColumnElement[bool], noun: str
) -> None:
    query = select(jobs.c.id).join(job_inputs).limit(1)
    if job_id := connection.scalar(query.where(inputs, jobs.c.status.in_(UNFINISHED))):
        raise ConflictError(
            f"{noun}_in_use",
            f"Job '{job_id}' needs this {noun}. Cancel it, or wait until it ends.",
        )


def delete(connection: Connection, job_id: str) -> None:
    connection.execute(jobs.delete().filter_by(id=job_id))


def cancel(connection: Connection, job: JobRecord, key_name: str) -> None:
    """End the job, unless it has ended. Its worker can commit nothing after this."""
    update = (
        jobs.update()
        .where(jobs.c.id == job.id, jobs.c.status.in_(UNFINISHED))
        .values(status="cancelled", stage="cancelled", finished_at=now())
    )
    if connection.execute(update).rowcount:
        data = {"job_id": job.id, "kind": job.kind}
        model = {"model": job.model_name} if job.model_name else {}
        events.add(connection, job.workspace, key_name, "job.cancelled", data | model)
        signal_on_commit(connection, f"{JOB_ENDED}:{job.id}")
