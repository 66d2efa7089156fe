"""Queries common to everything that belongs to a workspace."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    Table,
    bindparam,
    func,
    select,
)
from sqlalchemy.ext.compiler import compiles

from app.db.columns import JsonDocument, JsonText
from app.errors import NotFoundError
from app.settings import MEGABYTE

_PAGE_BYTES = 4 * MEGABYTE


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


class _OctetLength(sa.sql.functions.Function[int]):
    """A text's size, which the database knows without reading the text."""

    inherit_cache = True

    def __init__(self, text: ColumnElement[Any]) -> None:
        super().__init__("octet_length", text, type_=sa.Integer)


@compiles(_OctetLength, "sqlite")
def _sqlite_octet_length(element: _OctetLength, compiler: Any, **options: Any) -> str:
    # An older SQLite has to read each text, though only one at a time.
    name = "octet_length" if sqlite3.sqlite_version_info >= (3, 43) else "length"
    return f"{name}({compiler.process(element.clauses, **options)})"


class Repository[R: Record]:
    """The rows of one table, as records whose fields are named like its columns.

    `elsewhere` are texts that a record also has, in tables whose key is its id.
    `derived` are its fields that are not stored, but looked up as it is read.
    """

    def __init__(
        self,
        table: Table,
        record: type[R],
        noun: str,
        *elsewhere: Column[str],
        **derived: ColumnElement[Any],
    ) -> None:
        self._table = table
        self._record = record
        self._noun = noun
        self._names = [f.name for f in fields(record) if f.name in table.c]
        self._select = select(
            *(table.c[name].label(name) for name in self._names),
            *(self._joined(c, c).label(c.name) for c in elsewhere),
            *(value.label(name) for name, value in derived.items()),
        )
        self._by_id = self._select.where(
            table.c.id == bindparam("id"), table.c.workspace == bindparam("workspace")
        )
        self._id_only = self._by_id.with_only_columns(table.c.id)
        sizes = [
            *(
                _OctetLength(c)
                for c in table.c
                if isinstance(c.type, JsonDocument | JsonText)
            ),
            *(self._joined(c, _OctetLength(c)) for c in elsewhere),
        ]
        size = sum((func.coalesce(each, 0) for each in sizes), sa.literal(0))
        self._sizes = select(table.c.id, size.label("size")).order_by(table.c.id.desc())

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

    def by_column(
        self,
        connection: Connection,
        column: ColumnElement[str],
        values: Sequence[str],
        *where: ColumnElement[bool],
    ) -> dict[str, R]:
        """The rows that have one of these values in a unique column, by that value."""
        query = self._select.add_columns(column).where(column.in_(values), *where)
        return {
            row[-1]: self._record_of_longer(row) for row in connection.execute(query)
        }

    def page(
        self,
        connection: Connection,
        request: PageRequest,
        *where: ColumnElement[bool],
        **equal_to: str | None,
    ) -> Page[R]:
        """Newest first, among the rows that have each value that is not None.

        The page ends early with the row that takes its documents past `_PAGE_BYTES`.
        """
        columns = self._table.c
        query = self._sizes.where(*where).limit(request.limit + 1)
        query = query.filter_by(**{k: v for k, v in equal_to.items() if v is not None})
        if request.cursor:
            query = query.where(columns.id < request.cursor)
        id, size = query.subquery().c
        totals = select(
            id,
            (func.sum(size).over(order_by=id.desc()) - size).label("bytes_before"),
            func.count().over().label("found"),
        ).subquery()
        rows = connection.execute(
            self._select.add_columns(totals.c.found)
            .join_from(totals, self._table, totals.c.id == columns.id)
            .where(totals.c.bytes_before < _PAGE_BYTES)
            .order_by(totals.c.id.desc())
            .limit(request.limit)
        ).all()
        items = list(map(self._record_of_longer, rows))
        return Page(items, items[-1].id if rows and rows[0].found > len(rows) else None)

    def update(self, connection: Connection, id: str, values: dict[str, Any]) -> None:
        if values:
            connection.execute(self._table.update().filter_by(id=id), values)

    def delete(self, connection: Connection, record: R) -> None:
        connection.execute(self._table.delete().where(self._table.c.id == record.id))

    def _record_of_longer(self, row: Sequence[Any]) -> R:
        """From a row that has one more column, at its end."""
        names = self._select.selected_columns.keys()
        return self._record(**dict(zip(names, row[:-1], strict=True)))

    def _joined[T](
        self, column: Column[str], value: ColumnElement[T]
    ) -> sa.ScalarSelect[T]:
        (key,) = column.table.primary_key
        return select(value).where(key == self._table.c.id).scalar_subquery()

    def _one(
        self, connection: Connection, query: Executable, workspace: str, id: str
    ) -> dict[str, Any]:
        row = connection.execute(query, {"id": id, "workspace": workspace}).first()
        if row is None:
            detail = f"There is no {self._noun} '{id}'."
            raise NotFoundError(f"{self._noun}_not_found", detail)
        return row._asdict()
