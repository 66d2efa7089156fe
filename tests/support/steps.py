"""Small tables, cheap specs and the steps that tests of the service share."""

import json
import random
from contextlib import contextmanager, suppress

import psutil

from benchmarks.watching import eventually

TREE = {"type": "tree", "max_depth": 3}
# Minutes of work, on any table.
ENDLESS = {
    "type": "bagging",
    "n_estimators": 2000,
    "estimator": {"type": "xgboost", "n_estimators": 200},
}
UNVALIDATED = {"validation": {"method": "none"}}
ROWS = [{"age": 25, "plan": "basic"}, {"age": 70, "plan": "pro"}]


def customers(rows=80, seed=0):
    """CSV text, in which those over 45 have churned."""
    draw = random.Random(seed)
    lines = ["age,plan,churned"]
    for _ in range(rows):
        age, plan = draw.randint(18, 80), draw.choice(["basic", "plus", "pro"])
        lines.append(f"{age},{plan},{'yes' if age > 45 else 'no'}")
    return "\n".join(lines) + "\n"


def upload(covey, rows=80):
    return covey.upload(customers(rows), "customers.csv")


def submit(covey, dataset, spec=TREE, **fields):
    return covey.submit(dataset, "churned", spec, **UNVALIDATED | fields)


def train(covey, dataset, spec=TREE, **fields):
    return covey.train(dataset, "churned", spec, **UNVALIDATED | fields)


def listed(covey, things, **filters):
    query = {"limit": 1000, **filters}
    return covey.call("GET", f"/v1/{things}", params=query)["items"]


def job_now(covey, job):
    return covey.call("GET", f"/v1/jobs/{job['id']}")


def cancel(covey, job):
    return covey.call("POST", f"/v1/jobs/{job['id']}/cancel")


def new_key(covey, role, **fields):
    return covey.call("POST", "/v1/keys", {"name": "test", "role": role, **fields})


def problem(response, status, code=None):
    """The detail of an answer that must be this problem."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    assert body["title"]
    assert body["code"] == (code or body["code"])
    assert "Traceback" not in response.text
    assert "/tmp/" not in response.text
    return body["detail"]


def running(covey, job):
    eventually(lambda: job_now(covey, job)["status"] == "running")
    return job


def under_way(covey, job):
    eventually(lambda: job_now(covey, job)["progress"] > 0)
    return job


def stored(server):
    """The folders in a server's store on disk, finished or not."""
    return {*server.data_dir.glob("objects/*"), *server.data_dir.glob("tmp/*")}


def records(server):
    """The server's structured log."""
    lines = server.log.split("\n")[:-1]
    return [json.loads(line) for line in lines if line.startswith("{")]


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def frozen(processes):
    """With its workers frozen, a server's jobs stay unfinished and cost nothing."""
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()
