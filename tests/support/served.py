"""A few trained models that the tests of the prediction routes share."""

import uuid
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

FEATURES = ["age", "spend", "plan", "active", "joined"]
FOREST = {"type": "random_forest", "n_estimators": 20}


@dataclass
class Served:
    """`churn` has text labels, `grade` integers, `loyal` booleans, `value` sums."""

    key: str
    table: pd.DataFrame
    dataset: dict


def customers(count=400):
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(0, 900, count), "D")
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "spend": rng.gamma(2, 50, count).round(2),
            "plan": rng.choice(["basic", "plus", "prö"], count),
            "active": rng.random(count) < 0.5,
            "joined": (pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d"),
        }
    )
    table["value"] = (
        table.age + table.spend / 4 + 20 * (table.plan == "plus") + 9 * table.active
    ) + rng.normal(0, 5, count)
    table["churn"] = np.where(table.value > 90, "stays", "gös")
    table["grade"] = np.digitize(table.value, [70, 100]) + 1
    table["loyal"] = table.value > 85
    return table


def in_new_workspace(server):
    """A client that is the admin of an empty workspace."""
    key = {"name": "test", "role": "admin", "workspace": uuid.uuid4().hex}
    with server.client() as admin:
        return server.client(admin.call("POST", "/v1/keys", key)["key"])


@cache
def served(server):
    table = customers()
    with in_new_workspace(server) as covey:
        dataset = covey.upload(table.to_csv(index=False))
        for target in ("churn", "grade", "loyal", "value"):
            task = "regression" if target == "value" else "classification"
            covey.train(
                dataset, target, FOREST, name=target, features=FEATURES, task=task
            )
            covey.call("PUT", f"/v1/models/{target}@1/aliases/production")
        key = covey.headers["Authorization"].removeprefix("Bearer ")
    return Served(key, table[FEATURES], dataset)
