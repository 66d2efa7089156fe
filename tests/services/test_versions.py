"""Versions with a new threshold: of earlier releases' models, and against races."""

import shutil
from pathlib import Path

import pytest

from app.db.idempotency import IdempotentRequest
from app.services.versions import VersionRequest, Versions
from tests.support.installation import WORKSPACE
from tests.support.refusals import refused

RELEASES = Path(__file__).parents[1] / "releases"
REQUEST = VersionRequest(threshold=0.3)


def test_a_race_with_a_repeat_or_a_delete_leaves_no_files(app):
    source, versions = app.train(), Versions(app.backend)
    once = IdempotentRequest("key", "fingerprint")
    first = versions.add(source, REQUEST, once, app.isolate)
    kept = app.folders()
    assert versions.add(source, REQUEST, once, app.isolate).id == first.id

    def write_then_delete(*call):
        written = app.isolate(*call)
        app.models.delete(WORKSPACE, source.id, "tests")
        return written

    with refused("model_not_found"):
        versions.add(source, REQUEST, None, write_then_delete)
    assert app.folders() == kept - {source.artifact.folder}


@pytest.mark.parametrize("release", ["3e57743", "format-5"])
def test_an_earlier_release_s_model_takes_one_and_keeps_its_search(
    release, install, tmp_path
):
    shutil.unpack_archive(RELEASES / release / "stored.tar.xz", tmp_path)
    app = install()
    with app.database.reading() as connection:
        query = "SELECT workspace, id FROM models"
        stored = connection.exec_driver_sql(query).all()
    searches = set()
    for source in (app.models.get(*each) for each in stored):
        if source.summary.threshold is None:
            continue
        if release == "3e57743" and source.summary.options.weight:
            with refused("weights_not_kept"):
                Versions(app.backend).add(source, REQUEST, None, app.isolate)
        else:
            new = Versions(app.backend).add(source, REQUEST, None, app.isolate)
            assert new.summary.threshold == 0.3
            assert new.artifact.size_bytes < 1.1 * source.artifact.size_bytes
            searches.add(new.summary.options.spec.type)
    assert searches & {"auto", "tune"}
