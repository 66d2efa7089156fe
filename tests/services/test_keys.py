"""Making, listing and revoking keys."""

import stat

from app.db import keys
from app.db.idempotency import IdempotentRequest
from app.db.keys import DEFAULT_WORKSPACE
from app.services.keys import KeyRequest
from tests.support.installation import EVERYTHING
from tests.support.refusals import refused


def owner_of(app, secret):
    digest = keys.digest(secret)
    with app.database.reading() as connection:
        return keys.by_digests(connection, [digest]).get(digest)


def listed(app, workspace):
    return app.keys.page(workspace, EVERYTHING).items


def test_a_secret_finds_its_key_but_is_not_stored(app):
    key, secret = app.new_key()
    assert owner_of(app, secret) == key
    files = app.settings.data_dir.iterdir()
    stored = b"".join(f.read_bytes() for f in files if f.is_file())
    assert key.id.encode() in stored
    assert secret.encode() not in stored


def test_a_replayed_request_gets_the_key_without_its_secret(app):
    request = KeyRequest(name="app", role="read"), IdempotentRequest("once", "digest")
    key, secret = app.keys.create("a", *request)
    assert secret
    assert app.keys.create("a", *request) == (key, None)


def test_only_the_default_workspace_makes_keys_for_another(app):
    request = KeyRequest(name="app", role="admin", workspace="b")
    with refused("forbidden"):
        app.keys.create("a", request)
    assert app.keys.create(DEFAULT_WORKSPACE, request)[0].workspace == "b"


def test_only_the_default_workspace_lists_and_revokes_another_s_keys(app):
    (own, _), (other, secret) = app.new_key(workspace="a"), app.new_key(workspace="b")
    assert (listed(app, "a"), listed(app, DEFAULT_WORKSPACE)) == ([own], [other, own])
    with refused("key_not_found"):
        app.keys.revoke("a", other.id)
    app.keys.revoke(DEFAULT_WORKSPACE, other.id)
    assert (owner_of(app, secret), listed(app, "b")) == (None, [])


def test_the_first_key_is_an_admin_s_in_a_private_file(app):
    app.keys.ensure_first()
    file = app.settings.key_file
    assert owner_of(app, file.read_text().strip()).role == "admin"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_revoked_first_key_is_not_replaced(app):
    app.keys.ensure_first()
    [first] = listed(app, DEFAULT_WORKSPACE)
    app.keys.revoke(DEFAULT_WORKSPACE, first.id)
    app.keys.ensure_first()
    assert listed(app, DEFAULT_WORKSPACE) == []


def test_no_first_key_is_made_when_the_settings_hold_one(install):
    app = install(api_key="k" * 32)
    app.keys.ensure_first()
    assert listed(app, DEFAULT_WORKSPACE) == []
    assert not app.settings.key_file.exists()
