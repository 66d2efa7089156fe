"""Reads a stored table for a request: a page of rows, an estimate or a download."""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain
from typing import Literal

from pydantic_core import to_json

from app.db.datasets import DatasetRecord
from app.errors import TooLargeError
from app.limits import MAX_PAGE_BYTES
from app.ml.uncertainty.bootstrap import (
    BootstrapEstimate,
    BootstrapRequest,
    estimate_column,
)
from app.settings import MEGABYTE
from app.storage.datasets import TABLE
from app.storage.store import Store
from app.tabular import writing

DownloadFormat = Literal["csv", "parquet"]


def parquet_pieces(store: Store, dataset: DatasetRecord) -> Generator[bytes]:
    with store.open(dataset.files.folder, TABLE) as path, path.open("rb") as file:
        yield from iter(partial(file.read, MEGABYTE), b"")


def csv_pieces(store: Store, dataset: DatasetRecord) -> Iterator[bytes]:
    with dataset.files.table(store) as table:
        chunks = writing.csv_chunks(table.schema(), table.batches())
        # Reading opens the file, so no delete can cut short what has begun.
        start = [next(chunks), next(chunks)]
        for chunk in chain(start, chunks):
            for offset in range(0, len(chunk), MEGABYTE):
                yield chunk[offset : offset + MEGABYTE]


def rows_json(store: Store, dataset: DatasetRecord, offset: int, limit: int) -> bytes:
    too_large = page_error("These rows", "Lower 'limit', or download the dataset.")
    with dataset.files.table(store) as table:
        count = min(limit, table.rows - offset)
        names_bytes = count * sum(len(f'"{c.name}":,') for c in table.columns)
        if names_bytes > MAX_PAGE_BYTES:
            raise too_large
        rows = table.slice(offset, limit)
    if names_bytes + sum(map(writing.text_bytes, rows.to_batches())) > MAX_PAGE_BYTES:
        raise too_large
    return to_json({"rows": writing.json_rows(rows)}, inf_nan_mode="null")


def bootstrap(
    store: Store, dataset: DatasetRecord, request: BootstrapRequest
) -> BootstrapEstimate:
    with dataset.files.table(store) as table:
        return estimate_column(table, request)


def page_error(subject: str, advice: str) -> TooLargeError:
    limit = MAX_PAGE_BYTES // MEGABYTE
    detail = f"{subject} come to more than the limit of {limit} MB. {advice}"
    return TooLargeError("answer_too_large", detail)
