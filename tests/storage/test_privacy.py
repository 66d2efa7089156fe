"""What other users of the machine can read in a folder that was there before Covey."""

import os
import stat

import pytest

from app.db.signals import JOB_QUEUED
from app.storage.privacy import make_private_folder
from benchmarks.watching import eventually


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def test_all_that_covey_keeps_in_an_open_folder_is_private(install, tmp_path):
    data, store = tmp_path / "data", tmp_path / "store"
    data.mkdir()
    store.mkdir()
    app = install(storage_url=store.as_uri())
    app.database.signals.subscribe(JOB_QUEUED, print)
    app.upload()
    eventually((data / "covey.db-signals").exists)
    kept = [*data.iterdir(), *store.iterdir()]
    assert {"covey.db", "covey.db-wal", "objects", "tmp"} < {path.name for path in kept}
    assert [path for path in kept if mode(path) & 0o077] == []

    for path in kept:  # As an earlier version left them.
        if path.name != "covey.db-ballast":
            path.chmod(mode(path) | 0o044)
    install(storage_url=store.as_uri())
    assert [path for path in kept if mode(path) & 0o077] == []
    assert mode(data) == mode(store) == 0o755


@pytest.mark.parametrize(
    ("parent", "before", "after"),
    [(0o2775, 0o2775, 0o2770), (0o775, 0o775, 0o700), (0o755, 0o1777, 0o1777)],
    ids=["fsGroup", "not given to a group", "everyone's tmp"],
)
def test_a_folder_that_is_shared_on_purpose_stays_so(tmp_path, parent, before, after):
    (folder := tmp_path / "tmp").mkdir()
    folder.chmod(before)
    tmp_path.chmod(parent)
    make_private_folder(folder)
    assert mode(folder) == after


def test_another_user_s_folder_is_left_as_it_is(tmp_path, monkeypatch):
    (folder := tmp_path / "objects").mkdir()
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    make_private_folder(folder)
    assert mode(folder) == 0o755
