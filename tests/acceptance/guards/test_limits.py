"""Past each limit the refusal is quick, and names it."""

import gzip
import re

import psutil
import pytest

from app import limits
from benchmarks.harness import ROOT, Server
from tests.support import steps
from tests.support.served import in_new_workspace
from tests.support.steps import problem

pytestmark = pytest.mark.xdist_group("limits")


@pytest.fixture(scope="module")
def strict(postgres):
    """Only the backlog depends on the database, and `tests/services` has SQLite's."""
    url = postgres.new_database()
    settings = {"max_upload_mb": 2, "max_request_mb": 1, "max_queued_jobs": 4}
    with Server(database_url=url, workers=1, **settings) as server:
        yield server


@pytest.fixture
def covey(strict):
    """Whatever is refused may cost the server little memory and time."""
    process = psutil.Process(strict.process.pid)
    memory, seconds = process.memory_info().rss, sum(process.cpu_times()[:2])
    with in_new_workspace(strict) as client:
        yield client
    assert process.memory_info().rss - memory < 150 * 2**20
    assert sum(process.cpu_times()[:2]) - seconds < 5


def upload(covey, content):
    return covey.post("/v1/datasets", files={"file": ("t.csv", content)})


def test_an_upload_is_limited_as_sent_as_unpacked_and_as_streamed(covey):
    large = b"a,b\n" + b"1,2\n" * 2**20
    bomb = gzip.compress(large) * 200

    def endless():
        yield b"--b\r\nContent-Disposition: form-data; name=file; filename=t\r\n\r\n"
        yield from [large] * 3

    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    streamed = covey.post("/v1/datasets", content=endless(), headers=headers)
    for response in (upload(covey, large), upload(covey, bomb), streamed):
        assert "2 MB" in problem(response, 413)
    assert steps.listed(covey, "datasets") == []


def test_columns_and_classes_are_limited(covey):
    line = ",".join(f"c{n}" for n in range(limits.MAX_COLUMNS + 1))
    response = upload(covey, f"{line}\n{line.replace('c', '')}\n")
    assert f"{limits.MAX_COLUMNS:,}" in problem(response, response.status_code)
    assert response.status_code in (413, 422)
    dataset = covey.upload("x,y\n" + "".join(f"{n % 7},c{n}\n" for n in range(1500)))
    response = covey.post("/v1/jobs", json={"dataset_id": dataset["id"], "target": "y"})
    assert f"{limits.MAX_CLASSES:,} classes" in problem(response, 422)


def voting(member):
    return {"type": "voting", "estimators": [member] * 101}


def nested(depth, members):
    spec = {"type": "tree"}
    for _ in range(depth):
        spec = {"type": "bagging", "estimator": spec, "n_estimators": members}
    return spec


@pytest.mark.parametrize(
    ("spec", "limit"),
    [
        (nested(8, 1), f"limit is {limits.MAX_SPEC_DEPTH}"),
        (nested(200, 1), f"{limits.MAX_SPEC_DEPTH}"),
        (nested(4, 100), f"limit is {limits.MAX_TOTAL_FITS:,}"),
        (nested(1, 10**6), f"{limits.MAX_MEMBERS:,}"),
        ({"type": "linear", "degree": 5}, f"limit is {limits.MAX_POLYNOMIAL_TERMS:,}"),
        (voting(voting({"type": "tree"})), f"limit is {limits.MAX_SPEC_NODES:,}"),
    ],
    ids=["depth", "great depth", "work", "members", "terms", "nodes"],
)
def test_a_specs_size_is_limited(covey, spec, limit):
    dataset = covey.call("POST", "/v1/datasets/samples/wine")
    body = {"dataset_id": dataset["id"], "target": "target", "spec": spec}
    assert limit in problem(covey.post("/v1/jobs", json=body), 422)


def test_a_requests_bytes_are_limited(covey):
    url = f"/v1/models/{steps.train(covey, steps.upload(covey))['id']}/predict"
    assert "1 MB" in problem(covey.post(url, json={"rows": steps.ROWS * 50_000}), 413)
    assert "1 MB" in problem(covey.post(url, content=iter([b" " * 2**19] * 3)), 413)
    assert "4 MB" in problem(covey.post("/v1/jobs", content=b" " * 5 * 2**20), 413)


def test_a_backlog_is_limited_and_starves_no_other_workspace(strict, covey):
    dataset = steps.upload(covey)
    with in_new_workspace(strict) as other:
        with steps.frozen(strict.workers()):
            steps.running(covey, steps.submit(covey, dataset))
            backlog = [steps.submit(covey, dataset) for _ in range(4)]
            body = {"dataset_id": dataset["id"], "target": "churned"}
            assert "COVEY_MAX_QUEUED_JOBS" in problem(
                covey.post("/v1/jobs", json=body), 429
            )
            last_in = steps.submit(other, steps.upload(other))
        started = other.finish(last_in)["started_at"]
    assert all(started < covey.finish(job)["started_at"] for job in backlog)


def test_the_manual_has_every_limit():
    manual = (ROOT / "docs" / "configuration.md").read_text()
    numbers = set(re.findall(r"\d[\d,]*", manual))
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            assert f"{value >> 20 if name.endswith('BYTES') else value:,}" in numbers, (
                name
            )
