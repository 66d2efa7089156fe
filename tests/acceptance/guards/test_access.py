"""Every route in the OpenAPI document, with no key, each role, and a stranger's."""

import re

import pytest

from benchmarks.harness import Client
from tests.support import steps
from tests.support.served import in_new_workspace

ROLES = ["predict", "read", "write", "admin"]
OPEN = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
PREDICTS = re.compile(
    r"POST .*/(predict|explain|invocations)|GET /v1/models/{ref}|\w+ /v2.*"
)


def least_role(method, path):
    """By the manual's rule, and not by what a route says of itself."""
    if PREDICTS.fullmatch(f"{method} {path}") or path == "/v1/keys/current":
        return "predict"
    if path.startswith(("/v1/keys", "/v1/webhooks")):
        return "admin"
    return "read" if method == "GET" else "write"


def routes(covey):
    for path, operations in covey.call("GET", "/openapi.json")["paths"].items():
        for method, operation in operations.items():
            content = operation.get("requestBody", {}).get("content", {})
            yield (
                method.upper(),
                path,
                content.get("application/json", {}).get("example"),
            )


def test_every_route_needs_a_key_of_its_role(each_server, each_covey):
    keys = {role: steps.new_key(each_covey, role)["key"] for role in ROLES}
    for role, key in [(None, None), (None, "wrong" * 8), *keys.items()]:
        with Client(each_server.url, key) as covey:
            for method, path, _ in routes(each_covey):
                status = covey.request(method, re.sub(r"{\w+}", "1", path)).status_code
                if path in OPEN:
                    assert status == 200
                elif role is None:
                    assert status == 401, (method, path)
                else:
                    allowed = ROLES.index(role) >= ROLES.index(least_role(method, path))
                    assert (status != 403) == allowed, (role, method, path)
                    assert status != 401


@pytest.mark.parametrize("by", ["id", "name"])
def test_no_route_reaches_another_workspace(each_server, each_covey, by):
    owner, dataset = each_covey, steps.upload(each_covey)
    job = owner.finish(steps.submit(owner, dataset, name="ours"))
    owner.call("PUT", "/v1/models/ours@1/aliases/production")
    owner.predict("ours", steps.ROWS)  # So that the model is in every cache.
    ids = {"datasets": dataset, "jobs": job, "keys": steps.new_key(owner, "read")}
    ref = job["model_id"] if by == "id" else "ours"
    names = {"ref": ref, "name": "ours", "version": 1, "alias": "production"}
    with in_new_workspace(each_server) as stranger:
        for method, path, body in routes(owner):
            if "{" in path and "samples" not in path:
                id = ids.get(path.split("/")[2], {}).get("id")
                response = stranger.request(
                    method, path.format(id=id, **names), json=body
                )
                assert response.status_code == 404, (method, path)
        own = steps.upload(stranger)["id"]
        mine = steps.train(stranger, {"id": own})["id"]
        for path, body in [
            ("/v1/jobs", {"dataset_id": dataset["id"], "target": "churned"}),
            ("/v1/jobs", {"dataset_id": own, "from_model": ref}),
            (f"/v1/models/{mine}/batch-predictions", {"dataset_id": dataset["id"]}),
            (
                f"/v1/models/{mine}/analyses",
                {"type": "evaluation", "dataset_id": own, "against": ref},
            ),
        ]:
            assert stranger.post(path, json=body).status_code == 404, body
        with pytest.raises(RuntimeError, match="404"):
            stranger.upload("a,b\n1,2\n", like=dataset["id"])
        for things in ("datasets", "jobs", "models", "keys"):
            assert len(steps.listed(stranger, things)) == 1
    assert owner.predict("ours", steps.ROWS)


def test_names_are_only_ever_text(each_server, each_covey):
    covey, name = each_covey, "../é'; DROP TABLE jobs;-- %s {0} <b>"
    table = steps.customers().replace("plan", name, 1).replace("age", "../../x", 1)
    dataset = covey.call(
        "POST",
        "/v1/datasets",
        files={"file": ("../../x.csv", table)},
        data={"name": name},
    )
    assert dataset["name"] == dataset["columns"][1]["name"] == name
    model = steps.train(covey, dataset)
    assert covey.predict(model, [{"../../x": 70, name: "pro"}])["predictions"] == [
        "yes"
    ]
    saved_as = covey.get(f"/v1/datasets/{dataset['id']}/download").headers
    assert re.fullmatch(r"[\w .;=*'%-]+", saved_as["content-disposition"])
    assert steps.listed(covey, "models", name="' OR '1'='1") == []
    covey.get("/v1/jobs/a%0Aforged")
    assert "\nforged" not in each_server.log
    assert all(re.fullmatch(r"\w+", path.name) for path in steps.stored(each_server))
