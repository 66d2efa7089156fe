"""Reading a file as an upload is read."""

import tempfile
from pathlib import Path

from app.tabular.columns import Profile
from app.tabular.ingestion.ingest import ingest
from app.tabular.options import ReadOptions
from app.tabular.stored import StoredTable


def read(content, name="table.csv", like=None, **options):
    """The file's profile, and its columns as lists."""
    with tempfile.TemporaryDirectory() as folder:
        source, typed = Path(folder) / "source", Path(folder) / "typed"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        profile = ingest(
            source, name, ReadOptions(**options), typed, max_bytes=10**8, like=like
        )
        assert Profile.model_validate_json(profile.model_dump_json()) == profile
        return profile, StoredTable(typed, profile).read().to_pydict()


def columns(content, name="table.csv", **options):
    return read(content, name, **options)[1]
