"""API keys. Only their digests are stored."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched
from typing import Literal, get_args

from sqlalchemy import Connection

from app.db import catalog
from app.db.repository import Page, PageRequest, Record, Repository, now
from app.db.tables import keys

# Each role may do all that the ones before it may.
Role = Literal["predict", "read", "write", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
DEFAULT_WORKSPACE = "default"

_LIVE = keys.c.revoked_at.is_(None)
_DIGESTS_AT_ONCE = 1_000  # Databases limit the parameters of a statement.


@dataclass(frozen=True, kw_only=True)
class KeyRecord(Record):
    name: str
    role: Role


_repository = Repository(keys, KeyRecord, "key")


def digest(secret: str) -> str:
    # Keys are long and random, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def add(connection: Connection, key: KeyRecord, secret: str) -> None:
    _repository.add(connection, key, digest=digest(secret))


def by_digests(connection: Connection, digests: Iterable[str]) -> dict[str, KeyRecord]:
    """Those of the keys that exist, and are not revoked."""
    found: dict[str, KeyRecord] = {}
    for some in batched(digests, _DIGESTS_AT_ONCE, strict=False):
        found |= _repository.by_column(connection, keys.c.digest, some, _LIVE)
    return found


def by_id(connection: Connection, key_id: str) -> KeyRecord | None:
    return _repository.first(connection, keys.c.id == key_id, _LIVE)


def page(
    connection: Connection, workspace: str | None, request: PageRequest
) -> Page[KeyRecord]:
    return _repository.page(connection, request, _LIVE, workspace=workspace)


def ever_had_admin(connection: Connection) -> bool:
    where = (keys.c.role == "admin", keys.c.workspace == DEFAULT_WORKSPACE)
    return _repository.first(connection, *where) is not None


def revoke(connection: Connection, key: KeyRecord) -> bool:
    """False if another transaction has just done so."""
    update = keys.update().where(keys.c.id == key.id, _LIVE).values(revoked_at=now())
    revoked = connection.execute(update).rowcount == 1
    catalog.advance(connection)
    return revoked
