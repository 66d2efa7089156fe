"""Seeded subscribers, and the steps of monitoring a model of their churn."""

import numpy as np
import pandas as pd

from tests.support.steps import listed

LINEAR = {"type": "linear"}
PLANS = ["basic", "plus", "pro"]


def subscribers(rows, seed, *, reversed_effect=False):
    """With `reversed_effect`, the same people churn for the opposite reasons."""
    rng = np.random.default_rng(seed)
    age, charges = rng.integers(18, 80, rows), rng.normal(60, 15, rows).round(2)
    plan = rng.choice(PLANS, rows)
    risk = (age - 49) / 10 + (charges - 60) / 15 + (plan == "basic")
    has_churned = rng.logistic(size=rows) < (-risk if reversed_effect else risk)
    return pd.DataFrame(
        {
            "id": seed * 1_000_000 + np.arange(rows),
            "age": age,
            "charges": charges,
            "plan": plan,
            "churned": np.where(has_churned, "yes", "no"),
        }
    )


def records(table):
    return table.astype(object).where(table.notna(), None).to_dict("records")


def train_churn(covey, table, spec=LINEAR, **fields):
    dataset = covey.upload(table.to_csv(index=False))
    usual = {"name": "churn", "exclude": ["id"]}
    return covey.train(dataset, "churned", spec, **usual | fields)


def score(covey, table, ref="churn@latest"):
    return covey.predict(ref, records(table.drop(columns="churned")))


def keep(covey, **settings):
    return covey.call("PUT", "/v1/models/churn@latest/monitor", settings)


def send_outcomes(covey, table, ref="churn@latest"):
    body = {"rows": records(table[["id", "churned"]])}
    return covey.call("POST", f"/v1/models/{ref}/outcomes", body)


def monitor(covey, ref="churn@latest", **query):
    return covey.call("GET", f"/v1/models/{ref}/monitor", params=query)


def drifted(figures):
    return {column["name"] for column in figures["columns"] if column["drifted"]}


def events(covey, type):
    return listed(covey, "events", type=type)


def kept_dataset(covey, ref="churn@latest", **request):
    job = covey.call("POST", f"/v1/models/{ref}/traffic", request or None)
    assert job["request"] == request
    dataset_id = covey.finish(job)["result"]["dataset_id"]
    return covey.call("GET", f"/v1/datasets/{dataset_id}")
