"""Temporary folders."""

import errno
import os

from app.storage.scratch import Scratch
from tests.support.refusals import refused


def test_a_sweep_spares_folders_that_are_in_use_or_new(tmp_path):
    scratch, abandoned, new = Scratch(tmp_path), tmp_path / "old", tmp_path / "new"
    abandoned.mkdir()
    new.mkdir()
    with scratch.folder() as in_use:
        for folder in (abandoned, in_use):
            os.utime(folder, (0, 0))
        scratch.sweep()
        assert set(tmp_path.iterdir()) == {in_use, new}


def test_a_full_disk_is_named_and_its_folder_is_removed(tmp_path):
    with refused("disk_full"), Scratch(tmp_path).folder() as folder:
        (folder / "part").write_text("written so far")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == []
