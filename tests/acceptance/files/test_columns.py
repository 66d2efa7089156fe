"""What a column is taken to be, from the upload to the prediction."""

import random
from datetime import date, timedelta

import pytest

from tests.support.steps import UNVALIDATED, problem

TREE = {"type": "tree"}


def csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def refusal(covey, text):
    return problem(covey.post("/v1/datasets", files={"file": ("a.csv", text)}), 422)


def send_csv(covey, model, text):
    route, headers = f"/v1/models/{model['id']}/predict", {"Content-Type": "text/csv"}
    return covey.post(route, content=text, headers=headers)


def warnings(answer):
    return [(warning["code"], warning["column"]) for warning in answer["warnings"]]


def scored_everywhere(covey, model, name, cells):
    """The predictions and warnings, which JSON, CSV and a batch job must agree on."""
    text = csv(f"n,{name}", enumerate(cells))
    answer = covey.predict(model, [{name: cell} for cell in cells])
    from_csv = send_csv(covey, model, text).json()
    body = {"dataset_id": covey.upload(text)["id"]}
    job = covey.call("POST", f"/v1/models/{model['id']}/batch-predictions", body)
    result = covey.finish(job)["result"]
    batch = [row["prediction"] for row in covey.rows({"id": result["dataset_id"]})]
    assert answer["predictions"] == from_csv["predictions"] == batch
    assert warnings(answer) == warnings(from_csv) == warnings(result)
    return batch, warnings(answer)


@pytest.mark.parametrize("first_day", range(7))
def test_closed_sundays_are_refused_alike_whichever_day_comes_first(covey, first_day):
    days = [date(2024, 1, 7) + timedelta(first_day + n) for n in range(182)]
    takings = ["closed" if d.weekday() == 6 else 500 + n for n, d in enumerate(days)]
    text = csv("day,takings", zip(days, takings, strict=True))
    detail = refusal(covey, text)
    assert f"line {takings.index('closed') + 2}, column 'takings': 'closed'" in detail
    assert "26 cells" in detail
    column = covey.upload(text, missing=["closed"])["columns"][1]
    assert (column["type"], column["missing"]) == ("integer", 26)


def test_one_refusal_names_every_place_on_upload_and_on_predict(covey):
    rows = [[n, n + 0.5, f"2024-01-{n % 28 + 1:02}", n * 1.5] for n in range(60)]
    model = covey.train(covey.upload(csv("a,b,day,y", rows)), "y", TREE, **UNVALIDATED)
    rows[3][0], rows[10][1], rows[20][2] = "#SPILL!", "ask Ann", "soon"
    text = csv("a,b,day,y", rows)
    for detail in (refusal(covey, text), problem(send_csv(covey, model, text), 422)):
        assert "line 5, column 'a': '#SPILL!'" in detail
        assert "line 12, column 'b': 'ask Ann'" in detail
        assert "line 22, column 'day': 'soon'" in detail
        assert "`missing`" in detail


def test_diagnosis_codes_and_numbered_labels_are_categories(covey):
    draw = random.Random(0)
    codes = [
        f"{draw.randrange(250, 800)}{draw.choice(['', '.83'])}" for _ in range(2000)
    ]
    codes[:40] = ["250.80", *(f"{'VE'[n % 2]}{n + 50}" for n in range(39))]
    dataset = covey.upload(csv("code,plan", ((code, "1. Basic") for code in codes)))
    assert [column["type"] for column in dataset["columns"]] == ["category"] * 2
    assert warnings(dataset) == [("mixed_column", "code")]
    assert "codes" in dataset["warnings"][0]["message"]
    assert covey.rows(dataset, 1) == [{"code": "250.80", "plan": "1. Basic"}]


def test_months_are_dates(covey):
    months = [f"{1949 + n // 12}-{n % 12 + 1:02}" for n in range(144)]
    [month, _] = covey.upload(csv("month,n", zip(months, range(144), strict=True)))[
        "columns"
    ]
    assert (month["type"], month["max"]) == ("datetime", "1960-12-01T00:00:00Z")


def test_birth_years_keep_their_century_on_predict(covey):
    rows = [
        (f"13-Mar-{y % 100:02}", ["young", "old"][y < 1970]) for y in range(1940, 2005)
    ]
    dataset = covey.upload(csv("born,y", rows))
    assert dataset["columns"][0]["min"] == "1940-03-13T00:00:00Z"
    model = covey.train(dataset, "y", TREE, **UNVALIDATED)
    cells = ["13-Mar-45", "13-Mar-35", "13-Mar-03"]
    assert scored_everywhere(covey, model, "born", cells) == (
        ["old", "old", "young"],
        [],
    )


def test_durations_are_seconds(covey):
    rows = [(f"{n}:30:00", ["short", "long"][n > 20]) for n in range(40)]
    dataset = covey.upload(csv("took,y", rows))
    assert covey.rows(dataset, 27)[-1]["took"] == 95_400
    model = covey.train(dataset, "y", TREE, **UNVALIDATED)
    cells = ["26:30:00", "1 days 02:03:04", "PT1H30M"]
    assert scored_everywhere(covey, model, "took", cells) == (
        ["long", "long", "short"],
        [],
    )


def test_case_and_markers_of_gaps_make_no_new_labels(covey):
    rows = [("pro", "yes"), ("basic", "no"), ("NULL", "maybe")] * 20
    dataset = covey.upload(csv("plan,y", [*rows, ("pro", "Yes"), ("basic", "No")]))
    assert warnings(dataset) == [
        ("label_read_as_missing", "plan"),
        ("merged_case", "y"),
    ]
    model = covey.train(dataset, "y", TREE, **UNVALIDATED)
    assert model["classes"] == ["maybe", "no", "yes"]
    assert scored_everywhere(covey, model, "plan", ["Pro", "basic", "N/A", "NULL"]) == (
        ["yes", "no", "maybe", "maybe"],
        [("merged_case", "plan")],
    )
    later = covey.upload(csv("plan,y", [("pro", "YES"), ("basic", "NO")] * 5))
    body = {"type": "evaluation", "dataset_id": later["id"]}
    job = covey.call("POST", f"/v1/models/{model['id']}/analyses", body)
    result = covey.finish(job)["result"]
    assert result["metrics"]["accuracy"]["value"] == 1
