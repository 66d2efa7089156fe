"""Small or legal requests that ask for too much. Tests and a benchmark share them.

Each function prepares one in a client's workspace, and returns a function that sends
it and counts the outcomes: an HTTP status, or "left" where the client gave up.
"""

import gzip
import io
import selectors
import socket
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from benchmarks.harness import Client, Json
from benchmarks.watching import eventually

type Outcomes = Counter[int | str]
type Abuse = Callable[[], Outcomes]

TABLE = "x,y\n" + "".join(f"{n},{n % 7}.5\n" for n in range(200))
_ANY_FILE = {"Content-Type": "application/octet-stream"}
_UNVALIDATED = {"validation": {"method": "none"}}
_ENDLESS = {
    "type": "tune",
    "estimator": {"type": "gradient_boosting", "n_estimators": 10_000},
    "n_trials": 10_000,
}


def at_once(*requests: Callable[[], httpx.Response]) -> Outcomes:
    def outcome(request: Callable[[], httpx.Response]) -> int | str:
        try:
            return request().status_code
        except httpx.TimeoutException:
            return "left"

    with ThreadPoolExecutor(len(requests)) as pool:
        return Counter(pool.map(outcome, requests))


def connect(covey: Client, sent: bytes = b"") -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", covey.base_url.port), 60)
    connection.sendall(sent)
    return connection


def head(covey: Client, request: str, *headers: str) -> bytes:
    key = f"Authorization: {covey.headers['Authorization']}"
    return "\r\n".join(
        [f"{request} HTTP/1.1", "Host: x", key, *headers, "\r\n"]
    ).encode()


def status_of(connection: socket.socket) -> int | str:
    try:
        return int(connection.recv(12)[9:] or 0) or "closed"
    except ConnectionError:
        return "closed"
    except TimeoutError, BlockingIOError:
        return "left"


def predict_url(covey: Client) -> str:
    model = covey.train(covey.upload(TABLE), "y", {"type": "tree"}, **_UNVALIDATED)
    return f"/v1/models/{model['id']}/predict"


def slow_prediction(covey: Client) -> tuple[str, bytes]:
    """The URL of a `knn` model, and 100,000 rows that take it a minute or so."""
    values = np.random.default_rng(0).random((100_000, 21)).round(3)
    table = pa.table({f"x{n}": column for n, column in enumerate(values.T)})
    pq.write_table(table, file := io.BytesIO())
    dataset = covey.upload(file.getvalue())
    model = covey.train(dataset, "x0", {"type": "knn"}, **_UNVALIDATED)
    body = orjson.dumps({"columns": table.column_names, "data": values.tolist()})
    return f"/v1/models/{model['id']}/predict", body


def long_texts(covey: Client) -> Json:
    """A dataset of 4,000 rows of 500 kB each, from a few kB of Parquet."""
    texts = pa.array([letter * 500_000 for letter in "ab"])
    column = pa.DictionaryArray.from_arrays(np.arange(4000, dtype="i4") % 2, texts)
    pq.write_table(pa.table({"x": column}), file := io.BytesIO(), compression="zstd")
    return covey.upload(file.getvalue())


def _upload(covey: Client, content: bytes, **options: float) -> httpx.Response:
    return covey.post("/v1/datasets", files={"file": ("t", content)}, **options)


def workbook_with(rows: bytes) -> bytes:
    """A header, and then this XML."""
    with xlsxwriter.Workbook(plain := io.BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, ["x", "y"])
    end = b"</sheetData>"
    with (
        zipfile.ZipFile(plain) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as edited,
    ):
        for name in source.namelist():
            edited.writestr(name, source.read(name).replace(end, rows + end))
    return file.getvalue()


def far_cells(covey: Client) -> Abuse:
    """A workbook of a few kB that spans two billion cells"""
    row = b'<row r="1048576">' + b"<c><v>1</v></c>" * 2000 + b"</row>"
    url, content = predict_url(covey), workbook_with(row)
    return lambda: at_once(
        lambda: _upload(covey, content),
        lambda: covey.post(url, content=content, headers=_ANY_FILE),
    )


def wide_searches(covey: Client) -> Abuse:
    """Forty searches of 20,000 choices over 2,000 trees, given up after 3 s"""
    trees = {"type": "voting", "estimators": [{"type": "tree"}] * 200}
    groups = {"type": "voting", "estimators": [trees] * 10}
    choices = {"choices": list(range(1, 101))}
    space = {f"estimators.0.estimators.{n}.max_depth": choices for n in range(200)}
    spec = {"type": "tune", "estimator": groups, "space": space}
    body = {"dataset_id": covey.upload(TABLE)["id"], "target": "y", "spec": spec}
    content = orjson.dumps(body | {"time_limit_s": 0.1})
    return lambda: at_once(
        *[lambda: covey.post("/v1/jobs", content=content, timeout=3)] * 40
    )


def long_rows(covey: Client) -> Abuse:
    """Pages of rows that come to 2 GB"""
    url = f"/v1/datasets/{long_texts(covey)['id']}/rows?limit=4000"
    return lambda: at_once(*[lambda: covey.get(url)] * 8)


def packed_uploads(covey: Client) -> Abuse:
    """Forty gzip uploads that unpack to 100 MB each, given up after 3 s"""
    content = gzip.compress(b"x,y\n" + b"12345,abcdefghijklm\n" * 5_000_000, 6)
    return lambda: at_once(*[lambda: _upload(covey, content, timeout=3)] * 40)


def abandoned_predictions(covey: Client) -> Abuse:
    """Three requests of 100,000 rows to a `knn` model, given up after 3 s"""
    url, body = slow_prediction(covey)
    return lambda: at_once(*[lambda: covey.post(url, content=body, timeout=3)] * 3)


def empty_lists(covey: Client) -> Abuse:
    """Predictions of 250 kB and of 60 MB, all of empty lists"""
    url = predict_url(covey)
    small, large = (b'{"rows":[%s[]]}' % (b"[]," * n) for n in (83_000, 20_000_000))
    return lambda: at_once(
        *[lambda: covey.post(url, content=small)] * 16,
        *[lambda: covey.post(url, content=large)] * 2,
    )


def stalled_uploads(covey: Client) -> Abuse:
    """350 uploads that stop after their first bytes"""
    form = "Content-Type: multipart/form-data; boundary=b"
    start = head(covey, "POST /v1/datasets", form, "Content-Length: 9999") + b"--b\r\n"
    return lambda: _stall(covey, start, 350)


def long_polls(covey: Client) -> Abuse:
    """350 long polls of one job"""
    dataset = covey.upload(TABLE)

    def send() -> Outcomes:
        job = covey.submit(dataset, "y", _ENDLESS)
        outcomes = _stall(covey, head(covey, f"GET /v1/jobs/{job['id']}?wait=300"), 350)
        eventually(lambda: covey.post(f"/v1/jobs/{job['id']}/cancel").is_success)
        return outcomes

    return send


def silent_connections(covey: Client) -> Abuse:
    """900 connections that send half a head, with no key"""
    return lambda: _stall(covey, b"GET /healthz HTTP/1.1\r\nHo", 900)


def _stall(covey: Client, sent: bytes, count: int) -> Outcomes:
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(covey, sent)) for _ in range(count)]
        selector = stack.enter_context(selectors.DefaultSelector())
        for connection in connections:
            connection.setblocking(False)
            selector.register(connection, selectors.EVENT_READ)
        time.sleep(2)
        selector.select(30)  # A busy server may not have reached its limit yet.
        return Counter(map(status_of, connections))


def long_header(covey: Client) -> Abuse:
    """A header of 58 MB, with no key"""
    content = b"GET /healthz HTTP/1.1\r\nHost: x\r\nX: %s\r\n\r\n" % (b"x" * 58_000_000)

    def send() -> Outcomes:
        with connect(covey) as connection:
            with suppress(ConnectionError):
                connection.sendall(content)
            return Counter([status_of(connection)])

    return send


def pipelined_requests(covey: Client) -> Abuse:
    """100,000 pipelined requests with no key, whose answers are not read"""
    content = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n" * 100_000

    def send() -> Outcomes:
        with connect(covey) as connection:
            with suppress(ConnectionError):
                connection.sendall(content)
            time.sleep(1)
            return Counter([status_of(connection)])

    return send


def wrong_keys(covey: Client) -> Abuse:
    """600 connections that each pipeline twenty requests with a wrong key"""
    request = b"GET /v1/jobs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer x\r\n\r\n"
    return lambda: _stall(covey, request * 20, 600)


def unread_scripts(covey: Client) -> Abuse:
    """500 downloads of the console's largest script that are not read, with no key"""
    request = b"GET /console/plotly.min.js HTTP/1.1\r\nHost: x\r\n\r\n"
    return lambda: _stall(covey, request * 2, 500)


def api_descriptions(covey: Client) -> Abuse:
    """400 requests for `/openapi.json`, with no key"""
    return lambda: _stall(covey, b"GET /openapi.json HTTP/1.1\r\nHost: x\r\n\r\n", 400)


def unread_downloads(covey: Client) -> Abuse:
    """Sixteen CSV downloads of 2 GB that are not read"""
    request = head(covey, f"GET /v1/datasets/{long_texts(covey)['id']}/download")
    return lambda: _stall(covey, request, 16)


def wide_listings(covey: Client) -> Abuse:
    """A hundred listings of a dataset of 10,000 columns, given up after 3 s"""
    names = ",".join(f"c{n}" for n in range(10_000))
    covey.upload(names + "\n" + ("1," * 9999 + "1\n") * 3)
    return lambda: at_once(*[lambda: covey.get("/v1/datasets", timeout=3)] * 100)


def endless_jobs(covey: Client) -> Abuse:
    """Two searches of 10,000 trials over 10,000 trees, cancelled after 5 s"""
    dataset = covey.upload(TABLE)

    def send() -> Outcomes:
        jobs = [covey.submit(dataset, "y", _ENDLESS) for _ in range(2)]
        time.sleep(5)
        urls = [f"/v1/jobs/{job['id']}/cancel" for job in jobs]
        return Counter(covey.post(url).status_code for url in urls)

    return send


def huge_rows(covey: Client) -> Abuse:
    """CSV rows of 17 and 40 MB"""
    small, large = (b"x,y\n1,2\n3,%s\n" % (b"a" * (n << 20)) for n in (17, 40))
    return lambda: at_once(lambda: _upload(covey, small), lambda: _upload(covey, large))


ABUSES = (
    far_cells,
    wide_searches,
    long_rows,
    packed_uploads,
    abandoned_predictions,
    empty_lists,
    stalled_uploads,
    long_polls,
    silent_connections,
    long_header,
    pipelined_requests,
    wrong_keys,
    unread_scripts,
    api_descriptions,
    unread_downloads,
    wide_listings,
    endless_jobs,
    huge_rows,
)
