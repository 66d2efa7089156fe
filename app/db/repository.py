"""Queries common to everything that belongs to a workspace."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Table, bindparam, select

from app.errors import NotFoundError


@dataclass(frozen=True, kw_only=True)
class Record:
    id: str
    workspace: str
    created_at: datetime


@dataclass(frozen=True)
class PageRequest:
    limit: int
    cursor: str | None = None


@dataclass(frozen=True)
class Page[R: Record]:
    items: list[R]
    next_cursor: str | None


def now() -> datetime:
    return datetime.now(UTC)


class Repository[R: Record]:
    """The rows of one table, as records whose fields are named like its columns."""

    def __init__(self, table: Table, record: type[R], noun: str) -> None:
        self._table = table
        self._record = record
        self._noun = noun
        self._names = [f.name for f in fields(record) if f.name in table.c]
        self._select = select(*(table.c[name] for name in self._names))
        self._by_id = self._select.where(
            table.c.id == bindparam("id"), table.c.workspace == bindparam("workspace")
        )
        self._id_only = self._by_id.with_only_columns(table.c.id)

    def add(self, connection: Connection, record: R, **extra_columns: Any) -> None:
        values = {name: getattr(record, name) for name in self._names}
        connection.execute(self._table.insert(), values | extra_columns)

    def get(self, connection: Connection, workspace: str, id: str) -> R:
        return self._record(**self._one(connection, self._by_id, workspace, id))

    def require(self, connection: Connection, workspace: str, id: str) -> None:
        """Like `get`, without the cost of reading the record."""
        self._one(connection, self._id_only, workspace, id)

    def exists(self, connection: Connection, workspace: str, id: str) -> bool:
        found = connection.execute(self._id_only, {"id": id, "workspace": workspace})
        return found.first() is not None

    def first(self, connection: Connection, *where: ColumnElement[bool]) -> R | None:
        row = connection.execute(self._select.where(*where).limit(1)).first()
        return None if row is None else self._record(**row._asdict())

    def page(
        self,
        connection: Connection,
        request: PageRequest,
        *where: ColumnElement[bool],
        **equal_to: str | None,
    ) -> Page[R]:
        """Newest first, among the rows that have each value that is not None."""
        columns = self._table.c
        query = self._select.order_by(columns.id.desc()).limit(request.limit + 1)
        query = query.filter_by(**{k: v for k, v in equal_to.items() if v is not None})
        if request.cursor:
            query = query.where(columns.id < request.cursor)
        rows = connection.execute(query.where(*where)).all()
        items = [self._record(**row._asdict()) for row in rows[: request.limit]]
        return Page(items, items[-1].id if len(rows) > request.limit else None)

    def delete(self, connection: Connection, record: R) -> None:
        connection.execute(self._table.delete().where(self._table.c.id == record.id))

    def _one(
        self, connection: Connection, query: Executable, workspace: str, id: str
    ) -> dict[str, Any]:
        row = connection.execute(query, {"id": id, "workspace": workspace}).first()
        if row is None:
            detail = f"There is no {self._noun} '{id}'."
            raise NotFoundError(f"{self._noun}_not_found", detail)
        return row._asdict()
