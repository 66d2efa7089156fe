"""Outcomes are joined to kept predictions, and kept rows become a dataset."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

from tests.support.steps import problem
from tests.support.subscribers import (
    LINEAR,
    events,
    keep,
    kept_dataset,
    monitor,
    records,
    score,
    send_outcomes,
    subscribers,
    train_churn,
)

MODEL = "/v1/models/churn@latest"
CSV = {"Content-Type": "text/csv"}


@pytest.fixture
def kept(covey):
    train_churn(covey, subscribers(1000, 1))
    keep(covey, id_column="id", keep_rows=1)
    return covey


def test_live_metrics_are_those_of_the_answers_that_were_given(kept):
    table = subscribers(900, 2)
    chances = np.array(score(kept, table)["probabilities"])[:, 1]
    unknown = subscribers(2, 3)
    receipt = send_outcomes(kept, pd.concat([table[:800][::-1], unknown]))
    assert (receipt["matched"], receipt["unmatched"]) == (800, 2)
    assert receipt["unmatched_ids"] == ["3000000", "3000001"]
    figures = monitor(kept)
    auc = figures["metrics"]["roc_auc"]
    assert auc["value"] == pytest.approx(
        roc_auc_score(table.churned[:800], chances[:800])
    )
    assert auc["low"] < auc["value"] < auc["high"]
    assert (figures["rows"], figures["outcomes"]) == (900, 800)
    assert sum(period["outcomes"] for period in figures["periods"]) == 800
    assert not events(kept, "model.degraded")


def test_an_id_is_the_same_however_it_was_sent(kept):
    table = subscribers(70, 2)
    rows = table.drop(columns="churned")
    score(kept, table[:10])
    score(kept, table[10:20].astype({"id": float}))
    split = rows[20:30].astype({"id": str}).to_dict("split")
    kept.call(
        "POST", f"{MODEL}/predict", {key: split[key] for key in ("columns", "data")}
    )
    as_csv = rows[30:40].astype({"id": float}).rename(columns={"id": " ID"}).to_csv()
    kept.call("POST", f"{MODEL}/predict", content=as_csv, headers=CSV)
    parquet = {"file": ("rows.parquet", rows[40:50].to_parquet())}
    kept.call("POST", f"{MODEL}/predict", files=parquet)
    tensors = [
        {
            "name": name,
            "datatype": kind,
            "shape": [10],
            "data": rows[name][50:60].tolist(),
        }
        for name, kind in zip(rows, ["INT64", "FP64", "FP64", "BYTES"], strict=True)
    ]
    kept.call("POST", "/v2/models/churn@latest/infer", {"inputs": tensors})
    batch = {"dataset_id": kept.upload(rows[60:].to_csv(index=False))["id"], "keep": []}
    kept.finish(kept.call("POST", f"{MODEL}/batch-predictions", batch))

    outcomes = table[["churned", "id"]].to_csv(index=False, sep=";")
    receipt = kept.call("POST", f"{MODEL}/outcomes", content=outcomes, headers=CSV)
    assert (receipt["matched"], receipt["unmatched"]) == (70, 0)
    got = pd.DataFrame(kept.rows(kept_dataset(kept))).sort_values(
        "id", ignore_index=True
    )
    pd.testing.assert_frame_equal(got, table)


def test_an_outcome_can_be_corrected_until_its_id_is_scored_again(kept):
    row = subscribers(1, 2)
    for labels in (["yes", "no"], ["yes"]):
        score(kept, row)
        for label in labels:
            assert send_outcomes(kept, row.assign(churned=label))["matched"] == 1
    score(kept, row)
    assert [r["churned"] for r in kept.rows(kept_dataset(kept))] == ["no", "yes", None]
    assert kept_dataset(kept, with_outcomes_only=True)["rows"] == 2
    assert monitor(kept)["outcomes"] == 2


def test_a_fall_in_accuracy_raises_one_event_until_it_has_passed(kept):
    for seed, is_worse, count in (
        (2, 0, 0),
        (3, 1, 1),
        (4, 1, 1),
        (5, 0, 1),
        (6, 1, 2),
    ):
        table = subscribers(1000, seed, reversed_effect=is_worse)
        score(kept, table)
        send_outcomes(kept, table)
        assert len(events(kept, "model.degraded")) == count
    assert monitor(kept)["degraded"]
    data = events(kept, "model.degraded")[0]["data"]
    assert (data["model"], data["version"], data["outcomes"]) == ("churn", 1, 1000)
    assert data["live"]["value"] != data["validated"]["value"]


def test_few_outcomes_or_one_class_raise_nothing_and_repeats_hide_nothing(kept):
    good, bad = subscribers(6000, 2), subscribers(1000, 3, reversed_effect=True)
    is_wrong = np.array(score(kept, good)["predictions"]) != good.churned
    send_outcomes(kept, good[is_wrong & (good.churned == "yes")][:1])
    send_outcomes(kept, good[is_wrong & (good.churned == "yes")])
    send_outcomes(kept, good)
    assert not events(kept, "model.degraded")
    score(kept, bad)
    send_outcomes(kept, pd.concat([good, bad]))
    assert events(kept, "model.degraded")[0]["data"]["outcomes"] == 1000


def test_late_outcomes_can_name_their_round(kept):
    first = subscribers(200, 2)
    chances = np.array(score(kept, first)["probabilities"])[:, 1]
    query = {"predicted_before": datetime.now(UTC).isoformat()}
    score(kept, subscribers(200, 3).assign(id=first.id))
    body = {"rows": records(first[["id", "churned"]])}
    assert kept.call("POST", f"{MODEL}/outcomes", body, params=query)["matched"] == 200
    auc = monitor(kept)["metrics"]["roc_auc"]["value"]
    assert auc == pytest.approx(roc_auc_score(first.churned, chances))


def test_of_an_id_that_repeats_only_the_last_row_counts(kept):
    table = subscribers(3, 2).assign(id=7, churned=["no", "no", "yes"])
    score(kept, table)
    assert [w["code"] for w in send_outcomes(kept, table)["warnings"]] == [
        "repeated_ids"
    ]
    assert [r["churned"] for r in kept.rows(kept_dataset(kept))] == [None, None, "yes"]


def test_columns_that_only_training_had_are_filled_in(covey):
    table = subscribers(600, 1).assign(w=2, day=pd.date_range("2024", periods=600))
    options = {"weight": "w", "validation": {"time": "day"}, "exclude": ["id", "day"]}
    train_churn(covey, table, **options)
    keep(covey, id_column="id", keep_rows=1)
    live = subscribers(1000, 2, reversed_effect=True)
    score(covey, live)
    send_outcomes(covey, live)
    assert events(covey, "model.degraded")
    job = {"dataset_id": kept_dataset(covey)["id"], "from_model": "churn@latest"}
    covey.finish(covey.call("POST", "/v1/jobs", job))


def test_rows_without_the_id_are_answered_with_a_warning(kept):
    answer = score(kept, subscribers(3, 2).drop(columns="id"))
    assert len(answer["predictions"]) == 3
    assert [(w["code"], w["column"]) for w in answer["warnings"]] == [
        ("missing_id", "id")
    ]
    odd = [
        {"id": id, "age": 30, "charges": 1, "plan": "pro"}
        for id in ([1], None, 2**64 - 1, "é")
    ]
    assert not kept.predict("churn@latest", odd)["warnings"]
    outcomes = [{"id": id, "churned": "no"} for id in (str(2**64 - 1), "e\u0301", None)]
    receipt = kept.call("POST", f"{MODEL}/outcomes", {"rows": outcomes})
    assert (receipt["matched"], receipt["unmatched"]) == (2, 1)


def test_bad_outcomes_and_settings_name_their_cause(kept):
    for row, code, named in (
        ({"churned": "no"}, "missing_id", "'id'"),
        ({"id": 1}, "missing_target", "'churned'"),
        ({"id": 1, "churned": "perhaps"}, "unknown_class", "'churned'"),
    ):
        response = kept.post(f"{MODEL}/outcomes", json={"rows": [row]})
        assert named in problem(response, 422, code)
    for settings in ({"id_column": "churned"}, {"keep_rows": 2}, {"keep_days": 0}):
        problem(kept.put(f"{MODEL}/monitor", json=settings), 422)
    assert monitor(kept)["settings"] == {
        "id_column": "id",
        "keep_rows": 1,
        "keep_days": 90,
    }


def test_kept_rows_come_back_whole_and_train_a_model_for_the_same_callers(covey):
    def orders(rows, seed):
        rng = np.random.default_rng(seed)
        weight = rng.uniform(1, 9, rows).round(2)
        words = ["fragile glass", "heavy steel", "light paper", "cold fish", "dry sand"]
        return pd.DataFrame(
            {
                "id": [f"00{seed}-{n}" for n in range(rows)],
                "weight": [f"{w:.2f} kg".replace(".", ",") for w in weight],
                "made": [f"{d}.03.2024" for d in rng.integers(10, 29, rows)],
                "is_gift": rng.random(rows) < 0.5,
                "country": rng.choice(["NA", "DE", "FR"], rows),
                "note": [" ".join(rng.choice(words, 6)) for _ in range(rows)],
                "importance": rng.integers(1, 4, rows),
                "cost": (3 * weight + rng.normal(size=rows)).round(3),
            }
        )

    dataset = covey.upload(
        orders(300, 1).to_csv(index=False, sep=";", decimal=","), types={"note": "text"}
    )
    options = {"name": "churn", "exclude": ["id"], "weight": "importance"}
    covey.train(dataset, "cost", LINEAR, validation={"infer": False}, **options)
    covey.call("PUT", f"{MODEL}/aliases/production")
    keep(covey, id_column="id", keep_rows=1)
    table = orders(200, 2)
    table.loc[0, "country"], table.loc[1, ["weight", "made", "note"]] = "Atlantis", None
    rows = records(table.drop(columns="cost"))
    predictions = covey.predict("churn", rows)["predictions"]
    covey.call("POST", f"{MODEL}/outcomes", {"rows": records(table[["id", "cost"]])})
    mae = monitor(covey)["metrics"]["mae"]["value"]
    assert mae == pytest.approx(mean_absolute_error(table.cost, predictions))

    dataset = kept_dataset(covey)
    expected = table.assign(
        weight=table.weight.str[:4].str.replace(",", ".").astype(float),
        made=pd.to_datetime(table.made, dayfirst=True).dt.strftime(
            "%Y-%m-%dT00:00:00Z"
        ),
    )
    assert covey.rows(dataset, 200) == records(expected)
    job = {"dataset_id": dataset["id"], "from_model": "churn"}
    covey.finish(covey.call("POST", "/v1/jobs", job))
    covey.call("PUT", f"{MODEL}/aliases/production")
    again = covey.predict("churn", rows)
    assert (again["version"], again["warnings"]) == (2, [])
    assert np.corrcoef(predictions, again["predictions"])[0, 1] > 0.95


def test_a_share_of_rows_is_kept(kept):
    keep(kept, keep_rows=0.25)
    score(kept, subscribers(2000, 2))
    dataset = kept_dataset(kept)
    assert 400 < dataset["rows"] < 600
    assert "id" not in [column["name"] for column in dataset["columns"]]


def test_a_batch_prediction_has_the_intervals_that_a_request_gets(covey):
    table = subscribers(500, 1)
    dataset = covey.upload(table.to_csv(index=False))
    for target, columns in (
        ("churned", ["in_set_no", "in_set_yes"]),
        ("charges", ["lower", "upper"]),
    ):
        model = covey.train(dataset, target, LINEAR, exclude=["id"])
        path, request = f"/v1/models/{model['id']}", {"dataset_id": dataset["id"]}
        job = covey.call(
            "POST", f"{path}/batch-predictions", request | {"interval": 0.9}
        )
        result = {"id": covey.finish(job)["result"]["dataset_id"]}
        got = [[row[name] for name in columns] for row in covey.rows(result, 500)]
        answer = covey.call(
            "POST", f"{path}/predict?interval=0.9", {"rows": records(table)}
        )
        if target == "churned":
            assert got == [
                ["no" in labels, "yes" in labels] for labels in answer["sets"]
            ]
        else:
            assert np.allclose(got, np.c_[answer["lower"], answer["upper"]])
    too_sure = covey.post(
        f"{path}/batch-predictions", json=request | {"interval": 0.9999}
    )
    problem(too_sure, 422, "too_few_rows")
