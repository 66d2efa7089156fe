"""A request that crashes, runs long or stalls costs only itself."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from benchmarks import abuses
from benchmarks.abuses import connect, head, status_of
from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps
from tests.support.served import in_new_workspace
from tests.support.steps import problem

pytestmark = pytest.mark.xdist_group("isolation")


@pytest.fixture(scope="module")
def server():
    limits = {"request_time_limit_s": 6, "client_timeout_s": 1}
    with Server(workers=1, workspace_memory_mb=700, **limits) as server:
        yield server


@pytest.fixture(scope="module")
def slow(server):
    """Sends a prediction that takes far longer than the server allows."""
    with in_new_workspace(server) as covey:
        url, body = abuses.slow_prediction(covey)
        yield lambda: covey.post(url, content=body)


def busy_process(server):
    """The one that is at work, as soon as there is one."""

    def find():
        with suppress(psutil.NoSuchProcess):
            return [p for p in server.request_processes() if p.cpu_percent(0.2) > 10]

    return eventually(find)[0]


def test_a_request_is_stopped_at_its_time_limit(server, slow):
    with ThreadPoolExecutor() as pool:
        response, process = pool.submit(slow), busy_process(server)
        detail = problem(response.result(), 413, "time_limit")
    assert "6 s (COVEY_REQUEST_TIME_LIMIT_S)" in detail
    assert steps.gone(process)


@pytest.mark.parametrize(
    ("how", "status", "code"),
    [(signal.SIGSEGV, 422, "reader_crashed"), (signal.SIGKILL, 413, "out_of_memory")],
)
def test_a_crash_costs_only_its_request(server, slow, covey, how, status, code):
    with ThreadPoolExecutor() as pool:
        response = pool.submit(slow)
        busy_process(server).send_signal(how)
        problem(response.result(), status, code)
    assert steps.upload(covey)["rows"] == 80


def test_past_a_workspace_s_memory_its_newest_request_is_refused(covey):
    url, body = abuses.predict_url(covey), b"[%s[]]" % (b"[]," * 7_000_000)
    body = b'{"rows": %s}' % body

    def send():
        return covey.post(url, content=body)

    assert abuses.at_once(send, send) == {429: 1, 422: 1}


def test_a_request_s_process_has_its_own_group_in_the_server_s_session(server):
    pid = eventually(server.request_processes)[0].pid
    eventually(lambda: os.getpgid(pid) == pid)
    assert os.getsid(pid) == os.getsid(server.process.pid)


def test_a_workbook_s_loader_ends_with_the_process_that_started_it(server, covey):
    row = b"<row><c><v>1</v></c><c><v>2</v></c></row>"
    files = {"file": ("t", abuses.workbook_with(row * 4_000_000))}

    def loaders():
        return [each for p in server.request_processes() for each in p.children()]

    with ThreadPoolExecutor() as pool:
        response = pool.submit(covey.post, "/v1/datasets", files=files)
        [loader] = eventually(loaders)
        eventually(lambda: loader.memory_info().rss > 50e6)
        loader.parent().kill()
        problem(response.result(), 413, "out_of_memory")
    eventually(lambda: steps.gone(loader), 1)


def test_idle_processes_and_the_fork_server_are_replaced_if_they_die(server, covey):
    idle = eventually(server.request_processes)
    fork_server = idle[0].parent()
    for process in idle:
        process.kill()
    eventually(lambda: all(map(steps.gone, idle)))
    fork_server.kill()  # Last, so that the request may find it still dying.
    assert steps.upload(covey)["rows"] == 80


def test_a_client_that_stalls_is_told_and_dropped(server, covey):
    form = "Content-Type: multipart/form-data; boundary=b"
    starts = [
        b"GET /healthz HTTP/1.1\r\nHo",
        head(covey, "POST /v1/jobs", "Content-Length: 99") + b"{",
        head(covey, "POST /v1/datasets", form, "Content-Length: 99") + b"--b",
        b"",
    ]
    connections = [connect(covey, start) for start in starts]
    assert list(map(status_of, connections)) == [408, 408, 408, "closed"]
    for connection in connections:
        connection.close()
    eventually(lambda: not list(server.data_dir.glob("tmp/*")))


def test_a_trickle_does_not_keep_a_request_open(covey):
    with connect(covey, head(covey, "POST /v1/jobs", "Content-Length: 999")) as trickle:
        trickle.settimeout(0.2)
        assert eventually(lambda: trickle.send(b" ") and status_of(trickle) == 408, 20)


def test_a_client_that_reads_nothing_is_dropped(covey):
    url = f"/v1/datasets/{abuses.long_texts(covey)['id']}/rows?limit=100"
    with connect(covey, head(covey, f"GET {url}")) as connection:
        assert status_of(connection) == 200
        time.sleep(3)
        received = 0
        with suppress(ConnectionError):
            while piece := connection.recv(2**20):
                received += len(piece)
    assert received < 25e6


def test_a_slow_reader_is_kept_and_holds_up_nothing(covey):
    url = f"/v1/datasets/{abuses.long_texts(covey)['id']}/rows?limit=40"
    readers = [connect(covey, head(covey, f"GET {url}")) for _ in range(3)]
    left = [20_000_000] * 3
    for turn in range(25):
        time.sleep(0.1)
        left = [n - len(r.recv(60_000)) for n, r in zip(left, readers, strict=True)]
        if turn == 5:
            assert len(covey.rows(steps.upload(covey))) == 80
    for count, reader in zip(left, readers, strict=True):
        with reader, reader.makefile("rb") as rest:
            assert len(rest.read(count)) == count


def open_tables(server):
    with suppress(psutil.NoSuchProcess):
        files = [
            file for process in server.processes() for file in process.open_files()
        ]
        return [file for file in files if file.path.endswith(".parquet")]


def test_abandoned_downloads_and_refused_bodies_are_freed_at_once(server, covey):
    api = psutil.Process(server.process.pid)
    dataset, url = abuses.long_texts(covey), abuses.predict_url(covey)
    before, body = api.memory_info().rss, b"[" + b"1," * 20_000_000
    for _ in range(8):
        request = head(covey, f"GET /v1/datasets/{dataset['id']}/download")
        with connect(covey, request) as connection, connection.makefile("rb") as answer:
            assert len(answer.read(50_000)) == 50_000
        problem(covey.post(url, content=body), 400)
        sized = head(covey, f"POST {url}", f"Content-Length: {len(body)}")
        for sent in (body[:-1], body):
            with connect(covey, sized + sent):
                time.sleep(0.1)
    eventually(lambda: open_tables(server) == [], 3)
    eventually(lambda: api.memory_info().rss - before < 100e6, 3)


def test_a_steady_upload_a_long_poll_and_an_idle_connection_outlast_the_timeout(
    server, covey
):
    def steady():
        yield b"--b\r\nContent-Disposition: form-data; name=file; filename=t\r\n\r\n"
        yield b"x,y\n"
        for _ in range(10):
            time.sleep(0.25)
            yield b"1,2\n" * 5000
        yield b"\r\n--b--\r\n"

    with steps.frozen(server.workers()), ThreadPoolExecutor() as pool:
        job = steps.submit(covey, steps.upload(covey))
        poll = pool.submit(covey.call, "GET", f"/v1/jobs/{job['id']}?wait=2.5")
        with connect(covey, head(covey, "GET /healthz")) as idle:
            headers = {"Content-Type": "multipart/form-data; boundary=b"}
            dataset = covey.call(
                "POST", "/v1/datasets", content=steady(), headers=headers
            )
            assert b'"ok"' in idle.recv(999)
            idle.sendall(head(covey, "GET /healthz"))
            assert status_of(idle) == 200
        assert poll.result()["finished_at"] is None
    assert dataset["rows"] == 50_000
    covey.finish(job)


@pytest.mark.parametrize(("kilobytes", "status"), [(63, 200), (65, 431), (900, 431)])
def test_a_head_is_limited_to_64_kb(covey, kilobytes, status):
    response = covey.get("/healthz", headers={"X": "x" * 1024 * kilobytes})
    assert response.status_code == status
    assert status == 200 or "64 kB" in problem(response, status, "head_too_large")


@pytest.mark.parametrize(
    ("is_known", "sent", "answered"), [(True, 50, 50), (True, 500, 101), (False, 50, 3)]
)
def test_pipelined_requests_are_answered_up_to_a_limit(covey, is_known, sent, answered):
    if is_known:
        covey.call("GET", "/v1/keys/current")
    last = head(covey, "GET /healthz", "Connection: close")
    requests = head(covey, "GET /healthz") * (sent - 1) + last
    with connect(covey, requests) as connection, connection.makefile("rb") as answers:
        assert answers.read().count(b" 200 OK") == answered


def test_a_large_body_is_checked_as_a_small_one_is(covey):
    job = {"dataset_id": steps.upload(covey)["id"], "target": "churned"}
    wrong = b'{"dataset_id": 1, "spec": {"type": "tree", "max_dept": 2}}'
    small, large = (covey.post("/v1/jobs", content=wrong + b" " * n) for n in (0, 9000))
    assert "max_depth" in problem(large, 422)
    assert large.json() == small.json()
    problem(covey.post("/v1/jobs", content=b"[" * 200_000), 400, "malformed_json")
    spec = {
        "type": "voting",
        "estimators": [steps.TREE | {"min_samples_leaf": 2}] * 200,
    }
    model = covey.finish(covey.call("POST", "/v1/jobs", job | {"spec": spec}))[
        "model_id"
    ]
    assert len(covey.call("GET", f"/v1/models/{model}")["spec"]["estimators"]) == 200
