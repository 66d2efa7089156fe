"""Keys and refs are answered from memory, until they change."""

import asyncio
from contextlib import ExitStack, closing

import pytest

from app.db import catalog, models
from app.serving import lookup_cache
from app.serving.cache import ModelCache
from app.serving.lookup_cache import OPERATOR, Caller, LookupCache
from benchmarks.watching import eventually
from tests.support.installation import WORKSPACE
from tests.support.refusals import refused

ROOT_KEY = "k" * 32


@pytest.fixture
def cache(app):
    with closing(ModelCache(app.store, 2**30)) as cache:
        yield cache


@pytest.fixture
def open_lookups(app, cache, monkeypatch):
    def open_lookups(poll_s, root_key=ROOT_KEY):
        monkeypatch.setattr(lookup_cache, "_POLL_S", poll_s)
        return stack.enter_context(closing(LookupCache(app.database, cache, root_key)))

    with ExitStack() as stack:
        yield open_lookups


@pytest.fixture
def lookups(open_lookups):
    """It never polls, so only a signal can tell it of a change."""
    return open_lookups(poll_s=600)


def caller(lookups, secret, scheme="Bearer"):
    return asyncio.run(lookups.caller(f"{scheme} {secret}".encode()))


def version(lookups, ref, workspace=WORKSPACE):
    return asyncio.run(lookups.model(workspace, ref)).record.version


def test_a_right_key_is_found_among_thousands_of_wrong_ones(app, lookups):
    _, secret = app.new_key("read")

    async def send_together():
        sent = (f"Bearer {each}".encode() for each in (*range(2500), secret))
        return await asyncio.gather(*map(lookups.caller, sent), return_exceptions=True)

    *wrong, right = asyncio.run(send_together())
    assert {error.code for error in wrong} == {"invalid_key"}
    assert right.role == "read"


def test_a_key_gives_its_workspace_and_role(app, lookups):
    _, secret = app.new_key("read")
    assert caller(lookups, secret, "bearer") == Caller(WORKSPACE, "read", "test")
    assert caller(lookups, ROOT_KEY) == OPERATOR


@pytest.mark.parametrize(
    ("scheme", "secret", "code"),
    [
        ("Bearer", "", "missing_key"),
        ("Basic", ROOT_KEY, "missing_key"),
        ("Bearer", ROOT_KEY, "invalid_key"),
    ],
)
def test_a_request_without_a_known_key_is_refused(open_lookups, scheme, secret, code):
    with refused(code):
        caller(open_lookups(poll_s=600, root_key=None), secret, scheme)


def test_a_role_allows_what_the_lesser_ones_do_and_no_more():
    reader = Caller(WORKSPACE, "read", "test")
    reader.require("predict")
    reader.require("read")
    with refused("forbidden", "'write'"):
        reader.require("write")


def test_a_revoked_key_is_refused_at_once(app, lookups):
    key, secret = app.new_key()
    caller(lookups, secret)
    app.keys.revoke(WORKSPACE, key.id)
    with refused("invalid_key"):
        caller(lookups, secret)


def test_a_new_version_and_a_moved_alias_are_served_at_once(app, lookups):
    app.set_alias(app.train().id, "production")
    assert version(lookups, "churn@latest") == 1
    app.train()
    assert (version(lookups, "churn@latest"), version(lookups, "churn")) == (2, 1)
    app.set_alias("churn@2", "production")
    assert version(lookups, "churn") == 2


def test_a_loaded_model_is_not_served_to_another_workspace(app, lookups):
    model = app.train()
    version(lookups, model.id)
    with refused("model_not_found"):
        version(lookups, model.id, "other")


def test_known_keys_and_models_are_served_while_the_database_is_away(app, lookups):
    model, (_, secret) = app.train(), app.new_key()
    known = caller(lookups, secret), version(lookups, model.id)
    with app.database_outage("catalog", "keys", "models"):
        assert (caller(lookups, secret), version(lookups, model.id)) == known
        with refused("database_unavailable"):
            version(lookups, "churn@latest")


def test_an_answer_that_a_change_overtook_is_not_remembered(app, lookups, monkeypatch):
    get = models.get
    app.train()

    def get_then_change(*arguments):
        monkeypatch.setattr(models, "get", get)
        found = get(*arguments)
        app.train()
        return found

    monkeypatch.setattr(models, "get", get_then_change)
    assert [version(lookups, "churn@latest") for _ in range(2)] == [1, 2]


def test_polling_finds_a_change_whose_signal_was_lost(
    app, open_lookups, cache, monkeypatch
):
    old, new, polls, revision = app.train(), app.train(), [], catalog.revision
    monkeypatch.setattr(catalog, "revision", lambda c: polls.append(c) or revision(c))
    monkeypatch.setattr(app.database.signals, "publish", lambda topics: None)
    lookups = open_lookups(poll_s=0.02)
    eventually(lambda: len(polls) > 1, 20)  # The first poll forgets everything.
    assert (version(lookups, old.id), version(lookups, "churn@latest")) == (1, 2)
    app.models.delete(WORKSPACE, new.id, "tests")
    eventually(lambda: cache.ids() == {old.id}, 20)
    assert version(lookups, "churn@latest") == 1
