from tests.support import steps
from tests.support.steps import listed, problem


def names(covey, things, **filters):
    return [each["name"] for each in listed(covey, things, **filters)][::-1]


def test_names_are_searched_as_plain_text_in_any_case(each_covey):
    given = ["Été 100%", "a_b", "axb", "οδός", "(a+)\\d [x]"]
    for name in given:
        form = {"files": {"file": ("t.csv", "a\n1\n")}, "data": {"name": name}}
        each_covey.call("POST", "/v1/datasets", **form)
    for q, places in {
        "éTÉ": [0],
        "0%": [0],
        "%": [0],
        "A_B": [1],
        "a.b": [],
        "ΌΣ": [3],
        "+)\\D [": [4],
        "\0": [],
        "": range(5),
    }.items():
        assert names(each_covey, "datasets", q=q) == [given[n] for n in places], q


def test_models_and_datasets_are_described_and_found_by_their_tags(each_covey):
    covey = each_covey
    dataset = steps.upload(covey)
    model = steps.train(covey, dataset, name="Churn")
    steps.train(covey, steps.upload(covey), name="other")
    tags = ["team:eu", "a,", ',"b', "é%\n"]
    for things, before in (("models", model), ("datasets", dataset)):
        path = f"/v1/{things}/{before['id']}"
        assert (before["description"], before["tags"]) == ("", [])
        covey.call("PATCH", path, {"description": "Monthly."})
        after = covey.call("PATCH", path, {"tags": tags * 2})
        assert after == before | {"description": "Monthly.", "tags": tags}
        assert covey.call("PATCH", path, {}) == after
        for tag in (*tags, tags):
            assert listed(covey, things, tag=tag) == [after]
        for tag in ("team", "TEAM:EU", ",", "b", ["team:eu", "x"]):
            assert listed(covey, things, tag=tag) == []
        for body in ({"tags": "a"}, {"tags": [""]}, {"description": "x" * 2001}):
            problem(covey.patch(path, json=body), 422)
        assert covey.call("PATCH", path, {"description": None, "tags": []}) == before

    steps.train(covey, dataset, name="Churn")
    covey.call("PUT", "/v1/models/Churn@1/aliases/staging")
    for alias, versions in (("staging", [1]), ("latest", [2]), ("production", [])):
        found = listed(covey, "models", q="churn", alias=alias)
        assert [each["version"] for each in found] == versions


def test_a_name_s_jobs_are_found_and_its_versions_deleted_together(
    each_server, each_covey
):
    covey, dataset = each_covey, steps.upload(each_covey)
    first, second, other = (
        covey.finish(steps.submit(covey, dataset, name=name))
        for name in ("churn", "churn", "other")
    )
    with steps.frozen(each_server.workers()):
        waiting = steps.submit(covey, dataset, name="churn")
        body = {"dataset_id": dataset["id"]}
        batch = covey.call("POST", "/v1/models/churn@2/batch-predictions", body)
        for filters, jobs in (
            ({"model": "churn"}, [batch, waiting, second, first]),
            ({"model": "churn", "kind": "train"}, [waiting, second, first]),
            ({"model": "churn@latest"}, [batch, second]),
            ({"model": other["model_id"]}, [other]),
            ({"model": "churn@9"}, []),
        ):
            found = listed(covey, "jobs", **filters)
            assert [job["id"] for job in found] == [job["id"] for job in jobs]
        problem(covey.delete("/v1/models?name=churn"), 409, "model_in_use")
        for job in (batch, waiting):
            steps.cancel(covey, job)

    covey.call("PUT", "/v1/models/churn@2/aliases/staging")
    problem(covey.delete("/v1/models?name=churn"), 409, "model_has_alias")
    problem(covey.delete("/v1/models"), 422)
    assert names(covey, "models") == ["churn", "churn", "other"]
    covey.call("DELETE", "/v1/models/churn@2/aliases/staging")
    assert covey.delete("/v1/models?name=churn").status_code == 204
    problem(covey.delete("/v1/models?name=churn"), 404, "model_not_found")

    problem(covey.post("/v1/prune", json={}), 422)
    dry = covey.call("POST", "/v1/prune", {"older_than_days": 0})
    assert dry["models"] == [{"id": other["model_id"], "name": "other", "version": 1}]
    assert names(covey, "models") == ["other"]
    real = covey.call("POST", "/v1/prune", {"older_than_days": 0, "dry_run": False})
    assert real == dry | {"dry_run": False}
    assert [listed(covey, each) for each in ("models", "datasets", "jobs")] == [[]] * 3
