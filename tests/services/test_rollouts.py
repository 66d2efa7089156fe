"""Aliases' moves, trials and rollbacks, and the events that tell of them."""

from dataclasses import astuple

import pytest

from app.db import aliases, catalog
from app.db.aliases import Trial
from app.db.idempotency import IdempotentRequest
from app.services.rollouts import AliasRequest
from tests.support.installation import WORKSPACE
from tests.support.refusals import refused


def promote(app, *versions):
    for version in versions:
        app.set_alias(f"churn@{version}")


def roll_back(app, ref="churn", key=None):
    return app.rollouts.roll_back(ref, key and IdempotentRequest(key, ref)).version


def trial_of(app, ref="churn", workspace=WORKSPACE):
    with app.database.reading() as connection:
        return aliases.trial_of(connection, workspace, ref)


def test_each_rollback_goes_further_back_and_skips_deleted_versions(each_app):
    each_app.copies(each_app.train(), 3)
    promote(each_app, 1, 2, 3, 3, 4)
    each_app.models.delete(WORKSPACE, "churn@2", "tests")
    assert [roll_back(each_app), roll_back(each_app, "churn@production")] == [3, 1]
    with refused("nothing_to_roll_back"):
        roll_back(each_app)
    promote(each_app, 3, 4, 3)
    each_app.models.delete(WORKSPACE, "churn@4", "tests")
    assert roll_back(each_app) == 1


def test_each_alias_is_listed_with_where_its_rollback_leads(each_app):
    each_app.copies(each_app.train(), 2)
    each_app.set_alias("churn@2", "canary")
    promote(each_app, 1, 2, 3)
    for previous in (2, 1, None):
        canary, production = each_app.rollouts.list_aliases("churn@1")
        assert astuple(canary) == ("canary", 2, None)
        assert production.rollback_version == previous
        assert previous is None or roll_back(each_app) == previous


def test_a_retried_rollback_goes_back_once(app):
    app.copies(app.train(), 2)
    promote(app, 1, 2, 3)
    assert [roll_back(app, key=key) for key in "aab"] == [2, 2, 1]


def test_only_an_alias_can_be_rolled_back(app):
    model = app.train()
    for ref in (model.id, "churn@1", "churn@latest"):
        with refused("not_an_alias"):
            roll_back(app, ref)
    with refused("model_not_found"):
        roll_back(app)


def test_an_alias_has_a_history_of_its_own_that_is_bounded(app, monkeypatch):
    monkeypatch.setattr(aliases, "_MOVES_KEPT", 2)
    app.copies(app.train(), 3)
    for version in (4, 1):
        app.set_alias(f"churn@{version}", "staging")
    promote(app, 1, 2, 3, 4)
    assert [roll_back(app), roll_back(app)] == [3, 2]
    with refused("nothing_to_roll_back"):
        roll_back(app)
    assert roll_back(app, "churn@staging") == 4


def test_a_trial_leaves_the_alias_where_it_is_until_it_is_rolled_back(each_app):
    _, tried = each_app.copies(each_app.train(), 2)
    promote(each_app, 1, 2)
    shown = each_app.set_alias(tried.id, share=0.25)
    assert (shown.aliases, [t.version for t in shown.trials]) == ([], [3])
    assert each_app.models.get(WORKSPACE, "churn").trials == shown.trials
    for ref in ("churn", "churn@production"):
        assert trial_of(each_app, ref) == Trial(tried.id, 0.25)
    for ref in ("churn@2", "churn@latest", "churn@staging", tried.id):
        assert trial_of(each_app, ref) is None
    assert trial_of(each_app, workspace="other") is None
    with refused("model_on_trial"):
        each_app.models.delete(WORKSPACE, tried.id, "tests")
    assert roll_back(each_app) == 2
    assert trial_of(each_app) is None


def test_a_trial_needs_another_version_to_run_beside(app):
    model = app.train()
    with refused("nothing_to_try_against", "none"):
        app.set_alias(model.id, shadow=True)
    promote(app, 1)
    with refused("nothing_to_try_against", "this one"):
        app.set_alias(model.id, share=0.5)


def test_every_change_is_an_event_and_advances_the_catalog(each_app):
    app = each_app
    app.copies(app.train(), 2)

    def told(change, *arguments, **fields):
        seen = len(app.events())
        with app.database.reading() as connection:
            before = catalog.revision(connection)
        change(*arguments, **fields)
        new = app.events()[seen:]
        with app.database.reading() as connection:
            assert (catalog.revision(connection) > before) == bool(new)
        for event in new:
            assert event.key_name == "tests"
            assert event.data.pop("model") == "churn"
            assert event.data.pop("alias") == "production"
        return [(event.type, event.data) for event in new]

    def moved(start, end, **flags):
        data = {"from_version": start, "to_version": end}
        return "alias.moved", data | {"rollback": False, "forced": False} | flags

    def trial(type, version, share, **rest):
        data = {"version": version, "share": share, "shadow": share is None}
        return f"trial.{type}", data | rest

    assert told(promote, app, 1) == [moved(None, 1)]
    assert told(promote, app, 1) == []
    shadow = [trial("started", 2, None, forced=False)]
    assert told(app.set_alias, "churn@2", shadow=True) == shadow
    assert told(app.set_alias, "churn@2", shadow=True) == []
    assert told(app.set_alias, "churn@2", share=0.1) == [
        trial("ended", 2, None, reason="replaced"),
        trial("started", 2, 0.1, forced=False),
    ]
    assert told(app.set_alias, "churn@2", force=True) == [
        trial("ended", 2, 0.1, reason="promoted"),
        moved(1, 2, forced=True),
    ]
    app.set_alias("churn@3", share=0.5)
    assert told(roll_back, app) == [trial("ended", 3, 0.5, reason="rolled_back")]
    assert told(roll_back, app) == [moved(2, 1, rollback=True)]
    removed = trial("ended", 3, 0.5, reason="removed")
    for ref, rest in (("churn@3", []), ("churn@1", [moved(1, None)])):
        app.set_alias("churn@3", share=0.5)
        assert told(app.rollouts.remove_alias, ref, "production") == [removed, *rest]


def test_a_version_is_compared_again_if_the_alias_moves_meanwhile(app):
    app.copies(app.train(), 1)
    narrow = app.train(features=["age"])
    promote(app, 1)

    def overtaken(function, *arguments):
        app.set_alias(narrow.id)
        return app.isolate(function, *arguments)

    with refused("incompatible_model", "version 3: .*'plan'"):
        app.rollouts.set_alias("churn@2", "production", AliasRequest(), overtaken)


@pytest.mark.parametrize("alias", ["Production", "LATEST", "Staging"])
def test_a_new_alias_cannot_pass_for_another(app, alias):
    app.set_alias(app.train().id, "staging")
    with refused("ambiguous_alias", f"'{alias.lower()}'"):
        app.set_alias("churn@1", alias)
    assert app.set_alias("churn@1", "EU").aliases == ["EU", "staging"]


def test_a_stored_alias_in_another_case_goes_on_working(app):
    app.copies(app.train(), 1)
    app.set_alias("churn@1", "old")
    app.execute("UPDATE aliases SET alias = 'Production'")
    promote(app, 1)
    app.set_alias("churn@2", "Production")
    assert app.models.get(WORKSPACE, "churn@Production").version == 2
    app.rollouts.remove_alias("churn@2", "Production")
    assert app.models.get(WORKSPACE, "churn").aliases == ["production"]
