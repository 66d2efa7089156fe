"""What a job takes from the model that it starts from."""

import json

import pytest

from app.services.job_requests import JobRequest, PackedJobRequest
from tests.support.installation import WORKSPACE
from tests.support.refusals import refused
from tests.support.steps import TREE, customers

AUTO = {"type": "auto", "time_budget_s": 0.5}
TUNE = {"type": "tune", "estimator": {"type": "tree"}, "n_trials": 3}


def retrain(app, text=None, **fields):
    body = {"dataset_id": app.upload(text).id, "from_model": "churn@latest", **fields}
    request = PackedJobRequest.of(JobRequest.model_validate(body))
    return app.submissions.train(WORKSPACE, request, None)


def recipe_of_next(app):
    return app.attempts.claim()[1].decode().recipe


def without_plan():
    return "".join(f"{line.split(',')[0]},{line.split(',')[2]}\n" for line in lines())


def lines():
    return customers().splitlines()


def as_earlier_releases_stored_it(app, model):
    summary = model.summary.model_dump(mode="json")
    summary["options"]["spec"] = summary["spec"]
    with app.database.writing() as connection:
        connection.exec_driver_sql(
            "UPDATE models SET summary = ?", (json.dumps(summary),)
        )


def test_a_feature_that_is_absent_can_be_excluded(app):
    app.train()
    with refused("unknown_column", "'plan'.*'exclude'"):
        retrain(app, without_plan())
    retrain(app, without_plan(), exclude=["plan"])
    assert recipe_of_next(app).features == ["age"]


def test_a_column_that_the_model_excluded_may_be_absent(app):
    app.train(exclude=["plan"])
    assert retrain(app, without_plan()).warnings == []


def test_a_misspelt_exclusion_is_refused(app):
    app.train()
    with refused("unknown_column", "Did you mean 'plan'"):
        retrain(app, exclude=["plann"])


@pytest.mark.parametrize("fault", ["damaged", "deleted"])
def test_a_model_whose_file_is_unreadable_can_be_trained_again(app, fault):
    folder = app.settings.data_dir / "objects" / app.train().artifact.folder
    [file] = folder.iterdir()
    file.write_bytes(b"?") if fault == "damaged" else file.unlink()
    job = app.run(retrain(app))
    assert (job.status, job.warnings[0].code) == ("succeeded", "not_compared")


@pytest.mark.parametrize("spec", [AUTO, TUNE], ids=lambda spec: spec["type"])
def test_a_search_is_found_again_for_a_model_that_holds_only_its_result(app, spec):
    model = app.train(spec=spec, validation={})
    as_earlier_releases_stored_it(app, model)
    assert retrain(app).warnings == []
    assert recipe_of_next(app).spec == model.summary.options.spec
    retrain(app, spec=TREE)
    assert recipe_of_next(app).spec.type == "tree"


@pytest.mark.parametrize(("spec", "then"), [(AUTO, "auto"), (TUNE, "tree")])
def test_a_search_that_was_deleted_with_its_job_is_warned_of(app, spec, then):
    as_earlier_releases_stored_it(app, app.train(spec=spec, validation={}))
    app.execute("DELETE FROM jobs")
    assert [notice.code for notice in retrain(app).warnings] == ["search_unknown"]
    assert recipe_of_next(app).spec.type == then
