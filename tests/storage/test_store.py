"""The store on disk."""

import pytest

from app.storage.store import DiskStore
from tests.support.refusals import refused


@pytest.fixture
def store(tmp_path):
    store = DiskStore(tmp_path)
    with store.scratch.folder() as draft:
        (draft / "file").write_text("content")
        store.publish(draft, "folder")
    return store


def test_a_published_file_can_be_read_until_its_folder_is_deleted(store):
    with store.open("folder", "file") as path:
        assert path.read_text() == "content"
    store.delete("folder")
    store.delete("folder")
    with refused("file_missing", "folder/file"), store.open("folder", "file"):
        pass


def test_a_file_that_is_deleted_while_in_use_is_reported_as_missing(store):
    with refused("file_missing"), store.open("folder", "file") as path:
        store.delete("folder")
        path.read_text()


def test_a_store_whose_folder_is_gone_is_unavailable(store, tmp_path):
    store.check_writable()
    (tmp_path / "objects").rename(tmp_path / "away")
    with refused("storage_unavailable"):
        store.check_writable()
