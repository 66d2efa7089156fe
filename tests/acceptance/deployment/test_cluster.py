"""Jobs on a real Dask cluster, with their data in S3."""

import asyncio
import ssl
import time
from functools import cache

import numpy as np
import psutil
import pytest
from distributed import Security
from distributed.core import rpc

from benchmarks.data import generated
from benchmarks.harness import ROOT
from benchmarks.watching import eventually
from tests.acceptance.deployment.parts import certificates

pytestmark = pytest.mark.xdist_group("site")

CUSTOMERS = ROOT / "examples" / "customers.csv"
FOREST = {"type": "random_forest", "n_estimators": 40}
BOOSTER = {"type": "gradient_boosting", "n_estimators": 10, "subsample": 0.8}
XGBOOST = {"type": "xgboost", "n_estimators": 10}
NET = {"type": "mlp", "hidden_layer_sizes": [8], "max_iter": 5}
REQUESTS = {
    "forest": {"spec": FOREST},
    "forest without validation": {"spec": FOREST, "validation": {"method": "none"}},
    "forest by time": {"spec": FOREST, "validation": {"time": "months"}},
    "folds of a booster": {"spec": BOOSTER, "class_weight": "balanced", "seed": 5},
    "bagged nets": {"spec": {"type": "bagging", "estimator": NET}, "target": "fee"},
    "forest of rates": {
        "spec": FOREST | {"n_estimators": 80},
        "target": "tickets",
        "objective": "poisson",
        "exposure": "months",
    },
    "bagged quantiles": {
        "spec": {"type": "bagging", "estimator": BOOSTER, "n_estimators": 3},
        "target": "fee",
        "objective": "quantile",
        "quantiles": [0.2, 0.8],
    },
    "boosted bags": {
        "spec": {"type": "adaboost", "n_estimators": 2, "estimator": FOREST},
        "validation": {"method": "holdout"},
    },
    "vote": {"spec": {"type": "voting", "estimators": [FOREST, {"type": "knn"}]}},
    "stack": {
        "spec": {
            "type": "stacking",
            "estimators": [FOREST, XGBOOST, {"type": "linear"}],
            "final_estimator": FOREST,
            "passthrough": True,
            "cv": 2,
        },
        "validation": {"method": "holdout"},
    },
}
SLOW = {"type": "bagging", "estimator": {"type": "tree", "max_depth": 10}}
ENDLESS = SLOW | {"n_estimators": 10_000}


def table(rows, columns):
    return generated("table", rows, columns, 2).frame.to_parquet(index=False)


@cache
def large():
    return table(20_000, 20)


def state(covey, job):
    return covey.call("GET", f"/v1/jobs/{job['id']}")


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "auto", "time_budget_s": 4},
        {"type": "tune", "estimator": {"type": "tree"}, "n_trials": 6},
    ],
    ids=lambda spec: spec["type"],
)
def test_a_search_spreads_and_threads_train_its_choice_alike(site, pair, covey, spec):
    remote = pair[0]
    job = remote.finish(remote.submit(remote.upload(CUSTOMERS), "churned", spec))
    assert loads(site, job)
    found = remote.call("GET", f"/v1/models/{job['model_id']}")
    dataset = covey.upload(CUSTOMERS)
    again = covey.train(
        dataset, "churned", found["spec"], validation={"method": "none"}
    )
    rows = covey.rows(dataset)
    answers = remote.predict(found, rows), covey.predict(again, rows)
    # Now and then, what `auto` assembles differs from its spec's fit in the last bit.
    np.testing.assert_allclose(
        *(answer["probabilities"] for answer in answers),
        rtol=1e-12 if spec["type"] == "auto" else 0,
    )


def loads(site, job, what="Structure"):
    return site.dask.log.count(f"Loaded {what} for {job['id']}")


def outcome(covey, dataset, job):
    model = covey.call("GET", f"/v1/models/{covey.finish(job)['model_id']}")
    answer = covey.predict(model, covey.rows(dataset))
    scores = answer.get("probabilities", answer["predictions"])
    return model["spec"], model["metrics"], scores


def is_idle(site):
    """Pieces run on threads. The main one is Dask's event loop, which never rests."""

    def seconds():
        return sum(
            thread.user_time
            for worker in site.dask.workers
            for thread in psutil.Process(worker.pid).threads()
            if thread.id != worker.pid
        )

    before = seconds()
    time.sleep(1)
    return abs(seconds() - before) < 0.05


@pytest.mark.parametrize("name", REQUESTS)
def test_a_cluster_trains_the_very_model_that_threads_do(site, pair, covey, name):
    outcomes = []
    for client in (covey, pair[0]):
        dataset = client.upload(CUSTOMERS)
        job = client.submit(dataset, **{"target": "churned"} | REQUESTS[name])
        outcomes.append(outcome(client, dataset, job))
    assert outcomes[0] == outcomes[1]
    assert loads(site, job) in (1, 2)


def test_batch_predictions_spread_and_keep_their_order(site, pair, covey):
    files = []
    for client in (covey, pair[0]):
        dataset = client.upload(table(1500, 8), "small.parquet")
        model = client.train(dataset, "y", FOREST | {"n_estimators": 200})
        request = {"dataset_id": client.upload(table(60_000, 8), "t.parquet")["id"]}
        path = f"/v1/models/{model['id']}/batch-predictions"
        job = client.finish(client.call("POST", path, request))
        files.append(client.get(f"/v1/datasets/{job['result']['dataset_id']}/download"))
    assert files[0].text.count("\n") == 60_001
    assert files[0].content == files[1].content
    assert loads(site, job, "Model") in (1, 2)


def test_progress_comes_from_within_pieces_and_cancel_stops_them(site, pair):
    one, other = pair
    job = one.submit(one.upload(large(), "t.parquet"), "y", ENDLESS)
    seen = set()
    eventually(lambda: seen.add(state(other, job)["progress"]) or len(seen) > 5)
    assert max(seen) < 0.15  # So no piece, which is an eighth, can have ended yet.
    assert loads(site, job) == 2
    assert other.call("POST", f"/v1/jobs/{job['id']}/cancel")["status"] == "cancelled"
    eventually(lambda: is_idle(site), 5)


def test_a_time_limit_stops_the_pieces(site, pair):
    covey = pair[0]
    job = covey.submit(covey.upload(large(), "t.parquet"), "y", ENDLESS, time_limit_s=2)
    assert covey.wait(job)["error"]["code"] == "time_limit"
    assert loads(site, job)
    eventually(lambda: is_idle(site), 5)


def test_an_error_in_a_piece_reaches_the_caller(pair):
    table = "x,group,y\n" + "".join(f"{i},{i % 2},{i / 7}\n" for i in range(40))
    stack = {"type": "stacking", "estimators": [{"type": "linear"}], "cv": 2}
    spec = {"type": "bagging", "estimator": stack, "max_samples": 2, "n_estimators": 16}
    validation = {"method": "none", "group": "group"}
    job = pair[0].submit(pair[0].upload(table), "y", spec, validation=validation)
    assert pair[0].wait(job)["error"]["code"] == "too_few_rows"


@pytest.mark.parametrize("victim", ["worker", "scheduler"])
def test_a_job_outlives_the_loss_of_a_dask_process(site, pair, covey, victim):
    dask, remote, spec = site.dask, pair[0], SLOW | {"n_estimators": 120}
    dataset = remote.upload(large(), "t.parquet")
    job = remote.submit(dataset, "y", spec)
    eventually(lambda: loads(site, job) == 2)
    (dask.scheduler if victim == "scheduler" else dask.workers[0]).kill()
    assert state(remote, job)["status"] == "running"

    if victim == "scheduler":
        new = remote.submit(remote.upload(CUSTOMERS), "churned", FOREST)
        for waiting in (job, new):
            eventually(
                lambda j=waiting: "Dask scheduler" in state(remote, j)["stage"], 30
            )
        for worker in dask.workers:
            worker.kill()
            worker.wait()
        dask.start_scheduler()
        eventually(lambda: "Dask worker" in state(remote, job)["stage"], 60)
        dask.start_workers(1)
        remote.finish(new)

    twin = covey.upload(large(), "t.parquet")
    expected = outcome(covey, twin, covey.submit(twin, "y", spec))
    assert outcome(remote, dataset, job) == expected
    assert state(remote, job)["attempts"] == 1


def test_the_scheduler_admits_only_certificates_from_its_authority(site, tmp_path):
    async def ask(cert, key):
        files = {"tls_client_cert": str(cert), "tls_client_key": str(key)}
        security = Security(tls_ca_file=str(site.tls[0]), **files)
        arguments = security.get_connection_args("client")
        async with rpc(site.dask.address, connection_args=arguments, timeout=3) as it:
            return (await it.identity())["type"]

    eventually(lambda: "Scheduler at" in site.dask.log)
    assert asyncio.run(ask(*site.tls[1:])) == "Scheduler"
    with pytest.raises((OSError, ssl.SSLError)):
        asyncio.run(ask(*certificates(tmp_path)[1:]))
