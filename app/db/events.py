"""The audit trail. An event is written in the transaction of the change it tells of."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection

from app.db import webhooks
from app.db.repository import Page, PageRequest, Record, Repository, now
from app.db.tables import events
from app.ids import new_id

EventType = Literal[
    "job.succeeded",
    "job.failed",
    "job.cancelled",
    "alias.moved",
    "trial.started",
    "trial.ended",
    "model.drifted",
    "model.degraded",
    "model.deleted",
    "dataset.deleted",
    "key.created",
    "key.revoked",
]
# As keys are listed only to admins, so are these.
ADMIN_TYPES: tuple[EventType, ...] = ("key.created", "key.revoked")


@dataclass(frozen=True, kw_only=True)
class EventRecord(Record):
    type: EventType
    # None for what Covey noticed by itself, and for the command line.
    key_name: str | None
    model_name: str | None
    data: dict[str, Any]


_repository = Repository(events, EventRecord, "event")
get = _repository.get


def add(
    connection: Connection,
    workspace: str,
    key_name: str | None,
    type: EventType,
    data: dict[str, Any],
) -> None:
    """An event about a model has that model's name in `data["model"]`."""
    event = EventRecord(
        id=new_id("evt"),
        workspace=workspace,
        created_at=now(),
        type=type,
        key_name=key_name,
        model_name=data.get("model"),
        data=data,
    )
    _repository.add(connection, event)
    webhooks.enqueue(connection, event, type)


def page(
    connection: Connection,
    workspace: str,
    request: PageRequest,
    *,
    type: EventType | None,
    model: str | None,
    as_admin: bool,
) -> Page[EventRecord]:
    visible = [] if as_admin else [events.c.type.not_in(ADMIN_TYPES)]
    return _repository.page(
        connection, request, *visible, workspace=workspace, type=type, model_name=model
    )
