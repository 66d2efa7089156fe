"""Adding, reading and deleting datasets."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from app.db import datasets, jobs
from app.db.datasets import DatasetRecord
from app.db.idempotency import IdempotentRequest
from app.db.repository import Page, PageRequest
from app.ids import new_id
from app.jobs.contracts.payloads import NewDataset
from app.services.backend import Backend
from app.services.names import dataset_name
from app.services.samples import SampleName, write_sample
from app.settings import MEGABYTE
from app.storage.datasets import ORIGINAL, TABLE, DatasetFiles
from app.storage.store import link_or_copy
from app.tabular import writing
from app.tabular.ingestion.ingest import ingest
from app.tabular.options import ReadOptions

DownloadFormat = Literal["csv", "parquet"]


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

    def __post_init__(self) -> None:
        # Arrow's first array imports pandas, if it is installed: spare a request that.
        pa.array([""])

    def add(
        self, workspace: str, upload: Upload, idempotent: IdempotentRequest | None
    ) -> DatasetRecord:
        backend = self.backend
        if earlier := self.replay(workspace, idempotent):
            return earlier
        like = upload.options.like
        with backend.store.syncing_in_background(upload.staging, every_s=0.1):
            profile = ingest(
                upload.staging / ORIGINAL,
                upload.filename,
                upload.options,
                upload.staging / TABLE,
                max_bytes=backend.settings.max_upload_mb * MEGABYTE,
                like=None if like is None else self.get(workspace, like).files.profile,
            )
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
        self, workspace: str, name: SampleName, idempotent: IdempotentRequest | None
    ) -> DatasetRecord:
        with self.backend.store.scratch.folder() as staging:
            write_sample(name, staging / ORIGINAL)
            upload = Upload(staging, f"{name}.parquet", name, ReadOptions())
            return self.add(workspace, upload, idempotent)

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

    def page(self, workspace: str, request: PageRequest) -> Page[DatasetRecord]:
        with self.backend.database.reading() as connection:
            return datasets.page(connection, workspace, request)

    def rows(
        self, dataset: DatasetRecord, offset: int, limit: int
    ) -> list[dict[str, Any]]:
        with dataset.files.table(self.backend.store) as table:
            return writing.json_rows(table.slice(offset, limit))

    def download(
        self, dataset: DatasetRecord, format: DownloadFormat
    ) -> Iterator[bytes]:
        store = self.backend.store
        if format == "parquet":
            with (
                store.open(dataset.files.folder, TABLE) as path,
                path.open("rb") as file,
            ):
                yield from iter(lambda: file.read(MEGABYTE), b"")
        else:
            with dataset.files.table(store) as table:
                yield from writing.csv_chunks(table.schema(), table.batches())

    def delete(self, workspace: str, dataset_id: str) -> None:
        with self.backend.database.writing(workspace) as connection:
            dataset = datasets.get(connection, workspace, dataset_id)
            jobs.require_not_in_use(connection, dataset.id, "dataset")
            datasets.delete(connection, dataset)
        self.backend.discard(dataset.files.folder)
