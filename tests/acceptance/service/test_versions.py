"""A model's next version, with another threshold."""

from tests.support import steps
from tests.support.steps import ROWS, problem


def test_a_new_threshold_is_a_version_of_its_own(each_covey):
    covey, dataset = each_covey, steps.upload(each_covey)
    spec, path = {"type": "linear"}, "/v1/models/churn@1/versions"
    first = steps.train(covey, dataset, spec, name="churn", validation={})
    request = {"json": {"threshold": 0}, "headers": {"Idempotency-Key": "a"}}
    created = covey.post(path, **request)
    second, before = created.json(), covey.predict(first, ROWS)
    assert (created.status_code, second["version"], second["threshold"]) == (201, 2, 0)
    assert second["metrics"]["balanced_accuracy"]["value"] == 0.5
    covey.call("DELETE", "/v1/models/churn@1")
    assert covey.post(path, **request).json() == second
    after = covey.predict(second, ROWS)
    assert after["probabilities"] == before["probabilities"]
    assert (before["predictions"], after["predictions"]) == (["no", "yes"], ["yes"] * 2)

    tuned = {"threshold": {"min_recall": 0.8}}
    third = covey.call("POST", "/v1/models/churn@2/versions", tuned)
    again = {"dataset_id": dataset["id"], "from_model": third["id"]}
    covey.finish(covey.call("POST", "/v1/jobs", again))
    retrained = covey.call("GET", "/v1/models/churn@4")
    for name in ("threshold", "metrics", "options"):
        assert retrained[name] == third[name]


def test_a_threshold_that_a_model_cannot_have_is_refused(api, covey):
    def post(client, ref, threshold):
        return client.post(f"/v1/models/{ref}/versions", json={"threshold": threshold})

    assert "has 3" in problem(post(api, "grade", 0.3), 422)
    assert "quantity" in problem(post(api, "value", 0.3), 422)
    assert "from 0 to 1" in problem(post(api, "churn", 2), 422)
    unvalidated = steps.train(covey, steps.upload(covey))["id"]
    assert "not validated" in problem(post(covey, unvalidated, "f1"), 422)
    model = post(covey, unvalidated, 0.3).json()
    assert (model["threshold"], model["metrics"]) == (0.3, None)
