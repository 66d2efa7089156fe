import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import steps
from tests.support.served import in_new_workspace
from tests.support.steps import listed, problem

ONCE = {"Idempotency-Key": "once"}


def creation(covey, kind):
    """A request that creates something, and the list that it adds to."""
    if kind == "upload":
        files = {"file": ("a.csv", steps.customers())}
        return {"url": "/v1/datasets", "files": files}, "datasets"
    if kind == "sample":
        return {"url": "/v1/datasets/samples/wine"}, "datasets"
    if kind == "key":
        return {"url": "/v1/keys", "json": {"name": "a", "role": "read"}}, "keys"
    dataset = steps.upload(covey)
    body = {"dataset_id": dataset["id"]}
    if kind == "job":
        body |= {"target": "churned", "spec": steps.TREE}
        return {"url": "/v1/jobs", "json": body}, "jobs"
    url = f"/v1/models/{steps.train(covey, dataset)['id']}/batch-predictions"
    return {"url": url, "json": body}, "jobs"


@pytest.mark.parametrize("kind", ["upload", "sample", "key", "job", "batch"])
def test_twins_sent_together_or_later_create_one_thing(each_server, each_covey, kind):
    request, things = creation(each_covey, kind)
    before, files = len(listed(each_covey, things)), steps.stored(each_server)

    def send(_=None):
        return each_covey.post(**request, headers=ONCE)

    with ThreadPoolExecutor(4) as threads:
        answers = [*threads.map(send, range(4)), send()]
    assert {answer.status_code for answer in answers} in ({201}, {202})
    assert len({answer.json()["id"] for answer in answers}) == 1
    assert len(listed(each_covey, things)) == before + 1
    if things == "jobs":
        each_covey.finish(answers[0].json())
    assert len(steps.stored(each_server) - files) == (things != "keys")


def test_a_key_cannot_be_reused_for_another_request(each_covey):
    def upload(content):
        files = {"file": ("a.csv", content)}
        return each_covey.post("/v1/datasets", files=files, headers=ONCE)

    problem(upload(""), 422)  # A refused request does not use its key up.
    assert upload("a,b\n1,2\n").status_code == 201
    problem(upload("a,b\n1,3\n"), 422, "idempotency_key_reused")


def test_workspaces_do_not_share_keys(each_server, each_covey):
    request, _ = creation(each_covey, "upload")
    with in_new_workspace(each_server) as other:
        ours, theirs = (c.post(**request, headers=ONCE) for c in (each_covey, other))
    assert ours.json()["id"] != theirs.json()["id"]


def test_a_large_spec_tells_a_repeat_from_another_request(covey):
    request, _ = creation(covey, "job")

    def send(last_depth, indent=None):
        trees = [{"type": "tree", "max_depth": 2}] * 100
        members = [{"type": "voting", "estimators": trees}] * 3
        members.append({"type": "tree", "max_depth": last_depth})
        body = request["json"] | {"spec": {"type": "voting", "estimators": members}}
        return covey.post(
            "/v1/jobs", content=json.dumps(body, indent=indent), headers=ONCE
        )

    job = send(1).json()
    assert send(1, indent=2).json()["id"] == job["id"]
    problem(send(2), 422, "idempotency_key_reused")
    covey.call("POST", f"/v1/jobs/{job['id']}/cancel")
