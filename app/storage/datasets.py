"""A dataset's files: the typed table, and the bytes as they were uploaded."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from pydantic import BaseModel

from app.storage.store import Store
from app.tabular.columns import Profile
from app.tabular.stored import StoredTable

TABLE = "table.parquet"
ORIGINAL = "original"


class DatasetFiles(BaseModel, frozen=True):
    folder: str
    profile: Profile
    # The name of the uploaded file; None if Covey wrote the table itself.
    filename: str | None = None

    @property
    def original_name(self) -> str:
        return TABLE if self.filename is None else self.filename

    @contextmanager
    def table(self, store: Store) -> Iterator[StoredTable]:
        with store.open(self.folder, TABLE) as path:
            yield StoredTable(path, self.profile)

    def original(self, store: Store) -> AbstractContextManager[Path]:
        """The uploaded file, which a model parses by its own column types."""
        return store.open(self.folder, TABLE if self.filename is None else ORIGINAL)
