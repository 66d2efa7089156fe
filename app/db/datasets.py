"""Datasets."""

from dataclasses import dataclass

from sqlalchemy import Connection

from app.db import folders
from app.db.repository import Page, PageRequest, Record, Repository, now
from app.db.tables import datasets
from app.jobs.contracts.payloads import NewDataset
from app.storage.datasets import DatasetFiles


@dataclass(frozen=True, kw_only=True)
class DatasetRecord(Record):
    name: str
    files: DatasetFiles


_repository = Repository(datasets, DatasetRecord, "dataset")
get = _repository.get
require = _repository.require
exists = _repository.exists


def add(connection: Connection, workspace: str, new: NewDataset) -> DatasetRecord:
    dataset = DatasetRecord(workspace=workspace, created_at=now(), **vars(new))
    _repository.add(connection, dataset)
    folders.mark_owned(connection, new.files.folder)
    return dataset


def page(
    connection: Connection, workspace: str, request: PageRequest
) -> Page[DatasetRecord]:
    return _repository.page(connection, request, workspace=workspace)


def delete(connection: Connection, dataset: DatasetRecord) -> None:
    _repository.delete(connection, dataset)
    folders.mark_orphaned(connection, dataset.files.folder)
