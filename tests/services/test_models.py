"""Models' versions, aliases and deletion."""

from app.services.job_requests import BatchPredictionRequest
from tests.support.installation import WORKSPACE
from tests.support.refusals import refused


def test_each_form_of_ref_names_its_version(each_app):
    first, *_ = (each_app.train() for _ in range(3))
    each_app.set_alias("churn@2", "production")
    each_app.set_alias("churn@1", "old")
    refs = [first.id, "churn@old", "churn", "churn@2", "churn@latest"]
    versions = [each_app.models.get(WORKSPACE, ref).version for ref in refs]
    assert versions == [1, 1, 2, 2, 3]


def test_a_bare_name_without_a_production_alias_says_what_to_ask_for(app):
    app.train()
    with refused("model_not_found", "'churn@1' or 'churn@latest'"):
        app.models.get(WORKSPACE, "churn")


def test_versions_are_counted_by_name_and_workspace(app):
    models = [app.train(), app.train(name="other"), app.train("elsewhere"), app.train()]
    assert [model.version for model in models] == [1, 1, 1, 2]
    with refused("model_not_found"):
        app.models.get("elsewhere", models[0].id)


def test_a_deleted_model_s_version_is_never_used_again(app):
    app.models.delete(WORKSPACE, app.train().id, "tests")
    assert app.train().version == 2


def test_setting_an_alias_takes_it_from_the_version_that_had_it(app):
    old, new = app.train(), app.train()
    app.set_alias(old.id, "production")
    assert app.set_alias(new.id, "production").aliases == ["production"]
    assert app.models.get(WORKSPACE, old.id).aliases == []
    with refused("alias_not_found"):
        app.rollouts.remove_alias(old.id, "production")


def test_a_model_and_its_file_are_deleted_once_it_has_no_alias(app):
    model = app.train()
    app.set_alias(model.id, "production")
    with refused("model_has_alias"):
        app.models.delete(WORKSPACE, model.id, "tests")
    app.rollouts.remove_alias(model.id, "production")
    app.models.delete(WORKSPACE, model.id, "tests")
    assert app.folders() == {app.customers().files.folder}


def test_a_model_that_a_queued_job_needs_is_not_deleted(app):
    model = app.train()
    request = BatchPredictionRequest(dataset_id=model.dataset_id)
    job = app.submissions.predict_batch(WORKSPACE, model.id, request, None)
    with refused("model_in_use", job.id):
        app.models.delete(WORKSPACE, model.id, "tests")


def test_deletions_and_cancellations_are_events_that_name_the_key(app):
    model, job = app.train(), app.submit()
    app.cancel(job)
    app.cancel(job)
    app.models.delete(WORKSPACE, model.id, "ada")
    app.datasets.delete(WORKSPACE, model.dataset_id, "bob")
    told = [(event.type, event.key_name, event.data) for event in app.events()]
    assert [each for each in told if each[0] != "job.succeeded"] == [
        (
            "job.cancelled",
            "tests",
            {"job_id": job.id, "kind": "train", "model": "churn"},
        ),
        (
            "model.deleted",
            "ada",
            {"model": "churn", "version": 1, "model_id": model.id},
        ),
        (
            "dataset.deleted",
            "bob",
            {"dataset_id": model.dataset_id, "name": "customers"},
        ),
    ]
