"""Backing up and restoring."""

import shutil

import pytest

from app.services.backups import back_up, restore
from app.settings import Settings
from app.tabular.options import ReadOptions
from tests.support.installation import WORKSPACE
from tests.support.refusals import refused


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.zip"


def test_a_restore_brings_back_models_aliases_and_queued_jobs(
    app, install, database_url, backup, tmp_path
):
    model = app.set_alias(app.train().id, "production")
    job = app.submit()
    back_up(app.settings, backup)
    elsewhere = {"data_dir": tmp_path / "restored", "database_url": database_url}
    restore(Settings(**elsewhere), backup)
    restored = install(**elsewhere)
    assert restored.folders() == app.folders()
    assert restored.models.get(WORKSPACE, "churn") == model
    assert restored.models.get(WORKSPACE, restored.run(job).model_id).version == 2


def test_a_backup_holds_the_file_of_a_reread_dataset(app, install, backup, tmp_path):
    def reread(app, dataset):
        with app.backend.store.scratch.folder() as staging:
            upload = app.datasets.stage_again(
                WORKSPACE, dataset.id, staging, None, ReadOptions()
            )
            return app.datasets.add(WORKSPACE, upload, None, app.isolate)

    old = app.upload()
    new = reread(app, old)
    app.datasets.delete(WORKSPACE, old.id, "tests")
    assert back_up(app.settings, backup).lost == []
    restore(Settings(data_dir=tmp_path / "restored"), backup)
    restored = install(data_dir=tmp_path / "restored")
    assert reread(restored, new).files.profile == old.files.profile


def test_a_backup_names_what_the_store_has_lost(app, backup):
    kept, lost = app.upload(), app.upload()
    shutil.rmtree(app.settings.data_dir / "objects" / lost.files.folder)
    manifest = back_up(app.settings, backup)
    assert (list(manifest.folders), manifest.lost) == ([kept.files.folder], [lost.id])


def test_a_backup_replaces_only_another_backup(app, backup):
    back_up(app.settings, backup)
    app.upload()
    assert len(back_up(app.settings, backup).folders) == 1
    backup.write_text("Something else.")
    with refused("file_exists"):
        back_up(app.settings, backup)
    assert backup.read_text() == "Something else."


def test_a_restore_never_replaces_work(app, backup):
    back_up(app.settings, backup)
    dataset = app.upload()
    with refused("database_not_empty"):
        restore(app.settings, backup)
    assert app.datasets.get(WORKSPACE, dataset.id) == dataset


def test_a_backup_with_a_damaged_file_is_refused(app, backup, tmp_path):
    app.upload()
    back_up(app.settings, backup)
    backup.write_bytes(backup.read_bytes().replace(b"age,plan,", b"age,plam,"))
    with refused("invalid_backup"):
        restore(Settings(data_dir=tmp_path / "restored"), backup)
