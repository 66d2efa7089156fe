"""Killed and stopped processes."""

import signal
import threading
import time
from contextlib import suppress

import psutil

from benchmarks.endurance import SETTINGS, crash
from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps
from tests.support.steps import ENDLESS, job_now, under_way

SLOW = ENDLESS | {"n_estimators": 90}


def test_nothing_acknowledged_is_lost_to_kills(database_url):
    with Server(database_url=database_url, **SETTINGS) as server:
        # The server, then a worker. `benchmarks.endurance` goes on for a hundred.
        assert crash(server, kills=2).jobs


def test_a_job_that_keeps_killing_its_worker_fails_and_harms_no_other():
    with Server(workers=1, job_attempts=2) as server, server.client() as covey:
        dataset = steps.upload(covey)
        doomed, other = (
            steps.submit(covey, dataset, ENDLESS),
            steps.submit(covey, dataset),
        )
        for attempt in (1, 2):
            eventually(lambda n=attempt: job_now(covey, doomed)["attempts"] == n)
            under_way(covey, doomed)
            server.workers()[0].kill()
        error = covey.wait(doomed)["error"]
        assert error["code"] == "worker_died"
        assert "memory" in error["message"]
        assert covey.finish(other)["attempts"] == 1


def test_a_worker_that_lost_its_lease_cannot_commit(postgres):
    shared = {
        "database_url": postgres.new_database(),
        "job_lease_s": 2,
        "workers": 1,
    }
    with Server(**shared) as stale:
        with stale.client() as covey:
            job = under_way(covey, steps.submit(covey, steps.upload(covey), SLOW))
            api = Server(data_dir=stale.data_dir, **shared)
            # Just after a heartbeat, so that it holds no lock on the database.
            seen = job_now(covey, job)["progress"]
            eventually(lambda: job_now(covey, job)["progress"] > seen)
            time.sleep(0.1)
        with steps.frozen([psutil.Process(stale.process.pid)]):
            api.start()
            with api.client() as covey:
                finished = covey.finish(job)
        try:
            eventually(lambda: "superseded" in stale.log)
            with api.client() as covey:
                assert job_now(covey, job) == finished
                assert finished["attempts"] == 2
                [model] = steps.listed(covey, "models")
                assert covey.predict(model, steps.ROWS)["predictions"] == ["no", "yes"]
        finally:
            api.close()


def test_sigterm_drains_requests_and_hands_jobs_back_uncounted(postgres):
    with Server(database_url=postgres.new_database(), workers=1) as server:
        with server.client() as covey:
            job = under_way(covey, steps.submit(covey, steps.upload(covey), ENDLESS))
            stopper = threading.Thread(target=server.stop, args=(signal.SIGTERM,))

            def slowly():
                yield b"--b\r\nContent-Disposition: form-data; name=file; filename=t"
                time.sleep(0.3)
                stopper.start()
                time.sleep(0.7)
                yield b"\r\n\r\na,b\n1,2\n\r\n--b--\r\n"

            headers = {"Content-Type": "multipart/form-data; boundary=b"}
            late = covey.call("POST", "/v1/datasets", content=slowly(), headers=headers)
            stopper.join()
        assert server.process.returncode == 0
        server.environment["COVEY_WORKERS"] = "0"
        server.start()
        with server.client() as covey:
            assert covey.rows(late) == [{"a": 1, "b": 2}]
            now = job_now(covey, job)
            assert (now["status"], now["attempts"]) == ("queued", 0)


def test_cancel_frees_the_cores_in_native_code_and_memory_has_a_limit():
    with Server(workers=1, job_memory_mb=700) as server, server.client() as covey:
        rows = "".join(
            f"{n % 97},{n % 89},{n % 83},{n % 79},{n % 73}.5\n" for n in range(4000)
        )
        dataset = covey.upload("a,b,c,d,y\n" + rows)
        # One call of the kernel takes far longer than the wait below.
        net = {"type": "mlp", "hidden_layer_sizes": [3000, 3000], "batch_size": 20}
        job = steps.running(covey, covey.submit(dataset, "y", net, **steps.UNVALIDATED))
        eventually(lambda: job_now(covey, job)["stage"] == "fitting")
        [worker] = server.workers()
        steps.cancel(covey, job)
        with suppress(psutil.NoSuchProcess):
            eventually(lambda: worker.cpu_percent(0.2) < 10, seconds=2)

        net["hidden_layer_sizes"] = [4096] * 6
        hungry = covey.submit(dataset, "y", net, **steps.UNVALIDATED)
        assert covey.wait(hungry)["error"]["code"] == "out_of_memory"
        assert steps.train(covey, steps.upload(covey))
