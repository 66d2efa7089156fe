"""Refusals, lost answers, outages and newer servers."""

import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from benchmarks.harness import free_port
from covey import Client, CoveyError, JobError, UnreachableError
from tests.client.parts import CUSTOMERS, ENDLESS, TREE, WITH_SERVER

pytestmark = WITH_SERVER


def test_a_refusal_is_raised_with_its_detail_and_leaves_no_dataset(covey, customers):
    with pytest.raises(CoveyError, match="'churned'") as caught:
        covey.train(customers, target="churnd")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (str(error), error.status) == (error.detail, 422)
    assert error.code
    assert error.errors[0]["loc"] == ["target"]
    assert not list(covey.datasets())


def test_a_name_stays_one_segment_of_the_path(covey, churn):
    with pytest.raises(CoveyError):
        covey.api.delete_alias(churn.id, "..")
    with pytest.raises(CoveyError, match=r"a\?b#"):
        covey.model("a?b#")
    with pytest.raises(CoveyError, match="is empty"):
        covey.model("")


def test_writes_whose_answers_are_lost_are_done_once(proxy, proxied, covey, customers):
    proxy.lose_each_first_answer()
    model = proxied.train(customers, "churned", name="churn", spec=TREE).promote()
    second = model.with_threshold(0.3).promote()
    third = model.with_threshold(0.4).promote()
    assert third.rollback() == second
    assert len(second.predict(customers)) == len(customers)
    third.delete()
    assert [each.version for each in covey.models()] == [2, 1]
    assert len(list(covey.datasets())) == len(list(covey.jobs())) == 1

    with pytest.raises(UnreachableError, match="may have been carried out"):
        proxied.api.delete_model(f"{model.with_threshold(0.5).name}@latest")
    assert [each.version for each in covey.models()] == [2, 1]

    # With no idempotency key, a repeat could delete more than was asked for.
    with pytest.raises(UnreachableError, match="may have been carried out"):
        proxied.api.prune({"older_than_days": 9})


def test_a_download_that_breaks_off_starts_again(proxy, proxied, tmp_path):
    dataset = proxied.upload(CUSTOMERS)
    dataset.download(tmp_path / "whole.csv")
    halves = [httpx.Response(200, headers={"content-length": "99"}, content=b"half")]
    proxy.handle = lambda _, forward: halves.pop() if halves else forward()
    dataset.download(tmp_path / "again.csv")
    assert not halves
    assert len({file.read_bytes() for file in tmp_path.iterdir()}) == 1


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(proxy, proxied):
    busy = [httpx.Response(429, headers={"Retry-After": "1"}), httpx.Response(502)]
    proxy.handle = lambda _, forward: busy.pop() if busy else forward()
    started = time.monotonic()
    assert proxied.upload(CUSTOMERS).rows == 1000
    assert time.monotonic() - started >= 1
    assert len({request.headers["Idempotency-Key"] for request in proxy.seen}) == 1

    proxy.answer_with(503, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})
    with pytest.raises(UnreachableError, match="503"):
        proxied.model("churn")
    assert len(proxy.seen) == 4


def test_an_address_where_nothing_listens_fails_soon():
    with (
        Client(f"http://127.0.0.1:{free_port()}", "key", retry_for=3600) as covey,
        pytest.raises(UnreachableError, match="make run"),
    ):
        covey.model("churn")


def test_fields_that_a_newer_server_adds_are_kept(proxy, proxied, churn):
    newer = churn.fields | {"colour": "red", "spec": {"type": "new"}}
    proxy.answer_with(200, json=newer)
    model = proxied.model("churn")
    assert (model.colour, model.spec["type"], model.version) == ("red", "new", 1)


def test_waiting_outlives_a_restart_and_ends_with_the_job(server, key):
    with Client(server.url, key, retry_for=0) as covey, ThreadPoolExecutor() as pool:
        job = covey.submit(CUSTOMERS, "churned", spec=ENDLESS)
        with pytest.raises(TimeoutError, match=job.id):
            job.wait(timeout=0.1)
        waiting = pool.submit(job.wait, 200)
        server.restart(signal.SIGKILL)
        assert not waiting.done()
        covey.job(job.id).cancel()
        with pytest.raises(JobError) as caught:
            waiting.result()
    assert (caught.value.code, caught.value.job_id) == ("cancelled", job.id)
