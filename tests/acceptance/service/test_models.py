from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import steps
from tests.support.steps import ROWS, listed, problem


@pytest.fixture
def versions(each_covey):
    dataset = steps.upload(each_covey)
    return [steps.train(each_covey, dataset, name="churn") for _ in range(2)]


def test_both_json_forms_give_one_answer(each_covey):
    model = steps.train(each_covey, steps.upload(each_covey))
    assert (model["name"], model["version"]) == ("customers-churned", 1)
    split = {"columns": ["plan", "age"], "data": [["basic", 25], ["pro", 70]]}
    answer = each_covey.call("POST", f"/v1/models/{model['id']}/predict", split)
    assert answer == each_covey.predict(model, ROWS)
    assert answer["predictions"] == answer["classes"] == ["no", "yes"]


def test_every_kind_of_ref_finds_its_version(each_covey, versions):
    first, second = versions
    each_covey.call("PUT", "/v1/models/churn@1/aliases/production")
    each_covey.call("PUT", "/v1/models/churn@latest/aliases/canary")
    for model, refs in (
        (first, [first["id"], "churn", "churn@1", "churn@production"]),
        (second, [second["id"], "churn@2", "churn@latest", "churn@canary"]),
    ):
        for ref in refs:
            assert each_covey.call("GET", f"/v1/models/{ref}")["id"] == model["id"]
            assert each_covey.predict(ref, ROWS)["model_id"] == model["id"]
    for ref in ("churn@3", "churn@", "churn@nope", "other@1", "churn@" + "9" * 30):
        problem(each_covey.get(f"/v1/models/{ref}"), 404, "model_not_found")


def test_a_bare_name_without_its_alias_lists_the_versions(each_covey, versions):
    assert "2, 1" in problem(each_covey.get("/v1/models/churn"), 404)


def test_training_moves_latest_and_no_alias(each_covey, versions):
    each_covey.call("PUT", "/v1/models/churn@2/aliases/production")
    assert each_covey.predict("churn@latest", ROWS)["version"] == 2
    steps.train(each_covey, steps.upload(each_covey), name="churn")
    assert each_covey.predict("churn@latest", ROWS)["version"] == 3
    assert each_covey.predict("churn", ROWS)["version"] == 2


def test_an_alias_moves_at_once_and_guards_its_model(each_covey, versions):
    for version in (1, 2):
        moved = each_covey.call("PUT", f"/v1/models/churn@{version}/aliases/production")
        assert moved["aliases"] == ["production"]
        assert each_covey.predict("churn", ROWS)["version"] == version
    problem(each_covey.delete("/v1/models/churn@1/aliases/production"), 404)
    problem(each_covey.delete("/v1/models/churn@2"), 409, "model_has_alias")
    each_covey.call("DELETE", "/v1/models/churn@2/aliases/production")
    each_covey.call("DELETE", "/v1/models/churn@2")
    for ref in ("churn", "churn@2", versions[1]["id"]):
        problem(each_covey.post(f"/v1/models/{ref}/predict", json={"rows": ROWS}), 404)


@pytest.mark.parametrize("alias", ["latest", "3", "a b"])
def test_an_alias_cannot_pass_for_a_version(covey, alias):
    steps.train(covey, steps.upload(covey), name="churn")
    problem(covey.put(f"/v1/models/churn@1/aliases/{alias}"), 422)


def test_a_version_is_never_used_again(each_covey, versions):
    for model in versions:
        each_covey.call("DELETE", f"/v1/models/{model['id']}")
    again = steps.train(each_covey, steps.upload(each_covey), name="churn")
    assert again["version"] == 3


def test_jobs_that_race_get_a_version_each(each_covey):
    dataset = steps.upload(each_covey)
    with ThreadPoolExecutor(8) as threads:
        models = threads.map(lambda _: steps.train(each_covey, dataset), range(8))
        assert sorted(model["version"] for model in models) == list(range(1, 9))


def test_models_are_listed_by_name_and_by_dataset(each_covey, versions):
    other = steps.train(each_covey, steps.upload(each_covey), name="other")
    assert listed(each_covey, "models", name="churn") == versions[::-1]
    assert listed(each_covey, "models", dataset_id=other["dataset_id"]) == [other]


def test_retraining_takes_every_field_that_is_not_given(each_covey):
    spec = {"type": "random_forest", "n_estimators": 5}
    fields = {"name": "churn", "seed": 7, "threshold": 0.8, "features": ["age"]}
    first = steps.train(each_covey, steps.upload(each_covey), spec, **fields)
    fresh = steps.upload(each_covey, rows=120)

    def retrained(**changes):
        body = {"dataset_id": fresh["id"], "from_model": "churn@1", **changes}
        job = each_covey.finish(each_covey.call("POST", "/v1/jobs", body))
        return each_covey.call("GET", f"/v1/models/{job['model_id']}")

    second, third = retrained(), retrained(seed=8)
    for field in (*fields, "target", "spec", "validation"):
        assert second[field] == first[field]
    assert (second["version"], second["dataset_id"]) == (2, fresh["id"])
    assert (third["seed"], third["threshold"]) == (8, 0.8)
