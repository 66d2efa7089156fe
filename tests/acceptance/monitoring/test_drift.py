"""Drift is counted by default, wherever a prediction is made."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.served import in_new_workspace
from tests.support.steps import problem
from tests.support.subscribers import (
    drifted,
    events,
    monitor,
    records,
    score,
    subscribers,
    train_churn,
)

MODEL = "/v1/models/churn@latest"
FEATURES = ["age", "charges", "plan"]


def broken(rows, seed):
    table = subscribers(rows, seed)
    return table.assign(charges=table.charges * 100, plan=None)


def test_every_protocol_and_batch_job_is_counted_once(covey):
    train_churn(covey, subscribers(1000, 1))
    table = subscribers(100, 2)[FEATURES]
    assert monitor(covey)["rows"] == 0
    for row in records(table[:3]):
        covey.predict("churn@latest", [row])
    for content, kind in (
        (table.to_csv(index=False), "text/csv"),
        (table.to_parquet(), "application/vnd.apache.parquet"),
    ):
        covey.call(
            "POST", f"{MODEL}/predict", content=content, headers={"Content-Type": kind}
        )
    covey.call("POST", f"{MODEL}/invocations", {"dataframe_records": records(table)})
    tensors = [
        {"name": name, "datatype": kind, "shape": [100], "data": table[name].tolist()}
        for name, kind in zip(FEATURES, ["FP64", "FP64", "BYTES"], strict=True)
    ]
    covey.call("POST", "/v2/models/churn@latest/infer", {"inputs": tensors})
    request = {"dataset_id": covey.upload(table.to_csv(index=False))["id"]}
    covey.finish(covey.call("POST", f"{MODEL}/batch-predictions", request))
    # Neither of these is a prediction.
    covey.call("POST", f"{MODEL}/explain", {"rows": records(table[:1])})
    problem(covey.post(f"{MODEL}/predict", json={"rows": [{"age": 1}]}), 422)
    figures = monitor(covey)
    assert figures["rows"] == 503
    assert sum(period["rows"] for period in figures["periods"]) == 503
    assert (figures["outcomes"], figures["metrics"]) == (0, None)


def test_drift_raises_one_event_for_each_episode(each_covey):
    covey = each_covey
    train_churn(covey, subscribers(1000, 1))
    score(covey, subscribers(2000, 2))
    assert not drifted(monitor(covey))
    assert not events(covey, "model.drifted")

    since = datetime.now(UTC).isoformat()
    for seed in (3, 4, 5):
        score(covey, broken(1000, seed))
        figures = monitor(covey, since=since)
    assert (figures["rows"], figures["drifting"]) == (3000, True)
    assert drifted(figures) == {"charges", "plan"}
    assert figures["prediction"]["drifted"]
    columns = {column["name"]: column for column in figures["columns"]}
    assert columns["plan"]["missing_share"] == 1
    assert columns["charges"]["unseen_share"] > 0.99
    [event] = events(covey, "model.drifted")
    assert set(event["data"]["columns"]) == {"charges", "plan"}
    assert (event["data"]["model"], event["key_name"]) == ("churn", None)
    assert not drifted(monitor(covey, until=since))

    score(covey, subscribers(2000, 6))
    assert not monitor(covey)["drifting"]
    score(covey, broken(1000, 7))
    assert monitor(covey)["drifting"]
    assert len(events(covey, "model.drifted")) == 2


def test_metrics_show_drift_only_to_its_workspace(server, covey):
    train_churn(covey, subscribers(1000, 1), name='say "hi"')
    score(covey, broken(1000, 2), 'say "hi"@1')
    monitor(covey, 'say "hi"@1')
    lines = covey.get("/metrics").text.splitlines()
    [charges] = [line for line in lines if 'column="charges"' in line]
    assert charges.startswith("covey_column_drift{")
    assert r'model="say \"hi\""' in charges
    assert float(charges.split()[-1]) > 1
    assert any(
        x.startswith("covey_model_drifting{") and x.endswith("1.0") for x in lines
    )
    with in_new_workspace(server) as other, server.client() as operator:
        assert "charges" not in other.get("/metrics").text
        assert charges in operator.get("/metrics").text


def test_by_default_no_row_is_stored(server, covey):
    train_churn(covey, subscribers(1000, 1))
    score(covey, subscribers(600, 2).assign(plan="a secret plan"))
    assert monitor(covey)["rows"] == 600
    problem(covey.post(f"{MODEL}/traffic"), 409, "no_kept_rows")
    body = {"rows": [{"id": 1, "churned": "no"}]}
    problem(covey.post(f"{MODEL}/outcomes", json=body), 409, "no_id_column")
    for path in server.data_dir.glob("covey.db*"):
        assert not path.is_file() or b"secret plan" not in path.read_bytes()


@pytest.mark.parametrize(
    "query", ["since=yesterday", "step=fortnight", "until=0001-01-01T00:00:00Z"]
)
def test_a_bad_time_is_named(api, query):
    name = api.call("GET", "/v1/models")["items"][0]["id"]
    detail = problem(api.get(f"/v1/models/{name}/monitor?{query}"), 422)
    assert query.partition("=")[0] in detail


def test_requests_that_come_at_once_get_their_own_answers_and_all_count(covey):
    train_churn(covey, subscribers(1000, 1))
    table = subscribers(300, 2)
    expected = score(covey, table)["probabilities"]
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda n: score(covey, table[n : n + 1]), range(300))
    assert [answer["probabilities"][0] for answer in answers] == expected
    assert monitor(covey)["rows"] == 600
