"""A model reads a new file as its training file was read."""

import io
import random

import pandas as pd
import pytest

from tests.support import steps
from tests.support.steps import problem

COUNT = 40
_draw = random.Random(0)
AGES = [_draw.randint(18, 80) for _ in range(COUNT)]
LABELS = ["yes" if age > 45 else "no" for age in AGES]


def lines(template, header=None, low="low", high="high"):
    """A file with a line for each age. `{sign}` is `high` where the label is "yes"."""
    rows = [
        template.format(
            age=age, label=label, n=n % 9 + 1, sign=high if label == "yes" else low
        )
        for n, (age, label) in enumerate(zip(AGES, LABELS, strict=True))
    ]
    return "\n".join([header, *rows] if header else rows) + "\n"


def workbook():
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="xlsxwriter") as book:
        for name, ages in [("last year", AGES[::-1]), ("this year", AGES)]:
            frame = pd.DataFrame({"age": ages, "y": LABELS})
            frame.to_excel(book, sheet_name=name, index=False)
    return file.getvalue()


PLAIN = lines("{age},{label}", "age,y")
# Each file, the options that it needs, and its target.
FILES = {
    "no header": (lines("{age},{n},{label}"), {"header": False}, "column_3"),
    "only words": (lines("{label},{sign}"), {"header": False}, "column_1"),
    "an empty column": (lines("{age},,{label}"), {"header": False}, "column_3"),
    "delimiter": (lines("{age}!a,b!{label}", "age!c,d!y"), {"delimiter": "!"}, "y"),
    "a table above": ("made,by\n2024,us\n" + PLAIN, {"skip_rows": 2}, "y"),
    "its like above": ("age,y\n1,no\n" + PLAIN, {"skip_rows": 2}, "y"),
    "a row of units": (
        lines("{sign},{age},{label}", "a,b,y\nis,kg,is"),
        {"header_rows": 2},
        "y",
    ),
    "quotes as text": (
        lines("{sign}\t{label}", "x\ty", "a", '"a"'),
        {"quote": "none"},
        "y",
    ),
    "odd rows at both ends": (
        lines("{age},{label}", "age,y\n0,yes") + "99,no\n",
        {"header_rows": 2, "skip_footer": 1},
        "y",
    ),
    "no quoting": (lines('"{sign},{label}', "x,y"), {"quote": "none"}, "y"),
    "totals": (PLAIN + f"Total,{COUNT}\n", {"skip_footer": 1}, "y"),
    "encoding": (
        lines("{sign},{label}", "年齢,y", "若い", "高齢").encode("shift_jis"),
        {"encoding": "shift_jis"},
        "y",
    ),
    "sheet": (workbook(), {"sheet": "this year"}, "y"),
    "missing": (lines("{sign},{label}", "x,y", "1", "-9"), {"missing": ["-9"]}, "y"),
    "decimal": (lines("{age},125\t{label}", "x\ty"), {"decimal": ","}, "y"),
    "thousands": (lines("{age}.125\t{label}", "x\ty"), {"thousands": "."}, "y"),
    "day_first": (
        lines("{sign}/2024,{label}", "x,y", "02/01", "01/02"),
        {"day_first": True},
        "y",
    ),
    "types": (
        lines("{sign},{label}", "x,y", "1.5", "1.50"),
        {"types": {"x": "category"}},
        "y",
    ),
}


def trained(covey, content, options, target):
    """A model whose dataset has been deleted."""
    dataset = covey.upload(content, "table", **options)
    model = covey.train(dataset, target, steps.TREE, **steps.UNVALIDATED)
    covey.call("DELETE", f"/v1/datasets/{dataset['id']}")
    return f"/v1/models/{model['id']}"


def predictions(covey, path, content, **request):
    answer = covey.call("POST", path, files={"file": ("new", content)}, **request)
    return answer["predictions"]


def scored_rows(covey, model, dataset):
    job = covey.call(
        "POST", f"{model}/batch-predictions", {"dataset_id": dataset["id"]}
    )
    return covey.rows({"id": covey.finish(job)["result"]["dataset_id"]})


def evaluation(covey, model, dataset, **fields):
    body = {"type": "evaluation", "dataset_id": dataset["id"], **fields}
    return covey.finish(covey.call("POST", f"{model}/analyses", body))["result"]


def assert_scored_in_line(covey, model, dataset):
    rows = scored_rows(covey, model, dataset)
    assert [row["prediction"] for row in rows] == LABELS
    for row, stored in zip(rows, covey.rows(dataset), strict=True):
        assert row.items() >= stored.items()


@pytest.mark.parametrize("name", FILES)
def test_the_bytes_that_trained_a_model_are_scored_on_every_route(covey, name):
    content, options, _ = FILES[name]
    model = trained(covey, *FILES[name])
    for route in ("predict", "explain", "invocations"):
        assert predictions(covey, f"{model}/{route}", content) == LABELS
    again = covey.upload(content, "table", **options)
    assert_scored_in_line(covey, model, again)
    result = evaluation(covey, model, again)
    assert (result["rows"], result["metrics"]["accuracy"]["value"]) == (COUNT, 1)


@pytest.mark.parametrize(
    "name", ["delimiter", "a table above", "totals", "encoding", "sheet", "no header"]
)
def test_what_is_remembered_does_not_spoil_an_ordinary_file(covey, name):
    content, options, _ = FILES[name]
    model = trained(covey, *FILES[name])
    dataset = covey.upload(content, "table", **options)
    ordinary = covey.get(f"/v1/datasets/{dataset['id']}/download").content
    assert predictions(covey, f"{model}/predict", ordinary) == LABELS
    dataset = covey.upload(ordinary)
    assert_scored_in_line(covey, model, dataset)
    assert evaluation(covey, model, dataset)["rows"] == COUNT


def test_options_overrule_what_is_remembered(covey):
    model = trained(covey, *FILES["sheet"])
    options = {"options": '{"sheet": "last year"}'}
    assert (
        predictions(covey, f"{model}/predict", workbook(), data=options) == LABELS[::-1]
    )


@pytest.mark.parametrize(
    "template", ["{label},{n},{age},1{n}", "{n},{age},1{n}", "{n},{age}"]
)
def test_a_file_with_no_header_may_lack_the_target_or_all_but_features(covey, template):
    dataset = covey.upload(lines("{label},{n},{age},1{n}"), header=False)
    features = ["column_2", "column_3"]
    fitted = covey.train(dataset, "column_1", steps.TREE, features=features)
    model, content = f"/v1/models/{fitted['id']}", lines(template)
    assert predictions(covey, f"{model}/predict", content) == LABELS
    dataset = covey.upload(content)
    assert_scored_in_line(covey, model, dataset)
    result = evaluation(covey, model, dataset)
    assert result["rows"] == COUNT
    if "label" in template:
        assert result["metrics"]["accuracy"]["value"] == 1
    else:
        assert result["metrics"] is None


@pytest.mark.parametrize("rest", [",{age},{n}", "{age},{n},"])
def test_an_empty_column_keeps_its_place(covey, rest):
    dataset = covey.upload(lines("{label}," + rest), header=False)
    age = dataset["columns"][1]["name"]
    fitted = covey.train(dataset, "column_1", steps.TREE, features=[age])
    model = f"/v1/models/{fitted['id']}"
    assert predictions(covey, f"{model}/predict", lines(rest)) == LABELS
    assert_scored_in_line(covey, model, covey.upload(lines(rest), header=False))


def test_a_file_with_no_header_and_too_few_columns_is_refused(covey):
    model = trained(
        covey, lines("{label},{n},{age},{n}1"), {"header": False}, "column_1"
    )
    narrow = lines("{age},{n}")
    problem(covey.post(f"{model}/predict", files={"file": ("new", narrow)}), 422)
    body = {"dataset_id": covey.upload(narrow, header=False)["id"]}
    problem(covey.post(f"{model}/batch-predictions", json=body), 422)
