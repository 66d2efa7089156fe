"""Whatever one workspace sends, the server stays small and answers the others."""

import time
from contextlib import contextmanager

import psutil
import pytest

from benchmarks import abuses
from benchmarks.harness import Server
from benchmarks.isolation import FEW_FILES, megabytes
from benchmarks.watching import eventually, sampling
from tests.support import steps
from tests.support.machine import program
from tests.support.served import in_new_workspace

pytestmark = pytest.mark.xdist_group("abuse")


@pytest.fixture(scope="module")
def server():
    program("prlimit")
    with Server(prefix=FEW_FILES, workers=1, request_memory_mb=400) as server:
        yield server


@pytest.fixture(scope="module")
def other(server):
    """A round of another workspace's work, in each kind of queue."""
    with in_new_workspace(server) as covey:
        url = abuses.predict_url(covey)

        def work():
            started = time.monotonic()
            with server.client() as new_connection:
                assert new_connection.get("/healthz").is_success
            for count in (1, 3000, 30_000):
                answer = covey.call("POST", url, {"rows": [{"x": 12345}] * count})
                assert len(answer["predictions"]) == count
            assert covey.rows(covey.upload(abuses.TABLE), 1) == [{"x": 0, "y": 0.5}]
            return time.monotonic() - started

        yield work


@contextmanager
def harmless(server, other, patience_s=10):
    """Caps the memory and the other's waiting, and checks that all work ends."""
    api = psutil.Process(server.process.pid)
    in_all, in_api, failures = megabytes(server), api.memory_info().rss, []

    def sample():
        try:
            return other(), megabytes(server), api.memory_info().rss
        except Exception as error:
            failures.append(error)
            return 0, 0, 0

    with sampling(sample, 0.3) as samples:
        yield
    samples.append(sample())
    assert failures == []
    assert max(seconds for seconds, _, _ in samples) < patience_s
    assert max(total for _, total, _ in samples) - in_all < 1800
    assert max(own for _, _, own in samples) - in_api < 400e6
    eventually(lambda: cpu_share(server) < 0.2, 10)
    assert not [r for r in steps.records(server) if r["level"] == "error"]


def cpu_share(server):
    processes = [psutil.Process(server.process.pid), *server.request_processes()]
    try:
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(0.3)
        return (sum(sum(p.cpu_times()[:2]) for p in processes) - before) / 0.3
    except psutil.NoSuchProcess:
        return 1


@pytest.mark.parametrize(
    ("prepare", "required", "allowed"),
    [
        (abuses.far_cells, {413}, set()),
        (abuses.wide_searches, set(), {202, "left"}),
        (abuses.long_rows, {413}, set()),
        (abuses.packed_uploads, {"left"}, {201}),
        (abuses.abandoned_predictions, {"left"}, set()),
        (abuses.empty_lists, {413, 422}, set()),
        (abuses.stalled_uploads, {429, "left"}, set()),
        (abuses.long_polls, {429, "left"}, set()),
        (abuses.silent_connections, {"closed", "left"}, set()),
        (abuses.long_header, {431}, set()),
        (abuses.pipelined_requests, {200}, set()),
        (abuses.wrong_keys, {401}, {"closed", "left"}),
        (abuses.unread_scripts, {200}, {"left"}),
        (abuses.api_descriptions, {200}, {"left"}),
        (abuses.unread_downloads, {200, "left"}, set()),
        (abuses.wide_listings, set(), {200, "left"}),
        (abuses.huge_rows, {422}, set()),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_an_abuse_costs_only_its_sender(
    server, other, covey, prepare, required, allowed
):
    send = prepare(covey)
    with harmless(server, other):
        outcomes = set(send())
        # Requests count as open until the server has seen their connections close.
        eventually(lambda: covey.get("/v1/jobs").is_success, 10)
        for job in steps.listed(covey, "jobs"):
            covey.post(f"/v1/jobs/{job['id']}/cancel")
    assert required <= outcomes <= required | allowed
    eventually(lambda: not list(server.data_dir.glob("tmp/*")))


def test_long_texts_are_downloaded_a_little_at_a_time(server, other, covey):
    url = f"/v1/datasets/{abuses.long_texts(covey)['id']}"
    assert len(covey.get(url).content) < 2000
    assert len(covey.call("GET", f"{url}/rows?limit=20")["rows"]) == 20
    with harmless(server, other), covey.stream("GET", f"{url}/download") as response:
        assert len(next(response.iter_bytes(100 * 2**20))) == 100 * 2**20


def test_long_labels_cannot_make_an_answer_of_gigabytes(server, other, covey):
    table = "x,y\n" + "".join(f"{n},{'ab'[n % 2] * 200_000}\n" for n in range(20))
    dataset = covey.upload(table, types={"y": "category"})
    model = covey.train(dataset, "y", {"type": "tree"}, **steps.UNVALIDATED)
    body = {"columns": ["x"], "data": [[1]] * 7000}
    with harmless(server, other):
        response = covey.post(f"/v1/models/{model['id']}/predict", json=body)
        steps.problem(response, 413, "too_many_rows")
