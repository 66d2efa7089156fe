"""Idempotency keys, each with the id of what its request created."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, select

from app.db.repository import now
from app.db.tables import idempotency_keys
from app.errors import InvalidInputError

_KEPT_FOR = timedelta(hours=24)


@dataclass(frozen=True)
class IdempotentRequest:
    """An idempotency key, and a digest of the request that came with it."""

    idempotency_key: str
    fingerprint: str


def created_id(
    connection: Connection, workspace: str, idempotent: IdempotentRequest | None
) -> str | None:
    """The id that an earlier request with this key created, if there was one."""
    if idempotent is None:
        return None
    query = select(idempotency_keys).filter_by(
        workspace=workspace, idempotency_key=idempotent.idempotency_key
    )
    row = connection.execute(query).first()
    if row is not None and row.fingerprint != idempotent.fingerprint:
        raise InvalidInputError(
            "idempotency_key_reused",
            "This Idempotency-Key was already used for a different request. Send a new "
            "key with each new request.",
        )
    return None if row is None else str(row.created_id)


def add(
    connection: Connection,
    workspace: str,
    idempotent: IdempotentRequest | None,
    id: str,
) -> None:
    if idempotent is not None:
        values = {"workspace": workspace, "created_id": id, "created_at": now()}
        connection.execute(idempotency_keys.insert(), values | vars(idempotent))


def expire(connection: Connection) -> None:
    too_old = idempotency_keys.c.created_at < now() - _KEPT_FOR
    connection.execute(idempotency_keys.delete().where(too_old))
