"""A model's file."""

import joblib
import numpy as np
import pytest

from app.storage.artifacts import MODEL, load_artifact, save_artifact
from app.storage.store import DiskStore
from tests.support.refusals import refused

PARTS = [np.arange(size, dtype=np.uint8) for size in (3, 0, 200)]


@pytest.fixture
def store(tmp_path):
    return DiskStore(tmp_path)


@pytest.fixture
def artifact(store):
    return save_artifact(store, "folder", {"index": ["a", 1], "buffer": PARTS})


def test_the_parts_load_as_one_memory_mapped_buffer(store, artifact):
    loaded = load_artifact(store, artifact)
    assert loaded["index"] == ["a", 1]
    assert isinstance(loaded["buffer"], np.memmap)
    np.testing.assert_array_equal(loaded["buffer"], np.concatenate(PARTS))


def test_long_lists_are_stored_whole_among_values_that_repeat(store):
    levels, shared = [f"é{n}" * (n % 200) for n in range(5000)], {"is": "array"}
    index = [shared, {"categories": levels}, [shared, "é1"] * 60, shared, "é1"]
    artifact = save_artifact(store, "long", {"index": index, "buffer": PARTS})
    loaded = load_artifact(store, artifact)
    assert loaded["index"] == index
    assert loaded["buffer"].tobytes() == b"".join(PARTS)


def test_the_file_is_plain_joblib_of_the_stated_size(store, artifact):
    with store.open("folder", MODEL) as path:
        assert path.stat().st_size == artifact.size_bytes
        assert joblib.load(path)["buffer"].tobytes() == b"".join(PARTS)


def test_a_changed_file_is_refused(store, artifact):
    with store.open("folder", MODEL) as path:
        path.write_bytes(path.read_bytes().replace(b"index", b"endex"))
    with refused("artifact_damaged"):
        load_artifact(store, artifact)
