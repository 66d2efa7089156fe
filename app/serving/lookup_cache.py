"""Caches the caller behind each API key, and the model behind each ref."""

import asyncio
import hmac
import logging
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from app.db import catalog, keys, models
from app.db.database import Database
from app.db.keys import DEFAULT_WORKSPACE, ROLES, Role
from app.db.models import ModelRecord
from app.db.signals import CATALOG_CHANGED
from app.errors import (
    FileMissingError,
    ForbiddenError,
    UnauthorizedError,
    UnavailableError,
)
from app.runtime.fair_limiter import FairLimiter
from app.serving.cache import LoadedModel, ModelCache
from app.serving.key_finder import KeyFinder
from app.serving.routing import Routing, find_routing

log = logging.getLogger(__name__)

_POLL_S = 0.5
_MAX_REFS = 10_000


@dataclass(frozen=True, slots=True)
class Caller:
    workspace: str
    role: Role
    key_name: str

    def require(self, role: Role) -> None:
        if ROLES.index(self.role) < ROLES.index(role):
            detail = f"This needs the '{role}' role, and the key has '{self.role}'."
            raise ForbiddenError("forbidden", detail)


# Whoever holds the server's own settings or its command line.
OPERATOR = Caller(DEFAULT_WORKSPACE, "admin", "COVEY_API_KEY")


class LookupCache:
    """Invalidated by a CATALOG_CHANGED signal, or failing that at the next poll.

    Invalidation swaps in empty dicts. A lookup writes to the dict that it saw before
    its query, so a result that raced with a change is never cached.
    """

    def __init__(self, database: Database, cache: ModelCache, root_key: str | None):
        self._database = database
        self._cache = cache
        self._root_digest = keys.digest(root_key) if root_key else ""
        self._callers: dict[bytes, Caller] = {}
        self._routings: dict[tuple[str, str], Routing] = {}
        self._workspaces: dict[bytes, str] = {}  # It outlives invalidation.
        self._keys = KeyFinder(database)
        # A ref that is not found is not cached, so workspaces take turns to query.
        self._limiter = FairLimiter(2)
        self._closed = threading.Event()
        database.signals.subscribe(CATALOG_CHANGED, self._invalidate)
        threading.Thread(target=self._poll, name="lookup-cache", daemon=True).start()

    async def caller(self, authorization: bytes) -> Caller:
        callers = self._callers
        if (caller := callers.get(authorization)) is None:
            caller = callers[authorization] = await self._find_caller(authorization)
            self._workspaces[authorization] = caller.workspace
        return caller

    def known_workspace(self, authorization: bytes) -> str | None:
        """That of a key which worked when last checked. This is no authentication."""
        return self._workspaces.get(authorization)

    def cached(
        self, authorization: bytes, ref: str
    ) -> tuple[Routing, LoadedModel] | None:
        """If all is at hand, and one version answers every request."""
        if (caller := self._callers.get(authorization)) is None:
            return None
        routing = self._routings.get((caller.workspace, ref))
        if routing is None or routing.canary is not None:
            return None
        loaded = self._cache.get(routing.main.record.id)
        return None if loaded is None else (routing, loaded)

    async def routing(self, workspace: str, ref: str) -> Routing:
        routings = self._routings
        if (routing := routings.get((workspace, ref))) is None:
            async with self._limiter.holding(workspace):
                routing = routings.get((workspace, ref)) or await asyncio.to_thread(
                    self._find_routing, workspace, ref
                )
            if len(routings) >= _MAX_REFS:
                routings.clear()
            routings[workspace, ref] = routing
        return routing

    async def model(self, workspace: str, ref: str) -> LoadedModel:
        """The version that `ref` names, whatever it has on trial."""
        return await self.load(ref, (await self.routing(workspace, ref)).main.record)

    async def load(self, ref: str, record: ModelRecord) -> LoadedModel:
        if loaded := self._cache.get(record.id):
            return loaded
        try:
            # Shielded, since other requests may be waiting for the same load.
            return await asyncio.shield(asyncio.wrap_future(self._cache.load(record)))
        except FileMissingError as error:
            return await self._replacement(ref, record, error)

    async def using_file[T](
        self, ref: str, loaded: LoadedModel, use: Callable[[LoadedModel], Awaitable[T]]
    ) -> T:
        """For work that opens the model's file again, and so can race with a delete."""
        try:
            return await use(loaded)
        except FileMissingError as error:
            loaded = await self._replacement(ref, loaded.record, error)
        return await self.using_file(ref, loaded, use)

    async def _replacement(
        self, ref: str, missing: ModelRecord, error: FileMissingError
    ) -> LoadedModel:
        """What `ref` names now, if anything. If that is the same, its file is lost."""
        workspace = missing.workspace
        self._routings.pop((workspace, ref), None)
        record = (await self.routing(workspace, ref)).main.record
        if record.id == missing.id:
            raise error
        return await self.load(ref, record)

    def close(self) -> None:
        self._closed.set()

    async def _find_caller(self, authorization: bytes) -> Caller:
        scheme, _, secret = authorization.decode(errors="replace").partition(" ")
        if scheme.lower() != "bearer" or not secret:
            detail = "Send your API key in the header 'Authorization: Bearer KEY'."
            raise UnauthorizedError("missing_key", detail)
        if hmac.compare_digest(digest := keys.digest(secret), self._root_digest):
            return OPERATOR
        if (key := await self._keys.find(digest)) is None:
            self._workspaces.pop(authorization, None)
            detail = "This API key is unknown or revoked. Ask an admin for a new one."
            raise UnauthorizedError("invalid_key", detail)
        return Caller(key.workspace, key.role, key.name)

    def _find_routing(self, workspace: str, ref: str) -> Routing:
        with self._database.reading() as connection:
            return find_routing(connection, workspace, ref)

    def _invalidate(self, _: str = "") -> None:
        self._callers = {}
        self._routings = {}

    def _poll(self) -> None:
        seen = None
        while not self._closed.wait(_POLL_S):
            try:
                with self._database.reading() as connection:
                    revision = catalog.revision(connection)
                    if revision != seen:
                        self._invalidate()
                        cached = self._cache.ids()
                        self._cache.drop(cached - models.existing(connection, cached))
                seen = revision
            except UnavailableError:
                pass  # Known keys and models go on serving during a database outage.
            except Exception:
                log.exception("Could not check for changed keys and aliases")
