"""Datasets."""

from dataclasses import dataclass

from sqlalchemy import Connection

from app.db import folders
from app.db.owned import Page, PageRequest, Record, Records, now
from app.db.tables import datasets
from app.jobs.contracts.payloads import NewDataset
from app.storage.datasets import DatasetFiles


@dataclass(frozen=True, kw_only=True)
class DatasetRecord(Record):
    name: str
    files: DatasetFiles


_records = Records(datasets, DatasetRecord, "dataset")
get = _records.get
require = _records.require
exists = _records.exists


def add(connection: Connection, workspace: str, new: NewDataset) -> DatasetRecord:
    dataset = DatasetRecord(workspace=workspace, created_at=now(), **vars(new))
    _records.add(connection, dataset)
    folders.adopt(connection, new.files.folder)
    return dataset


def page(
    connection: Connection, workspace: str, request: PageRequest
) -> Page[DatasetRecord]:
    return _records.page(connection, request, workspace=workspace)


def delete(connection: Connection, dataset: DatasetRecord) -> None:
    _records.delete(connection, dataset)
    folders.abandon(connection, dataset.files.folder)
