"""A version on trial answers a share of the requests, or scores them all unseen."""

from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.steps import frozen
from tests.support.subscribers import (
    keep,
    kept_dataset,
    monitor,
    score,
    send_outcomes,
    subscribers,
    train_churn,
)

ALIAS = "/v1/models/churn@2/aliases/production"


@pytest.fixture
def two_versions(covey):
    table = subscribers(1000, 1)
    train_churn(covey, table, {"type": "tree", "max_depth": 1})
    train_churn(covey, table)
    covey.call("PUT", "/v1/models/churn@1/aliases/production")
    return covey


def test_a_share_of_the_aliases_requests_goes_to_the_trial(two_versions):
    covey, row = two_versions, subscribers(1, 2)
    covey.call("PUT", ALIAS, {"share": 0.25})
    versions = Counter(score(covey, row, "churn")["version"] for _ in range(300))
    assert 35 < versions[2] < 115
    assert [monitor(covey, f"churn@{n}")["rows"] for n in (1, 2)] == [
        versions[1],
        versions[2],
    ]
    assert {score(covey, row, "churn@1")["version"] for _ in range(30)} == {1}
    covey.call("POST", "/v1/models/churn@production/rollback")
    assert {score(covey, row, "churn")["version"] for _ in range(30)} == {1}


def test_a_shadow_is_compared_in_pairs(two_versions):
    covey, table = two_versions, subscribers(800, 2)
    expected = [
        roc_auc_score(
            table.churned, np.array(score(covey, table, ref)["probabilities"])[:, 1]
        )
        for ref in ("churn@1", "churn@2")
    ]
    keep(covey, id_column="id", keep_rows=1)
    covey.call("PUT", ALIAS, {"shadow": True})
    for part in (*(table[n : n + 1] for n in range(20)), table[20:]):
        assert score(covey, part, "churn")["version"] == 1
    assert send_outcomes(covey, table)["matched"] == 800
    [shadow] = monitor(covey, "churn")["versions"]
    assert (shadow["version"], shadow["outcomes"], shadow["paired"]) == (2, 800, 800)
    lead = shadow["differences"]["roc_auc"]
    assert lead["value"] == pytest.approx(expected[1] - expected[0])
    assert lead["low"] > 0
    assert kept_dataset(covey)["rows"] == 800  # Each row once.


def test_a_shadow_that_fails_or_hangs_changes_no_answer(server, covey):
    table = subscribers(1000, 1)
    train_churn(covey, table.drop(columns="age"))
    train_churn(covey, table)
    covey.call("PUT", "/v1/models/churn@1/aliases/production")
    expected = score(covey, table[:5], "churn")
    covey.call("PUT", ALIAS, {"shadow": True, "force": True})
    assert score(covey, table[:5].drop(columns="age"), "churn") == expected
    assert monitor(covey, "churn@2")["rows"] == 0
    assert "\ncovey_shadow_failed_total 0.0" not in covey.get("/metrics").text
    shadows = [process for process in server.request_processes() if process.nice()]
    assert shadows
    with frozen(shadows):
        for _ in range(20):
            assert score(covey, table[:5], "churn") == expected
    assert monitor(covey, "churn@2")["rows"] == 100
