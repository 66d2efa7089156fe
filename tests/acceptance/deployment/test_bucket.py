"""The store in S3, against moto."""

import pytest

from app.errors import CoveyError, UnavailableError
from app.storage.bucket import BucketStore

pytestmark = pytest.mark.xdist_group("site")


@pytest.fixture
def url(s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    return s3.new_bucket()


def publish(store, folder, content):
    with store.scratch.folder() as draft:
        (draft / "file").write_bytes(content)
        store.publish(draft, folder)


def read(store, folder):
    with store.open(folder, "file") as path:
        return path.read_bytes()


def test_a_file_of_several_parts_reaches_another_machine_whole(url, tmp_path):
    content = bytes(range(251)) * 80_000
    publish(BucketStore(url, tmp_path / "one", 2**30), "a", content)
    assert read(BucketStore(url, tmp_path / "other", 2**30), "a") == content


def test_the_cache_keeps_to_its_size_and_spares_open_files(url, tmp_path):
    store = BucketStore(url, tmp_path, cache_bytes=250)
    publish(store, "a", b"a" * 100)
    with store.open("a", "file") as held:
        for folder in "bcd":
            publish(store, folder, b"x" * 100)
        assert held.read_bytes() == b"a" * 100
    assert len(list((tmp_path / "cache").iterdir())) == 2
    assert read(store, "a") == b"a" * 100


def test_deleting_a_folder_spares_one_whose_name_starts_alike(url, tmp_path):
    store = BucketStore(url, tmp_path / "one", 2**20)
    publish(store, "a", b"1")
    publish(store, "ab", b"2")
    store.delete("a")
    assert read(BucketStore(url, tmp_path / "other", 2**20), "ab") == b"2"
    with pytest.raises(CoveyError, match="no longer holds"):
        read(store, "a")


def test_a_bucket_that_does_not_exist_is_unavailable(url, tmp_path):
    BucketStore(url, tmp_path, 2**20).check()
    with pytest.raises(UnavailableError):
        BucketStore("s3://absent/covey", tmp_path, 2**20).check()
