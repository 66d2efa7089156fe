"""A backup: one ZIP file with the database's rows and the stored files that they own.

It holds nothing that is particular to a kind of database or store, so it also moves a
service from one kind to another.
"""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import orjson
from pydantic import BaseModel, Field, ValidationError

from app.db import dump, migrate
from app.db.database import Connection, Database
from app.db.tables import datasets, models, traffic_files, unowned_folders
from app.errors import ConflictError, FileMissingError, InvalidInputError
from app.monitoring.kept_files import KEPT
from app.settings import MEGABYTE, Settings
from app.storage.artifacts import MODEL
from app.storage.connect import open_store
from app.storage.datasets import ORIGINAL, TABLE
from app.storage.store import Store, flush_to_disk

_MANIFEST = "covey.json"

_PlainName = Annotated[str, Field(pattern=r"^\w[\w.]*$")]


class Manifest(BaseModel):
    format: Literal[1] = 1
    revision: str
    # The files of each stored folder.
    folders: dict[_PlainName, list[_PlainName]] = {}
    # The datasets, models and kept predictions whose files the store had lost.
    lost: list[str] = []


def back_up(settings: Settings, target: Path) -> Manifest:
    """Copy the service as it stands at one moment, without blocking it."""
    if settings.database_url is None and not settings.database_file.exists():
        raise _no_database_error(settings)
    with (
        closing(Database(settings)) as database,
        _atomic_write(target) as staging,
        ZipFile(staging, "w", strict_timestamps=False) as archive,
    ):
        store = open_store(settings)
        copied: set[str] = set()
        missed: set[str] = set()
        # A file that has vanished since the snapshot was most likely deleted with its
        # owner. So take another, and copy only what is new in it. Files never change.
        while True:
            with store.scratch.folder() as rows:
                with database.snapshot() as connection:
                    if (revision := migrate.revision_of(connection)) is None:
                        raise _no_database_error(settings)
                    owners = _dump(connection, rows)
                lost = missed & owners.keys()
                for path in sorted(owners.keys() - copied - lost, reverse=True):
                    (copied if _copy(store, path, archive) else missed).add(path)
                if missed & owners.keys() == lost:
                    return _finish(archive, revision, rows, owners, lost)


def restore(settings: Settings, source: Path) -> Manifest:
    """Fill an empty database, and the store. A failure leaves the database empty."""
    with _open_backup(source) as (archive, manifest):
        migrate.require_known_revision(manifest.revision, "backup")
        with closing(Database(settings)) as database:
            with database.reading() as connection:
                _require_empty(connection)
            store = open_store(settings)
            for folder, names in manifest.folders.items():
                _restore_folder(archive, store, folder, names)
            with database.writing(migrate.SCHEMA_LOCK, long_running=True) as connection:
                _require_empty(connection)
                dump.drop(connection)
                migrate.upgrade(connection, manifest.revision)
                for table in dump.existing_tables(connection):
                    with archive.open(f"tables/{table.name}.jsonl") as lines:
                        dump.load(connection, table, lines)
                migrate.upgrade(connection)
        return manifest


def _dump(connection: Connection, folder: Path) -> dict[str, str]:
    """Write each table, and give the id that owns each stored file, by its path."""
    owners: dict[str, str] = {}
    for table in dump.existing_tables(connection):
        with (folder / f"{table.name}.jsonl").open("wb") as file:
            # A folder that is unowned now may get an owner after this backup. If the
            # store is reused, a restored list would have the sweep delete it.
            if table.name != unowned_folders.name:
                for row in dump.rows(connection, table):
                    file.write(dump.json_line(row))
                    for path in _files(table.name, row):
                        owners[path] = row["id"]
    return owners


def _files(table: str, row: dump.DumpRow) -> list[str]:
    if table == models.name:
        return [f"{orjson.loads(row['artifact'])['folder']}/{MODEL}"]
    if table == datasets.name:
        files = orjson.loads(row["files"])
        names = [TABLE] if files["filename"] is None else [TABLE, ORIGINAL]
        return [f"{files['folder']}/{name}" for name in names]
    if table == traffic_files.name:
        return [f"{row['id']}/{KEPT}"]
    return []


def _copy(store: Store, path: str, archive: ZipFile) -> bool:
    with suppress(FileMissingError), store.open(*path.split("/")) as local:
        archive.write(local, f"objects/{path}")
        return True
    return False


def _finish(
    archive: ZipFile, revision: str, rows: Path, owners: dict[str, str], lost: set[str]
) -> Manifest:
    manifest = Manifest(revision=revision, lost=sorted({owners[p] for p in lost}))
    for path in sorted(owners.keys() - lost):
        folder, name = path.split("/")
        manifest.folders.setdefault(folder, []).append(name)
    for file in rows.iterdir():
        archive.write(file, f"tables/{file.name}", ZIP_DEFLATED)
    archive.writestr(_MANIFEST, manifest.model_dump_json())
    return manifest


def _restore_folder(
    archive: ZipFile, store: Store, folder: str, names: list[str]
) -> None:
    with store.scratch.folder() as staging:
        for name in names:
            with (
                archive.open(f"objects/{folder}/{name}") as member,
                (staging / name).open("wb") as file,
            ):
                shutil.copyfileobj(member, file, MEGABYTE)
        store.delete(folder)
        store.publish(staging, folder)


@contextmanager
def _atomic_write(target: Path) -> Iterator[Path]:
    """A private file, which becomes `target` only once it is whole."""
    if target.exists() and (target.stat().st_size or not target.is_file()):
        try:
            with _open_backup(target):
                pass
        except InvalidInputError, OSError:
            detail = f"{target} exists and is no backup, so it will not be replaced."
            raise ConflictError("file_exists", detail) from None
    descriptor, name = tempfile.mkstemp(".partial", f"{target.name}.", target.parent)
    os.close(descriptor)
    staging = Path(name)
    try:
        yield staging
        flush_to_disk(staging)
        staging.replace(target)
        flush_to_disk(target.parent)
    finally:
        staging.unlink(missing_ok=True)


@contextmanager
def _open_backup(source: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """ZIP's checksums are tested as each member is read."""
    try:
        with ZipFile(source) as archive:
            yield archive, Manifest.model_validate_json(archive.read(_MANIFEST))
    except (BadZipFile, zlib.error, KeyError, ValidationError) as error:
        detail = f"{source} is damaged, or is no backup that this version can read."
        raise InvalidInputError("invalid_backup", detail) from error


def _require_empty(connection: Connection) -> None:
    migrate.revision_of(connection)
    if dump.has_user_data(connection):
        raise ConflictError(
            "database_not_empty",
            "The database already holds keys or work, which a restore would replace. "
            "Restore into a new data folder (--data-dir) or a new database.",
        )


def _no_database_error(settings: Settings) -> InvalidInputError:
    where = "COVEY_DATABASE_URL" if settings.database_url else settings.data_dir
    return InvalidInputError("no_database", f"There is no Covey database at {where}.")
