"""The deliveries table as a queue.

A claim leases a whole webhook, so each has one attempt at a time over all processes. A
receiver that hangs then holds up only its own deliveries, and is never flooded.
"""

import random
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, bindparam, select

from app.db import events
from app.db.clock import DatabaseClock
from app.db.events import EventRecord
from app.db.repository import now
from app.db.tables import deliveries, webhooks
from app.db.webhooks import WebhookRecord
from app.db.webhooks import get as get_webhook
from app.webhooks.sending import Reply

_FIRST_DELAY_S = 2
_LONGEST_DELAY_S = 4 * 3_600
_RETRIED_FOR = timedelta(days=3)
_KEPT_FOR = timedelta(days=30)
_EXPIRED_AT_ONCE = 1_000


@dataclass(frozen=True)
class DeliveryAttempt:
    delivery_id: str
    token: str
    number: int
    webhook: WebhookRecord
    event: EventRecord


_IS_DUE = (
    deliveries.c.due <= DatabaseClock(),
    deliveries.c.created_at > bindparam("since"),
)
_READY = (
    select(webhooks.c.id, webhooks.c.workspace)
    .where(
        webhooks.c.lease_ends <= DatabaseClock(),
        sa.exists().where(deliveries.c.webhook_id == webhooks.c.id, *_IS_DUE),
    )
    .order_by(webhooks.c.lease_ends)
    .limit(bindparam("most"))
)
# FOR NO KEY UPDATE, which an event's transaction never has to wait for.
_LOCK_READY = _READY.with_for_update(skip_locked=True, key_share=True)
_NEXT = (
    select(deliveries.c.id, deliveries.c.event_id, deliveries.c.attempts)
    .where(deliveries.c.webhook_id == bindparam("webhook"), *_IS_DUE)
    .order_by(deliveries.c.due, deliveries.c.id)
    .limit(1)
)


def has_work(connection: Connection) -> bool:
    """Whether a claim would find anything. Unlike a claim, this only reads."""
    values = {"since": now() - _RETRIED_FOR, "most": 1}
    return connection.execute(_READY, values).first() is not None


def claim(connection: Connection, lease_s: float, most: int) -> list[DeliveryAttempt]:
    """Start an attempt for each of the idle webhooks that have waited longest."""
    attempts, window = [], {"since": now() - _RETRIED_FOR}
    for id, workspace in connection.execute(_LOCK_READY, window | {"most": most}).all():
        if delivery := connection.execute(_NEXT, window | {"webhook": id}).first():
            attempt = DeliveryAttempt(
                delivery.id,
                secrets.token_hex(8),
                delivery.attempts + 1,
                get_webhook(connection, workspace, id),
                events.get(connection, workspace, delivery.event_id),
            )
            lease = {"token": attempt.token, "lease_ends": DatabaseClock() + lease_s}
            connection.execute(webhooks.update().filter_by(id=id).values(lease))
            _update(connection, attempt, attempts=attempt.number, last_attempt_at=now())
            attempts.append(attempt)
    return attempts


def finish(connection: Connection, attempt: DeliveryAttempt, reply: Reply) -> None:
    """Does nothing if the webhook has been deleted, or leased to another attempt."""
    held = webhooks.update().filter_by(id=attempt.webhook.id, token=attempt.token)
    if connection.execute(held.values(lease_ends=DatabaseClock())).rowcount != 1:
        return
    retry_at = DatabaseClock() + retry_delay_s(attempt.number)
    _update(
        connection,
        attempt,
        status="succeeded" if reply.is_success else "pending",
        due=None if reply.is_success else retry_at,
        last_status_code=reply.status_code,
        last_error=reply.error,
    )


def retry_delay_s(failures: int) -> float:
    """Exponential back-off, with jitter so that a backlog does not return at once."""
    delay_s: int = min(_FIRST_DELAY_S * 3 ** (failures - 1), _LONGEST_DELAY_S)
    return delay_s * random.uniform(0.8, 1.2)


def expire(connection: Connection) -> bool:
    """Give up on old deliveries, and delete older ones. True if some may be left."""
    give_up = deliveries.update().values(status="failed", due=None)
    statements = (
        give_up.where(_older_than(_RETRIED_FOR, "pending")),
        deliveries.delete().where(_older_than(_KEPT_FOR, "succeeded", "failed")),
    )
    return _EXPIRED_AT_ONCE in [connection.execute(s).rowcount for s in statements]


def _older_than(age: timedelta, *statuses: str) -> sa.ColumnElement[bool]:
    old = deliveries.alias("expired")
    return deliveries.c.id.in_(
        select(old.c.id)
        .where(old.c.status.in_(statuses), old.c.created_at <= now() - age)
        .limit(_EXPIRED_AT_ONCE)
        .with_for_update(skip_locked=True)
    )


def _update(connection: Connection, attempt: DeliveryAttempt, **values: Any) -> None:
    update = deliveries.update().filter_by(id=attempt.delivery_id)
    connection.execute(update.values(values))
