"""Lists what is kept of a name, for a child process or a job to read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from app.db import models, traffic
from app.db.database import Connection, Database
from app.db.models import ModelRecord
from app.db.traffic import File
from app.errors import UnavailableError
from app.monitoring.kept_files import Kind

_TRIES = 5


@dataclass(frozen=True)
class Kept:
    """Versions that predict the same target, and their files, the oldest first."""

    versions: list[ModelRecord]
    files: list[File]

    @classmethod
    def of(
        cls,
        connection: Connection,
        model: ModelRecord,
        ids: Iterable[str] | None = None,
        since: datetime | None = None,
    ) -> Self:
        """Among the versions with these `ids`, or else all that have files."""
        files = traffic.files_of(connection, model.workspace, model.name, since)
        ids = (file.model_id for file in files) if ids is None else ids
        found = (
            models.find(connection, model.workspace, id) for id in dict.fromkeys(ids)
        )
        question = model.summary.target, model.summary.task
        alike = [
            v for v in found if v and (v.summary.target, v.summary.task) == question
        ]
        return cls(alike, files)

    def files_of(self, version: ModelRecord, kind: Kind) -> list[File]:
        return [f for f in self.files if f.model_id == version.id and f.kind == kind]

    def folders_of(self, version: ModelRecord, kind: Kind) -> list[str]:
        return [file.id for file in self.files_of(version, kind)]


def read_consistently[T](
    database: Database, list_and_read: Callable[[], tuple[T, set[str]]]
) -> T:
    """Repeat it if a file was merged into another between its listing and its reading.

    `list_and_read` also gives the folders that it could not read.
    """
    for _ in range(_TRIES):
        result, unreadable = list_and_read()
        if not unreadable:
            return result
        with database.reading() as connection:
            if traffic.are_listed(connection, unreadable):
                return result
    detail = "Kept predictions were being merged all the while. Try again shortly."
    raise UnavailableError("storage_unavailable", detail)
