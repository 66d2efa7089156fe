"""The counts of each version's traffic, and its files of predictions and outcomes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from itertools import batched
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from app.db import folders
from app.db.jobs import UNFINISHED
from app.db.repository import now
from app.db.tables import (
    job_inputs,
    jobs,
    models,
    monitors,
    traffic_counts,
    traffic_files,
)
from app.monitoring.counts import StoredCounts
from app.monitoring.kept_files import Kind, NewFile

_ROWS_AT_ONCE = 5_000


@dataclass(frozen=True, kw_only=True)
class Part:
    """Some of one version's traffic, which arrived from `first_at` to `last_at`."""

    id: str
    workspace: str
    model_id: str
    first_at: datetime
    last_at: datetime
    span_s: int = 0
    rows: int


@dataclass(frozen=True, kw_only=True)
class File(Part):
    kind: Kind
    size_bytes: int


_counts, _files = traffic_counts.c, traffic_files.c
# A job's payload lists the files that it will read, so they must stay until it ends.
_NO_JOB_NEEDS_IT = _files.model_id.not_in(
    select(job_inputs.c.input_id)
    .join(jobs)
    .where(jobs.c.status.in_(UNFINISHED), jobs.c.kind == "traffic")
)


def add_counts(connection: Connection, part: Part, counts: str) -> None:
    connection.execute(traffic_counts.insert(), vars(part) | {"counts": counts})


def has_counts(connection: Connection, id: str) -> bool:
    return connection.scalar(select(_counts.id).filter_by(id=id)) is not None


def counts_between(
    connection: Connection, model_id: str, since: datetime, until: datetime
) -> list[StoredCounts]:
    """The oldest first."""
    query = select(*_counts[StoredCounts._fields]).filter_by(model_id=model_id)
    query = query.where(*_overlapping(since, until)).order_by(_counts.first_at)
    return [StoredCounts(*row) for row in connection.execute(query)]


def latest_counts(
    connection: Connection, model_id: str, rows: int
) -> tuple[int, list[str]]:
    """The fewest of the latest counts that cover so many rows, after their rows."""
    newest_first = (_counts.first_at.desc(), _counts.id.desc())
    later_rows = func.sum(_counts.rows).over(order_by=newest_first) - _counts.rows
    each = select(_counts.id, later_rows.label("later_rows"))
    parts = each.filter_by(model_id=model_id).subquery()
    needed = select(parts.c.id).where(parts.c.later_rows < rows)
    query = select(_counts.rows, _counts.counts).where(_counts.id.in_(needed))
    found = connection.execute(query).all()
    return sum(rows for rows, _ in found), [counts for _, counts in found]


def rows_since(connection: Connection, model_id: str, since: datetime) -> int:
    query = select(func.sum(_counts.rows)).filter_by(model_id=model_id)
    return int(connection.scalar(query.where(_counts.first_at >= since)) or 0)


def rows_by_version(
    connection: Connection, workspace: str, name: str, since: datetime, until: datetime
) -> dict[str, int]:
    """By the id of each version that had traffic, the newest first."""
    query = (
        select(models.c.id, func.sum(_counts.rows))
        .join_from(models, traffic_counts)
        .where(*_named(workspace, name), *_overlapping(since, until))
        .group_by(models.c.id, models.c.version)
        .order_by(models.c.version.desc())
    )
    return {model_id: int(rows) for model_id, rows in connection.execute(query)}


def counts_to_merge(
    connection: Connection, span_s: int, before: datetime
) -> list[Part]:
    """Those of shorter spans, in the order of their versions and times."""
    return _parts(connection, Part, traffic_counts, *_finer(_counts, span_s, before))


def take_counts(connection: Connection, parts: Sequence[Part]) -> list[str] | None:
    """Delete them and give their counts, or else give None if any is gone."""
    these = _counts.id.in_([part.id for part in parts])
    counts = list(connection.scalars(select(_counts.counts).where(these)))
    if len(counts) < len(parts):
        return None
    connection.execute(traffic_counts.delete().where(these))
    return counts


def add_file(connection: Connection, file: File) -> None:
    connection.execute(traffic_files.insert(), vars(file))
    folders.mark_owned(connection, file.id)


def new_file(
    folder: str, workspace: str, model_id: str, written: NewFile, first_at: datetime
) -> File:
    return File(
        id=folder,
        workspace=workspace,
        model_id=model_id,
        first_at=first_at,
        last_at=now(),
        **vars(written),
    )


def files_of(
    connection: Connection, workspace: str, name: str, since: datetime | None = None
) -> list[File]:
    """Of all versions of a name, each version's oldest first."""
    versions = select(models.c.id).where(*_named(workspace, name))
    recent = [] if since is None else [_files.last_at >= since]
    where = (_files.model_id.in_(versions), *recent)
    return _parts(connection, File, traffic_files, *where, limit=None)


def files_to_merge(connection: Connection, span_s: int, before: datetime) -> list[File]:
    where = (*_finer(_files, span_s, before), _NO_JOB_NEEDS_IT)
    return _parts(connection, File, traffic_files, *where)


def expired_files(connection: Connection) -> list[File]:
    # A name that has files has settings, since nothing is kept by default.
    found = []
    for days in connection.scalars(select(monitors.c.keep_days).distinct()).all():
        same_name = (monitors.c.workspace == models.c.workspace) & (
            monitors.c.name == models.c.name
        )
        versions = select(models.c.id).join(monitors, same_name)
        where = (
            _files.model_id.in_(versions.where(monitors.c.keep_days == days)),
            _files.last_at < now() - timedelta(days),
            _NO_JOB_NEEDS_IT,
        )
        found += _parts(connection, File, traffic_files, *where)
    return found


def are_listed(connection: Connection, folders: Collection[str]) -> bool:
    chunks = batched(folders, _ROWS_AT_ONCE, strict=False)
    counts = (select(func.count()).where(_files.id.in_(some)) for some in chunks)
    return sum(connection.scalar(count) or 0 for count in counts) == len(folders)


def are_free(connection: Connection, files: Collection[File]) -> bool:
    """Whether all are still listed, and no job needs them."""
    these = _files.id.in_([file.id for file in files])
    count = connection.scalar(select(func.count()).where(these, _NO_JOB_NEEDS_IT))
    return count == len(files)


def set_span(connection: Connection, file: File, span_s: int) -> None:
    connection.execute(traffic_files.update().filter_by(id=file.id), {"span_s": span_s})


def delete_files(connection: Connection, ids: Collection[str]) -> None:
    """Their folders are left to the sweep."""
    for some in batched(ids, _ROWS_AT_ONCE, strict=False):
        connection.execute(traffic_files.delete().where(_files.id.in_(some)))
    for folder in ids:
        folders.mark_orphaned(connection, folder)


def delete_files_of(connection: Connection, model_id: str) -> None:
    query = select(_files.id).filter_by(model_id=model_id)
    delete_files(connection, connection.scalars(query).all())


def _named(workspace: str, name: str) -> tuple[ColumnElement[bool], ...]:
    return models.c.workspace == workspace, models.c.name == name


def _overlapping(since: datetime, until: datetime) -> tuple[ColumnElement[bool], ...]:
    return _counts.last_at >= since, _counts.first_at < until


def _finer(columns: Any, span_s: int, before: datetime) -> tuple[Any, ...]:
    return columns.span_s < span_s, columns.first_at < before


def _parts[P: Part](
    connection: Connection,
    record: type[P],
    table: Table,
    *where: ColumnElement[bool],
    limit: int | None = _ROWS_AT_ONCE,
) -> list[P]:
    query = select(*(table.c[field.name] for field in fields(record))).where(*where)
    query = query.order_by(table.c.model_id, table.c.first_at).limit(limit)
    return [record(**row._asdict()) for row in connection.execute(query)]
