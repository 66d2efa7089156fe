import socket

import pytest

from benchmarks.watching import eventually
from tests.support import steps
from tests.support.steps import listed, problem

TABLE = "age,plan,same,churned\n" + "".join(
    f"{20 + i},{'ab'[i % 2]},x,{'yes' if i > 15 else 'no'}\n" for i in range(30)
)
BAD_JOBS = [
    ({"target": "churnd"}, ["target"], "'churned'"),
    ({"target": None}, ["target"], "'target'"),
    ({"target": "same"}, ["target"], "only one value"),
    ({"task": "regression"}, ["target"], "text"),
    ({"features": ["aeg"]}, ["features"], "'age'"),
    ({"tagret": "age"}, ["tagret"], "'target'"),
    ({"name": "a/b"}, ["name"], "'/'"),
    ({"time_limit_s": 0}, ["time_limit_s"], "greater than 0"),
    ({"spec": {"type": "forest"}}, ["spec"], "random_forest"),
    (
        {"spec": {"type": "bagging", "base_estimator": steps.TREE}},
        ["spec", "base_estimator"],
        "'estimator'",
    ),
    (
        {"spec": {"type": "voting", "estimators": [{"type": "tree", "max_depth": 0}]}},
        ["spec", "estimators", 0, "max_depth"],
        "Must be at least 1",
    ),
    (
        {"spec": {"type": "knn", "n_neighbors": 31}},
        ["spec", "n_neighbors"],
        "only 30 rows",
    ),
]


@pytest.fixture
def nothing_left(each_server, each_covey):
    """Gives a dataset, and afterwards checks that it is all that there is."""
    dataset = each_covey.upload(TABLE)
    before = steps.stored(each_server)
    yield dataset
    assert listed(each_covey, "datasets") == [dataset]
    assert listed(each_covey, "jobs") == listed(each_covey, "models") == []
    eventually(lambda: steps.stored(each_server) <= before, seconds=3)


@pytest.mark.parametrize(("fields", "loc", "cause"), BAD_JOBS)
def test_a_bad_job_is_refused_with_its_cause(
    each_covey, nothing_left, fields, loc, cause
):
    body = {"dataset_id": nothing_left["id"], "target": "churned", "spec": steps.TREE}
    response = each_covey.post("/v1/jobs", json=body | fields)
    assert cause in problem(response, 422)
    assert response.json()["errors"][0]["loc"][: len(loc)] == loc


@pytest.mark.parametrize("field", ["dataset_id", "from_model"])
def test_a_job_on_something_unknown_is_refused(each_covey, nothing_left, field):
    body = {"dataset_id": nothing_left["id"], "target": "churned", field: "nothing"}
    assert "'nothing'" in problem(each_covey.post("/v1/jobs", json=body), 404)


@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [
        ({"files": {"file": ("a.csv", b"")}}, 422, "empty"),
        ({"files": {"file": ("a.csv", b"a,b\n")}}, 422, "rows"),
        ({"files": {"flie": ("a.csv", TABLE)}}, 422, "'file'"),
        ({"files": {"file": ("a.csv", TABLE)}, "data": {"options": "{"}}, 422, "JSON"),
        ({"content": TABLE}, 415, "multipart"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(
    each_covey, nothing_left, sent, status, cause
):
    assert cause in problem(each_covey.post("/v1/datasets", **sent), status)


def test_an_upload_that_breaks_off_leaves_nothing(
    each_server, each_covey, nothing_left
):
    before = steps.stored(each_server)
    head = (
        "POST /v1/datasets HTTP/1.1\r\nHost: covey\r\nContent-Length: 99999\r\n"
        f"Authorization: {each_covey.headers['authorization']}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n"
        'Content-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    )
    with socket.create_connection(("127.0.0.1", each_server.port)) as connection:
        connection.sendall((head + TABLE).encode())
        eventually(lambda: steps.stored(each_server) - before)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/v1/nothing", None, 404, "/openapi.json"),
        ("PATCH", "/v1/jobs", None, 405, "/openapi.json"),
        ("GET", "/v1/jobs?limt=3", None, 422, "'limit'"),
        ("GET", "/v1/jobs?status=done", None, 422, "succeeded"),
        ("POST", "/v1/jobs", b"{", 400, "not JSON"),
        ("POST", "/v1/jobs", b'{"target": "\xff"}', 400, "body"),
        ("POST", "/v1/jobs", b"", 422, "body"),
        ("POST", "/v1/jobs", b"[]", 422, "body"),
        ("POST", "/v1/jobs", b'{"dataset_id": "a", "seed": NaN}', 422, "seed"),
        ("POST", "/v1/keys", rb'{"name": "\ud800", "role": "read"}', 422, "name"),
    ],
)
def test_every_failure_is_a_problem(covey, method, path, body, status, cause):
    assert cause in problem(covey.request(method, path, content=body), status)
