"""Webhooks and their deliveries, as their owners see them. `outbox` has the sending."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, bindparam, func, select

from app.db.clock import DatabaseClock
from app.db.database import signal_on_commit
from app.db.repository import Page, PageRequest, Record, Repository
from app.db.signals import DELIVERY_QUEUED
from app.db.tables import deliveries, webhooks
from app.ids import new_id

DeliveryStatus = Literal["pending", "succeeded", "failed"]


@dataclass(frozen=True, kw_only=True)
class WebhookRecord(Record):
    url: str
    types: list[str] | None  # None for every type
    secret: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class DeliveryRecord(Record):
    event_id: str
    event_type: str
    status: DeliveryStatus
    attempts: int
    due: float | None
    last_attempt_at: datetime | None
    last_status_code: int | None
    last_error: str | None


_repository = Repository(webhooks, WebhookRecord, "webhook")
_deliveries = Repository(deliveries, DeliveryRecord, "delivery")
get = _repository.get
delete = _repository.delete

# Locked against deletion, which would fail the event's transaction on a foreign key.
_SUBSCRIBERS = (
    select(webhooks.c.id, webhooks.c.types)
    .where(webhooks.c.workspace == bindparam("workspace"))
    .with_for_update(read=True, key_share=True)
)
_ENQUEUE = deliveries.insert().values(status="pending", attempts=0, due=DatabaseClock())


def add(connection: Connection, webhook: WebhookRecord) -> None:
    _repository.add(connection, webhook, lease_ends=0)


def count(connection: Connection, workspace: str) -> int:
    query = select(func.count()).where(webhooks.c.workspace == workspace)
    return connection.execute(query).scalar_one()


def page(
    connection: Connection, workspace: str, request: PageRequest
) -> Page[WebhookRecord]:
    return _repository.page(connection, request, workspace=workspace)


def page_of_deliveries(
    connection: Connection,
    webhook: WebhookRecord,
    request: PageRequest,
    status: DeliveryStatus | None,
) -> Page[DeliveryRecord]:
    return _deliveries.page(connection, request, webhook_id=webhook.id, status=status)


def enqueue(connection: Connection, event: Record, type: str) -> None:
    """Add a delivery for each webhook that takes this type of event."""
    owner = {"workspace": event.workspace}
    about = {"event_id": event.id, "event_type": type, "created_at": event.created_at}
    if rows := [
        {"id": new_id("dlv"), "webhook_id": id, **owner, **about}
        for id, types in connection.execute(_SUBSCRIBERS, owner)
        if types is None or type in types
    ]:
        connection.execute(_ENQUEUE, rows)
        signal_on_commit(connection, DELIVERY_QUEUED)
