"""Keeping the database and the store in agreement, and creating things only once."""

from datetime import timedelta

from app.db import folders
from app.db.idempotency import IdempotentRequest
from tests.support.refusals import refused

ONCE = IdempotentRequest("once", "a digest")


def store_folder(app, name, reserved_s=None):
    if reserved_s is not None:
        with app.database.writing() as connection:
            folders.reserve(connection, name, reserved_s)
    with app.store.scratch.folder() as draft:
        app.store.publish(draft, name)


def test_a_sweep_deletes_only_folders_whose_reservation_has_run_out(each_app):
    store_folder(each_app, "overdue", reserved_s=-1)
    store_folder(each_app, "reserved", reserved_s=60)
    store_folder(each_app, "of_another_database")
    owned = each_app.upload().files.folder
    each_app.backend.sweep()
    assert each_app.folders() == {"reserved", "of_another_database", owned}


def test_an_upload_that_never_got_its_owner_is_swept_after_a_few_leases(
    install, monkeypatch
):
    app = install(job_lease_s=10)
    with app.store.scratch.folder() as draft:
        app.backend.publish(draft, "abandoned")
    stored = folders.now()
    for seconds, left in ((30, {"abandoned"}), (50, set())):
        later = stored + timedelta(seconds=seconds)
        monkeypatch.setattr(folders, "now", lambda later=later: later)
        app.backend.sweep()
        assert app.folders() == left


def test_a_folder_that_a_sweep_has_chosen_cannot_get_an_owner(each_app):
    store_folder(each_app, "slow", reserved_s=-1)
    with each_app.database.writing() as connection:
        assert folders.mark_due_for_deletion(connection) == ["slow"]
    with refused("storage_unavailable"), each_app.database.writing() as connection:
        folders.mark_owned(connection, "slow")


def test_a_repeated_request_gets_what_the_first_one_created(app):
    first = app.upload(idempotent=ONCE)
    assert app.upload(idempotent=ONCE).id == first.id
    assert app.folders() == {first.files.folder}


def test_a_request_that_loses_a_race_to_its_twin_creates_nothing(app):
    first, added = app.submit(idempotent=ONCE), []
    found = app.backend.create_once(
        first.workspace, ONCE, lambda connection, workspace, id: id, added.append
    )
    assert (found, added) == (first.id, [])


def test_an_idempotency_key_is_refused_for_a_different_request(app):
    app.submit(idempotent=ONCE)
    with refused("idempotency_key_reused"):
        app.submit(idempotent=IdempotentRequest("once", "another digest"))


def test_each_workspace_has_its_own_idempotency_keys(app):
    assert app.submit("a", ONCE).id != app.submit("b", ONCE).id


def test_a_sweep_forgets_only_old_idempotency_keys(app):
    first = app.submit(idempotent=ONCE)
    app.backend.sweep()
    assert app.submit(idempotent=ONCE).id == first.id
    app.execute("UPDATE receipts SET created_at = datetime('now', '-25 hours')")
    app.backend.sweep()
    assert app.submit(idempotent=ONCE).id != first.id
