"""Inputs that commonly go wrong, from the upload to the prediction."""

import numpy as np
import pytest

from tests.support.steps import problem

TREE = {"type": "tree"}


def send_csv(covey, model, text):
    headers = {"Content-Type": "text/csv"}
    return covey.post(
        f"/v1/models/{model['id']}/predict", content=text, headers=headers
    )


def test_codes_that_differ_by_leading_zeros_stay_apart(covey):
    model = covey.train(
        covey.upload("branch,y\n" + "007,a\n07,b\n7,c\n" * 9), "y", TREE
    )
    rows = [{"branch": code} for code in ("7", "07", "007", 7)]
    assert covey.predict(model, rows)["predictions"] == ["c", "b", "a", "c"]
    assert send_csv(covey, model, "branch\n07\n").json()["predictions"] == ["b"]


def test_scoring_an_upload_gives_what_predict_gives_for_its_bytes(covey):
    text = "branch;fee;y\n" + "007;1,5;a\n7;1,5;b\n7;2,5;c\n" * 9
    model = covey.train(covey.upload(text), "y", TREE)
    new = "branch;fee\n7;2,5\n7;1,5\n"  # Alone, its branch is typed as an integer.
    body = {"dataset_id": covey.upload(new)["id"]}
    job = covey.call("POST", f"/v1/models/{model['id']}/batch-predictions", body)
    rows = covey.rows({"id": covey.finish(job)["result"]["dataset_id"]})
    answer = send_csv(covey, model, new).json()
    assert [row["prediction"] for row in rows] == answer["predictions"] == ["c", "b"]
    assert [row["probability_c"] for row in rows] == [
        p[2] for p in answer["probabilities"]
    ]
    assert covey.predict(model, [{"branch": 7, "fee": "2,5"}])["predictions"] == ["c"]


def test_one_value_may_be_spelt_three_ways_or_be_missing_but_not_infinite(covey):
    text = "age,y\n" + "".join(f"{n},{n * 1.5}\n" for n in range(30))
    model = covey.train(covey.upload(text), "y", TREE)
    rows = [{"age": age} for age in (3, 3.0, "3", None, 1e39)]
    found = covey.predict(model, rows)["predictions"]
    assert found[:3] == [4.5] * 3
    assert 0 <= found[3] <= found[4] == 43.5
    detail = problem(send_csv(covey, model, "age\n1\ninf\n"), 422)
    assert "line 3, column 'age'" in detail


def test_useless_columns_are_left_out_and_a_giveaway_is_flagged(covey):
    rng = np.random.default_rng(0)
    lines = ["id,email,empty,same,x,refund,y"]
    for n, (x, y) in enumerate(rng.random((200, 2))):
        lines.append(f"{n},u{n}@example.org,,1,{x},{int(y > 0.5)},{'ab'[int(y > 0.5)]}")
    model = covey.train(covey.upload("\n".join([*lines, "200,z,,1,0.5,0,"])), "y", TREE)
    assert model["features"] == ["x", "refund"]
    assert {w["column"]: w["code"] for w in model["warnings"]} == {
        "id": "identifier_column",
        "email": "identifier_column",
        "empty": "empty_column",
        "same": "constant_column",
        "refund": "target_leak",
        "y": "missing_target",
    }
    rows = [{"x": 0, "refund": 1}, {"x": 0, "refund": 1, "empty": None}]
    assert covey.predict(model, rows)["predictions"] == ["b", "b"]


@pytest.mark.parametrize("kind", ["tree", "linear", "gradient_boosting", "xgboost"])
def test_awkward_and_repeated_headers_all_train(covey, kind):
    values = np.random.default_rng(0).random((60, 5))
    lines = [",".join(map(str, [*row, row.sum()])) for row in values]
    dataset = covey.upload("\n".join(['rate [%],"a,b",size<2,x,x,y', *lines]))
    model = covey.train(dataset, "y", {"type": kind})
    assert len(set(model["features"])) == 5
    first = covey.rows(dataset, 1)[0]
    assert [first[name] for name in model["features"]] == values[0].tolist()


def test_a_date_gives_its_calendar_to_the_model(covey):
    days = np.arange("2020-01-01", "2021-01-01", dtype="datetime64[D]")
    text = "day,open\n" + "".join(f"{day},{np.is_busday(day)}\n" for day in days)
    model = covey.train(covey.upload(text), "open", TREE)
    rows = [{"day": "2030-06-01"}, {"day": "2030-06-03T10:00:00Z"}]
    assert covey.predict(model, rows)["predictions"] == [False, True]


def test_the_threshold_that_made_a_label_is_shown(covey):
    text = "x,y\n" + "a,yes\n" * 8 + "a,no\n" * 2 + "b,no\n" * 10
    model = covey.train(covey.upload(text), "y", TREE, threshold=0.9)
    answer = covey.predict(model, [{"x": "a"}])
    assert answer["probabilities"] == [[0.2, 0.8]]
    assert (answer["predictions"], answer["threshold"]) == (["no"], model["threshold"])
    assert model["threshold"] == 0.9
