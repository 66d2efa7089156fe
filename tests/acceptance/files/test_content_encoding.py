"""Bodies that are sent with a `Content-Encoding`."""

import gzip
import json
import zlib
from compression import zstd
from contextlib import closing

import httpx
import numpy as np
import psutil
import pytest
import tritonclient.http as triton

from benchmarks.harness import Server
from tests.support import steps
from tests.support.steps import problem

pytestmark = pytest.mark.xdist_group("content_encoding")

CODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}
ROWS = json.dumps({"rows": steps.ROWS}).encode()
TABLE = b"age,plan\n25,basic\n70,pro\n"
PREDICT = "/v1/models/churn@1/predict"


@pytest.fixture(scope="module")
def server():
    with Server(workers=1, max_upload_mb=16, max_request_mb=8) as server:
        with server.client() as covey:
            steps.train(covey, steps.upload(covey), name="churn")
        yield server


@pytest.fixture
def covey(server):
    with server.client() as client:
        yield client


def post(covey, path, content, coding, kind="application/json"):
    headers = {"Content-Encoding": coding, "Content-Type": kind}
    return covey.post(path, content=content, headers=headers)


def form(content):
    """An upload's body and its media type."""
    request = httpx.Request("POST", "/", files={"file": ("t.csv", content)})
    return request.read(), request.headers["content-type"]


@pytest.mark.parametrize("coding", CODINGS)
def test_each_kind_of_body_is_decoded(covey, coding):
    def sent(path, body, kind="application/json"):
        response = post(covey, path, CODINGS[coding](body), coding, kind)
        assert response.is_success, response.text
        return response.json()

    for route in ("predict", "explain"):
        for body in [(ROWS,), (TABLE, "text/csv"), form(TABLE)]:
            answer = sent(f"/v1/models/churn@1/{route}", *body)
            assert answer["predictions"] == ["no", "yes"]
    answer = sent("/v1/models/churn@1/invocations", TABLE, "text/csv")
    assert answer["predictions"] == ["no", "yes"]
    assert sent("/v1/keys", b'{"name": "small", "role": "read"}')["name"] == "small"
    assert sent("/v1/datasets", *form(steps.customers(200_000)))["rows"] == 200_000


@pytest.mark.parametrize("answer_coding", [None, "gzip", "deflate"])
@pytest.mark.parametrize("coding", ["gzip", "deflate"])
def test_tritonclient_compresses_either_way(server, coding, answer_coding):
    inputs = [
        triton.InferInput("age", [2], "FP64"),
        triton.InferInput("plan", [2], "BYTES"),
    ]
    inputs[0].set_data_from_numpy(np.array([25.0, 70.0]))
    inputs[1].set_data_from_numpy(np.array(["basic", "pro"], object))
    with closing(triton.InferenceServerClient(f"127.0.0.1:{server.port}")) as client:
        result = client.infer(
            "churn",
            inputs,
            "1",
            headers={"Authorization": f"Bearer {server.key}"},
            request_compression_algorithm=coding,
            response_compression_algorithm=answer_coding,
        )
    assert result.as_numpy("predict").tolist() == [b"no", b"yes"]


def test_a_gzipped_file_needs_no_header_and_may_have_one(covey):
    packed = gzip.compress(TABLE)
    for response in (
        covey.post(PREDICT, content=packed, headers={"Content-Type": "text/csv"}),
        post(covey, PREDICT, packed, "identity", "application/gzip"),
        post(covey, PREDICT, packed, "X-GZIP", "application/gzip"),
    ):
        assert response.json()["predictions"] == ["no", "yes"]


@pytest.mark.parametrize("coding", CODINGS)
def test_a_stream_that_is_not_whole_is_a_400(covey, coding):
    upload, kind = form(TABLE)
    before = steps.listed(covey, "datasets")
    for path, body in [(PREDICT, ROWS), ("/v1/jobs", ROWS), ("/v1/datasets", upload)]:
        packed = CODINGS[coding](body)
        for broken in (body, b"", packed[:-1], packed[:20], packed + b"more"):
            response = post(covey, path, broken, coding, kind)
            assert coding in problem(response, 400, "malformed_content_encoding")
    assert steps.listed(covey, "datasets") == before


@pytest.mark.parametrize("coding", ["br", "gzip, gzip"])
@pytest.mark.parametrize("path", [PREDICT, "/v1/jobs", "/v1/datasets"])
def test_an_unknown_coding_is_a_415(covey, path, coding):
    response = post(covey, path, ROWS, coding)
    assert "gzip, deflate" in problem(response, 415, "unsupported_content_encoding")


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
@pytest.mark.parametrize(
    ("path", "limit"),
    [
        (PREDICT, "8 MB"),
        ("/v1/models/churn@1/explain", "4 MB"),
        ("/v1/jobs", "4 MB"),
        ("/v1/datasets", "16 MB"),
    ],
)
def test_a_bomb_is_refused_at_its_routes_limit(server, covey, path, limit, coding):
    body, kind = form(bytes(1000))
    start = CODINGS[coding](body[:1000])
    bomb = start + CODINGS[coding](bytes(2**24)) * 128  # 2 GB
    process = psutil.Process(server.process.pid)
    memory, seconds = process.memory_info().rss, sum(process.cpu_times()[:2])
    assert limit in problem(post(covey, path, bomb, coding, kind), 413)
    assert process.memory_info().rss - memory < 100 * 2**20
    assert sum(process.cpu_times()[:2]) - seconds < 1
