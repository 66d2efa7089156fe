from tests.support import steps
from tests.support.steps import ROWS, listed, problem


def test_production_is_not_moved_to_a_regressor_of_another_target(covey):
    dataset = steps.upload(covey)
    steps.train(covey, dataset, name="churn")
    covey.train(dataset, "age", steps.TREE, name="churn")
    covey.call("PUT", "/v1/models/churn@1/aliases/production")
    path = "/v1/models/churn@2/aliases/production"
    detail = problem(covey.put(path), 409, "incompatible_model")
    assert "predicts 'age', not 'churned'" in detail
    assert covey.predict("churn", ROWS)["predictions"] == ["no", "yes"]
    assert covey.call("PUT", path, {"force": True})["aliases"] == ["production"]

    for _ in range(2):
        once = {"Idempotency-Key": "undo"}
        model = covey.call("POST", "/v1/models/churn/rollback", headers=once)
        assert model["version"] == covey.predict("churn", ROWS)["version"] == 1
    problem(covey.post("/v1/models/churn@production/rollback"), 409)


def test_production_in_capitals_is_never_mistaken_for_a_promotion(covey):
    steps.train(covey, steps.upload(covey), name="churn")
    response = covey.put("/v1/models/churn@1/aliases/Production")
    assert "Write 'production'" in problem(response, 422, "ambiguous_alias")
    assert listed(covey, "models")[0]["aliases"] == []


def test_an_alias_s_body_is_optional_and_its_trial_is_listed(covey):
    dataset = steps.upload(covey)
    _, tried = (steps.train(covey, dataset, name="churn") for _ in range(2))
    for kind in ("application/json", "application/x-www-form-urlencoded", "text/plain"):
        for content in (b"", b"{}", b"null"):
            path, headers = (
                "/v1/models/churn@1/aliases/production",
                {"Content-Type": kind},
            )
            model = covey.call("PUT", path, content=content, headers=headers)
            assert model["aliases"] == ["production"]
    path = "/v1/models/churn@2/aliases/production"
    for body in ({"share": 0}, {"share": 10}, {"share": 0.1, "shadow": True}, {"x": 1}):
        problem(covey.put(path, json=body), 422)

    trial = {"alias": "production", "model_id": tried["id"], "version": 2}
    trial |= {"share": None, "shadow": True}
    assert covey.call("PUT", path, {"shadow": True})["trials"] == [trial]
    (serving,) = listed(covey, "models", alias="production")
    assert (serving["version"], serving["trials"]) == (1, [trial])
    assert covey.call("PUT", path)["trials"] == []
