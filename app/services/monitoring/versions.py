"""Finds the versions and files that a question about a name's traffic has to read."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from app.db import models
from app.db.database import Connection
from app.db.models import ModelRecord
from app.db.traffic import File
from app.errors import FileMissingError
from app.monitoring.kept_files import Kind

_TRIES = 4


def comparable_versions(
    connection: Connection, model: ModelRecord, ids: Iterable[str]
) -> list[ModelRecord]:
    """Those of these versions that predict what `model` does."""
    found = (models.find(connection, model.workspace, id) for id in dict.fromkeys(ids))
    question = model.summary.target, model.summary.task
    return [v for v in found if v and (v.summary.target, v.summary.task) == question]


def folders_of(files: Iterable[File], model_id: str, kind: Kind) -> list[str]:
    return [file.id for file in files if (file.model_id, file.kind) == (model_id, kind)]


def with_retries[T](list_and_read: Callable[[], T]) -> T:
    """A file may be merged into another between its listing and its reading."""
    for _ in range(_TRIES - 1):
        with suppress(FileMissingError):
            return list_and_read()
    return list_and_read()
