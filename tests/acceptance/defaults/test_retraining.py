"""Retraining with `from_model` when nobody looks at the new data, through HTTP."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.data import upload
from tests.support.steps import TREE, problem

LOST = ["income", "debt", "region"]


def loans(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    income, debt, age = rng.lognormal(3, 0.4, (3, rows))
    return pd.DataFrame(
        {
            "income": income,
            "debt": debt,
            "age": age,
            "region": rng.choice(["north", "south", "west"], rows),
            "branch": [f"b{n}" for n in rng.integers(30, size=rows)],
            "note": rng.choice(["a", "b"], rows),
            "loss": debt - income + age / 2 + rng.normal(size=rows),
        }
    )


def request(covey, model, rows, **fields):
    return {"dataset_id": upload(covey, rows)["id"], "from_model": model["id"]} | fields


def retrained(covey, body):
    job = covey.finish(covey.call("POST", "/v1/jobs", body))
    return covey.call("GET", f"/v1/models/{job['model_id']}")


def search_of(covey, model):
    return covey.call("GET", f"/v1/models/{model['id']}/report")["search"]


def test_an_extract_with_empty_features_is_refused_until_they_are_excluded(covey):
    old = covey.train(upload(covey, loans()), "loss", TREE, exclude=["note"])
    covey.call("DELETE", f"/v1/datasets/{old['dataset_id']}")
    body = request(covey, old, loans(seed=1).assign(**dict.fromkeys(LOST, np.nan)))
    detail = problem(covey.post("/v1/jobs", json=body), 422, "lost_features")
    assert all(f"'{name}'" in detail for name in [*LOST, "exclude"])

    new = retrained(covey, body | {"exclude": LOST})
    assert new["features"] == ["age", "branch"]
    assert retrained(covey, body | {"from_model": new["id"]})["warnings"] == []
    listed = retrained(covey, body | {"features": old["features"]})
    assert listed["features"] == old["features"]


def test_the_job_and_the_model_warn_of_large_shifts(covey):
    old, rows = covey.train(upload(covey, loans()), "loss", TREE), loans(seed=1)
    in_capitals = rows.assign(region=rows["region"].str.upper())
    assert retrained(covey, request(covey, old, in_capitals))["warnings"] == []

    rows = rows.assign(
        income=rows["income"] * 100,
        debt=rows["debt"].mask(rows.index % 2 == 0),
        age=np.where(rows["age"] > 20, "old", "young"),
        region="far " + rows["region"],
        loss=rows["loss"] + 40,
    )
    job = covey.call("POST", "/v1/jobs", request(covey, old, rows))
    assert {each["column"]: each["code"] for each in job["warnings"]} == {
        "loss": "target_shift",
        "age": "type_changed",
        **dict.fromkeys(LOST, "feature_shift"),
    }
    new = covey.call("GET", f"/v1/models/{covey.finish(job)['model_id']}")
    assert new["warnings"] == job["warnings"]


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "auto", "time_budget_s": 2},
        {"type": "tune", "estimator": {"type": "tree"}, "n_trials": 6},
    ],
    ids=lambda spec: spec["type"],
)
def test_a_search_is_run_again_unless_its_result_is_posted(covey, spec):
    old = covey.train(upload(covey, loans(200)), "loss", spec)
    body = request(covey, old, loans(6000, seed=1))
    new = retrained(covey, body)
    assert search_of(covey, new)
    assert new["options"]["spec"] == old["options"]["spec"]
    assert new["options"]["spec"]["type"] == spec["type"]

    pinned = retrained(covey, request(covey, old, loans(300), spec=old["spec"]))
    assert pinned["spec"] == pinned["options"]["spec"] == old["spec"]
    assert search_of(covey, pinned) is None


def test_a_new_group_is_no_feature_as_in_a_fresh_job(covey):
    dataset, grouped = upload(covey, loans()), {"validation": {"group": "branch"}}
    old = covey.train(dataset, "loss", TREE)
    new = retrained(covey, request(covey, old, loans(), **grouped))
    fresh = covey.train(dataset, "loss", TREE, **grouped)
    assert "branch" in set(old["features"]) - set(new["features"])
    assert (new["features"], new["metrics"]) == (fresh["features"], fresh["metrics"])
