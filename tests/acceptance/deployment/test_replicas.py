"""Two API replicas and two `covey worker`s, on one Postgres and one bucket."""

import pytest

from benchmarks.harness import ROOT
from benchmarks.watching import eventually

pytestmark = pytest.mark.xdist_group("site")

CUSTOMERS = ROOT / "examples" / "customers.csv"
TREE = {"type": "tree", "max_depth": 3}
ROW = {"plan": "pro", "months": 3, "fee": 50, "tickets": 0, "late_payments": 1}
PROMISED_S = 2


def predict(covey, ref):
    return covey.post(f"/v1/models/{ref}/predict", json={"rows": [ROW]})


def test_servers_that_start_at_once_migrate_once_and_make_one_key(site):
    for server in site.replicas + site.runners:
        assert server.process.poll() is None
        # Other tests make jobs fail, so only what comes before any job counts.
        assert "Traceback" not in server.log.partition('"job_id"')[0]
    with site.replicas[1].client(site.key) as admin:
        keys = admin.call("GET", "/v1/keys?limit=1000")["items"]
    assert [key["workspace"] for key in keys].count("default") == 1


def test_each_job_is_finished_exactly_once(site, pair):
    dataset = pair[0].upload(CUSTOMERS)
    jobs = [pair[i % 2].submit(dataset, "churned", TREE, name="m") for i in range(12)]
    ended = [pair[1].finish(job) for job in jobs]
    models = pair[0].call("GET", "/v1/models")["items"]
    assert sorted(model["version"] for model in models) == list(range(1, 13))
    assert {model["id"] for model in models} == {job["model_id"] for job in ended}
    assert {job["attempts"] for job in ended} == {1}

    def runs(runner):
        lines = [line for line in runner.log.splitlines() if '"succeeded"' in line]
        return sum(job["id"] in line for job in jobs for line in lines)

    eventually(lambda: sum(map(runs, site.runners)) == 12, 10)
    assert all(map(runs, site.runners))


def test_a_retried_request_makes_one_job_whichever_replica_gets_it(pair):
    dataset = pair[0].upload(CUSTOMERS)
    body = {"dataset_id": dataset["id"], "target": "churned", "spec": TREE}
    once = {"Idempotency-Key": "once"}
    first, second = (c.call("POST", "/v1/jobs", body, headers=once) for c in pair)
    assert first["id"] == second["id"]


def test_a_moved_alias_and_a_deleted_model_hold_on_every_replica(pair):
    one, other = pair
    dataset = one.upload(CUSTOMERS)
    old, new = (one.train(dataset, "churned", TREE, name="m") for _ in range(2))
    one.call("PUT", "/v1/models/m@1/aliases/production")
    for ref in ("m", old["id"]):
        assert predict(other, ref).json()["version"] == 1

    one.call("PUT", "/v1/models/m@2/aliases/production")
    eventually(lambda: predict(other, "m").json()["model_id"] == new["id"], PROMISED_S)
    one.call("DELETE", "/v1/models/m@1")
    eventually(lambda: predict(other, old["id"]).status_code == 404, PROMISED_S)


def test_a_revoked_key_holds_on_every_replica(site, pair):
    model = pair[0].train(pair[0].upload(CUSTOMERS), "churned", TREE)
    key = pair[0].call("POST", "/v1/keys", {"name": "app", "role": "predict"})
    with site.replicas[1].client(key["key"]) as app:
        assert predict(app, model["id"]).status_code == 200
        pair[0].call("DELETE", f"/v1/keys/{key['id']}")
        eventually(lambda: predict(app, model["id"]).status_code == 401, PROMISED_S)


def test_a_file_is_reread_by_a_replica_that_never_held_it(site):
    one, other = site.clients()
    with one, other:
        old = one.upload(CUSTOMERS)
        body = {"options": {"types": {"months": "category"}}}
        new = other.call("POST", f"/v1/datasets/{old['id']}/reread", body)
        assert new["columns"] != old["columns"]
        one.call("DELETE", f"/v1/datasets/{old['id']}")
        again = one.call("POST", f"/v1/datasets/{new['id']}/reread", {})
    assert again["columns"] == old["columns"]
