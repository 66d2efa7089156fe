"""Making, listing and revoking API keys."""

import os
import secrets
from dataclasses import dataclass

from pydantic import Field

from app.db import events, keys
from app.db.database import Connection
from app.db.idempotency import IdempotentRequest
from app.db.keys import DEFAULT_WORKSPACE, KeyRecord, Role
from app.db.repository import Page, PageRequest, now
from app.errors import ForbiddenError, NotFoundError
from app.ids import new_id
from app.services.backend import Backend
from app.services.names import DisplayName, WorkspaceName
from app.spec.base import Strict


class KeyRequest(Strict):
    name: DisplayName = Field(description="Who or what the key is for.")
    role: Role
    workspace: WorkspaceName | None = Field(
        default=None, description="By default the caller's own."
    )


@dataclass(frozen=True)
class Keys:
    """Default-workspace admins manage all keys; others only their workspace's.

    `key_name` is that of the key that asks, or None on the command line.
    """

    backend: Backend

    def create(
        self,
        workspace: str,
        request: KeyRequest,
        idempotent: IdempotentRequest | None = None,
        key_name: str | None = None,
    ) -> tuple[KeyRecord, str | None]:
        """The key and its secret. A replay has no secret, since none is stored."""
        owner = request.workspace or workspace
        if workspace not in (DEFAULT_WORKSPACE, owner):
            raise ForbiddenError(
                "forbidden",
                f"Only an admin of the '{DEFAULT_WORKSPACE}' workspace can make keys "
                "for other workspaces.",
            )
        key, secret = _generate(request.name, request.role, owner)

        def add(connection: Connection) -> KeyRecord:
            keys.add(connection, key, secret)
            _add_event(connection, workspace, key_name, "key.created", key)
            return key

        # It takes a workspace's key to free the space that the workspace fills.
        stored = self.backend.create_once(
            workspace, idempotent, _get, add, even_if_full=True
        )
        return stored, secret if stored is key else None

    def page(self, workspace: str, request: PageRequest) -> Page[KeyRecord]:
        only = None if workspace == DEFAULT_WORKSPACE else workspace
        with self.backend.database.reading() as connection:
            return keys.page(connection, only, request)

    def revoke(self, workspace: str, key_id: str, key_name: str | None = None) -> None:
        with self.backend.database.writing(workspace) as connection:
            key = _get(connection, workspace, key_id)
            if keys.revoke(connection, key):
                _add_event(connection, workspace, key_name, "key.revoked", key)

    def ensure_first(self) -> None:
        """Give a new database an admin key, unless the settings hold one."""
        settings = self.backend.settings
        if settings.api_key is not None:
            return
        with self.backend.database.writing(DEFAULT_WORKSPACE) as connection:
            if keys.ever_had_admin(connection):
                return
            key, secret = _generate("first", "admin", DEFAULT_WORKSPACE)
            keys.add(connection, key, secret)
            _add_event(connection, DEFAULT_WORKSPACE, None, "key.created", key)
            # Written before the commit, so no crash leaves a key that nobody knows.
            settings.key_file.unlink(missing_ok=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_SYNC
            with os.fdopen(os.open(settings.key_file, flags, 0o600), "w") as file:
                file.write(f"{secret}\n")


def _generate(name: str, role: Role, workspace: str) -> tuple[KeyRecord, str]:
    key = KeyRecord(
        id=new_id("key"), workspace=workspace, created_at=now(), name=name, role=role
    )
    return key, f"covey_{secrets.token_hex(24)}"


def _add_event(
    connection: Connection,
    workspace: str,
    key_name: str | None,
    type: events.EventType,
    key: KeyRecord,
) -> None:
    """In the trail of the workspace that acted, and in that of the key's own."""
    data = {
        "key_id": key.id,
        "name": key.name,
        "role": key.role,
        "workspace": key.workspace,
    }
    for each in {workspace, key.workspace}:
        events.add(connection, each, key_name, type, data)


def _get(connection: Connection, workspace: str, key_id: str) -> KeyRecord:
    key = keys.by_id(connection, key_id)
    if key is None or workspace not in (DEFAULT_WORKSPACE, key.workspace):
        raise NotFoundError("key_not_found", f"There is no key '{key_id}'.")
    return key
