"""Adding, reading and deleting datasets."""

from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from app.db import datasets, jobs
from app.db.datasets import DatasetRecord
from app.db.descriptions import ANYTHING, Search
from app.db.idempotency import IdempotentRequest
from app.db.repository import Page, PageRequest
from app.ids import new_id
from app.isolation.pool import Isolate
from app.jobs.contracts.payloads import NewDataset
from app.limits import MAX_PAGE_BYTES
from app.ml.uncertainty.bootstrap import (
    BootstrapEstimate,
    BootstrapRequest,
)
from app.services import dataset_reading
from app.services.backend import Backend
from app.services.descriptions import DescriptionRequest
from app.services.names import dataset_name
from app.services.samples import SampleName, write_sample
from app.settings import MEGABYTE
from app.storage.datasets import ORIGINAL, TABLE, DatasetFiles
from app.storage.store import Store, link_or_copy
from app.tabular.columns import Profile
from app.tabular.ingestion.ingest import ingest
from app.tabular.options import ReadOptions


@dataclass(frozen=True)
class Upload:
    """A file that lies in the scratch folder `staging`, under the name ORIGINAL."""

    staging: Path
    filename: str
    name: str | None
    options: ReadOptions


@dataclass(frozen=True)
class Datasets:
    backend: Backend

    def add(
        self,
        workspace: str,
        upload: Upload,
        idempotent: IdempotentRequest | None,
        isolate: Isolate,
    ) -> DatasetRecord:
        backend = self.backend
        if earlier := self.replay(workspace, idempotent):
            return earlier
        like = upload.options.like
        earlier_profile = (
            None if like is None else self.get(workspace, like).files.profile
        )
        max_bytes = backend.settings.max_upload_mb * MEGABYTE
        with backend.store.syncing_in_background(upload.staging, every_s=0.1):
            profile = isolate(_ingest, upload, earlier_profile, max_bytes)
        folder = new_id("files")
        files = DatasetFiles(folder=folder, profile=profile, filename=upload.filename)
        new = NewDataset(
            new_id("ds"), upload.name or dataset_name(upload.filename), files
        )

        backend.publish(upload.staging, folder)
        dataset = backend.create_once(
            workspace,
            idempotent,
            datasets.get,
            lambda c: datasets.add(c, workspace, new),
        )
        if dataset.id != new.id:
            backend.discard(folder)
        return dataset

    def add_sample(
        self,
        workspace: str,
        name: SampleName,
        idempotent: IdempotentRequest | None,
        isolate: Isolate,
    ) -> DatasetRecord:
        with self.backend.store.scratch.folder() as staging:
            write_sample(name, staging / ORIGINAL)
            upload = Upload(staging, f"{name}.parquet", name, ReadOptions())
            return self.add(workspace, upload, idempotent, isolate)

    def stage_again(
        self,
        workspace: str,
        dataset_id: str,
        staging: Path,
        name: str | None,
        options: ReadOptions,
    ) -> Upload:
        """A dataset's file, as if it had just been uploaded to `staging`."""
        dataset = self.get(workspace, dataset_id)
        with dataset.files.original(self.backend.store) as original:
            link_or_copy(original, staging / ORIGINAL)
        filename = dataset.files.original_name
        return Upload(staging, filename, name or dataset.name, options)

    def replay(
        self, workspace: str, idempotent: IdempotentRequest | None
    ) -> DatasetRecord | None:
        return self.backend.replay(workspace, idempotent, datasets.get)

    def get(self, workspace: str, dataset_id: str) -> DatasetRecord:
        with self.backend.database.reading() as connection:
            return datasets.get(connection, workspace, dataset_id)

    def page(
        self, workspace: str, request: PageRequest, search: Search = ANYTHING
    ) -> Page[DatasetRecord]:
        with self.backend.database.reading() as connection:
            return datasets.page(connection, workspace, request, search)

    def describe(
        self, workspace: str, dataset_id: str, request: DescriptionRequest
    ) -> DatasetRecord:
        with self.backend.database.writing(workspace) as connection:
            datasets.require(connection, workspace, dataset_id)
            self.backend.database.require_room()
            datasets.update(connection, dataset_id, request.changes())
            return datasets.get(connection, workspace, dataset_id)

    def rows_json(
        self, workspace: str, dataset_id: str, offset: int, limit: int, isolate: Isolate
    ) -> bytes:
        """`{"rows": [...]}`"""
        return isolate(
            dataset_reading.rows_json,
            self.get(workspace, dataset_id),
            offset,
            limit,
        )

    def bootstrap(
        self,
        workspace: str,
        dataset_id: str,
        request: BootstrapRequest,
        isolate: Isolate,
    ) -> BootstrapEstimate:
        return isolate(
            dataset_reading.bootstrap, self.get(workspace, dataset_id), request
        )

    def delete(self, workspace: str, dataset_id: str, key_name: str) -> None:
        with self.backend.database.writing(workspace) as connection:
            dataset = datasets.get(connection, workspace, dataset_id)
            jobs.require_not_in_use(connection, dataset.id, "dataset")
            datasets.delete(connection, dataset, key_name)
        self.backend.discard(dataset.files.folder)


def _ingest(_: Store, upload: Upload, like: Profile | None, max_bytes: int) -> Profile:
    source, table = upload.staging / ORIGINAL, upload.staging / TABLE
    profile = ingest(
        source, upload.filename, upload.options, table, max_bytes=max_bytes, like=like
    )
    if len(to_json(profile)) > MAX_PAGE_BYTES:
        raise dataset_reading.page_error(
            "The columns' names and commonest values", "Shorten them."
        )
    return profile
