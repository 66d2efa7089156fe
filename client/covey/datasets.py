"""Tables that the server keeps."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, Unpack

from covey import schemas
from covey.errors import CoveyError, warn
from covey.files import File, FileLike, is_file, opened, replacing
from covey.resources import Resource, with_short_retries
from covey.routes import Routes
from covey.transport import to_json

if TYPE_CHECKING:
    import pandas as pd


class ArrowStream(Protocol):
    """An Arrow table, or a frame of Polars or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


type Rows = (
    pd.DataFrame
    | pd.Series[Any]
    | ArrowStream
    | Mapping[str, Any]
    | Sequence[Mapping[str, Any]]
    | FileLike
)


class Dataset(Resource[schemas.Dataset], schemas.DatasetAttributes):
    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}, {self.rows:,} rows, {self.id}>"

    def to_pandas(self) -> pd.DataFrame:
        """All rows, typed as they are stored."""
        from pyarrow import parquet

        from covey.tables import to_frame

        with tempfile.TemporaryFile() as file:
            self._api.download_dataset(self.id, file, format="parquet")
            return to_frame(parquet.ParquetFile(file).read())

    def download(self, path: str | os.PathLike[str]) -> None:
        """As Parquet if the name ends in `.parquet`, and otherwise as CSV."""
        is_parquet = Path(path).suffix.lower() == ".parquet"
        with replacing(path) as file:
            self._api.download_dataset(
                self.id, file, format="parquet" if is_parquet else "csv"
            )

    def reread(self, **options: Unpack[schemas.ReadOptions]) -> Dataset:
        """A new dataset, from the same file."""
        fields = self._api.reread_dataset(self.id, {"options": options})
        warn(fields["warnings"])
        return Dataset(self._api, fields)

    def update(self, **labels: Unpack[schemas.DescriptionRequest]) -> Self:
        """Set the description or the tags."""
        self.fields = self._api.describe_dataset(self.id, labels)
        return self

    def delete(self) -> None:
        self._api.delete_dataset(self.id)


@contextmanager
def as_file(rows: Rows) -> Iterator[File]:
    if is_file(rows):
        with opened(rows) as file:
            yield file
    else:
        from covey import tables

        with tables.as_file(tables.to_arrow(rows)[0]) as file:
            yield file


def form(file: File, options: schemas.ReadOptions | None) -> schemas.DatasetUpload:
    return {"file": file, "options": to_json(options)} if options else {"file": file}


def upload(
    api: Routes, rows: Rows, name: str | None, options: schemas.ReadOptions | None
) -> Dataset:
    with as_file(rows) as file:
        body = form(file, options)
        if name is not None:
            body["name"] = name
        dataset = Dataset(api, api.upload_dataset(body))
    warn(dataset.warnings)
    return dataset


def upload_like(
    api: Routes, file: File, options: schemas.ReadOptions | None, earlier_id: str
) -> Dataset:
    """An upload in which an earlier dataset settles what the file leaves open."""
    try:
        return Dataset(api, api.upload_dataset(form(file, options)))
    except CoveyError as refusal:
        if refusal.status == 422:
            with suppress(CoveyError):
                alike = form(file, {"like": earlier_id, **(options or {})})
                return Dataset(api, api.upload_dataset(alike))
        raise


def discard(api: Routes, dataset_id: str) -> None:
    """Delete a dataset that was only a means. A failure must not hide the outcome."""
    with suppress(CoveyError):
        with_short_retries(api).delete_dataset(dataset_id)
