"""Datasets."""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from app.db import events, folders
from app.db.descriptions import DescribedRecord, Search
from app.db.repository import Page, PageRequest, Repository, now
from app.db.tables import datasets
from app.jobs.contracts.payloads import NewDataset
from app.storage.datasets import DatasetFiles


@dataclass(frozen=True, kw_only=True)
class DatasetRecord(DescribedRecord):
    document: str  # `files`, as JSON

    @cached_property
    def files(self) -> DatasetFiles:
        """Slow for a wide table, so leave it to a child process where you can."""
        return DatasetFiles.model_validate_json(self.document)


_repository = Repository(datasets, DatasetRecord, "dataset")
get = _repository.get
require = _repository.require
exists = _repository.exists
update = _repository.update


def add(connection: Connection, workspace: str, new: NewDataset) -> DatasetRecord:
    dataset = DatasetRecord(
        id=new.id,
        workspace=workspace,
        created_at=now(),
        name=new.name,
        document=new.files.model_dump_json(),
    )
    _repository.add(connection, dataset)
    folders.mark_owned(connection, new.files.folder)
    return dataset


def page(
    connection: Connection, workspace: str, request: PageRequest, search: Search
) -> Page[DatasetRecord]:
    where = search.conditions(datasets)
    return _repository.page(connection, request, *where, workspace=workspace)


def delete(connection: Connection, dataset: DatasetRecord, key_name: str) -> None:
    _repository.delete(connection, dataset)
    folders.mark_orphaned(connection, dataset.files.folder)
    data = {"dataset_id": dataset.id, "name": dataset.name}
    events.add(connection, dataset.workspace, key_name, "dataset.deleted", data)
