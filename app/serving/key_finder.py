"""Finds API keys in the database, many in one query.

Anyone may send wrong keys. With a query for each, a right one would wait behind them.
"""

import asyncio

from app.db import keys
from app.db.database import Database
from app.db.keys import KeyRecord


class KeyFinder:
    """One query runs at a time, and the next takes all the keys that came meanwhile."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._querying = asyncio.Lock()
        self._wanted: set[str] = set()
        self._next_query: asyncio.Task[dict[str, KeyRecord]] | None = None

    async def find(self, digest: str) -> KeyRecord | None:
        self._wanted.add(digest)
        self._next_query = self._next_query or asyncio.create_task(self._query())
        # Shielded, since other requests wait for the same query.
        return (await asyncio.shield(self._next_query)).get(digest)

    async def _query(self) -> dict[str, KeyRecord]:
        async with self._querying:
            digests, self._wanted, self._next_query = self._wanted, set(), None
            return await asyncio.to_thread(self._read, digests)

    def _read(self, digests: set[str]) -> dict[str, KeyRecord]:
        with self._database.reading() as connection:
            return keys.by_digests(connection, digests)
