"""Sending a file to be scored as it would be uploaded, with the same `options`."""

import gzip
import io
import json

import pandas as pd
import pytest

from tests.support import steps
from tests.support.served import in_new_workspace
from tests.support.steps import problem

pytestmark = pytest.mark.xdist_group("predict_options")

FRAME = pd.DataFrame(steps.ROWS)
TABLE = FRAME.to_csv(index=False).encode()
EXPECTED = ["no", "yes"]
ROUTES = ["predict", "explain", "invocations"]
# Two files that were joined, of which only the second is meant.
TWO_TABLES = "age,plan\n80,pro\nage,plan\n25,basic\n70,pro\n"


@pytest.fixture(scope="module")
def covey(server):
    with in_new_workspace(server) as client:
        steps.train(client, steps.upload(client), name="churn")
        yield client


def bare(covey, content, options=None, route="predict", kind="text/csv"):
    return covey.post(
        f"/v1/models/churn@1/{route}",
        content=content,
        params=None if options is None else {"options": json.dumps(options)},
        headers={"Content-Type": kind},
    )


def in_form(covey, content, options=None, route="predict", **request):
    return covey.post(
        f"/v1/models/churn@1/{route}",
        files={"file": ("new.csv", content)},
        data=None if options is None else {"options": json.dumps(options)},
        **request,
    )


def predictions(response):
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


@pytest.mark.parametrize("send", [bare, in_form])
@pytest.mark.parametrize("route", ROUTES)
def test_options_say_how_the_file_is_read(covey, route, send):
    assert predictions(send(covey, TWO_TABLES, None, route)) == ["yes", *EXPECTED]
    assert predictions(send(covey, TWO_TABLES, {"skip_rows": 2}, route)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TABLE.decode().encode("cp500"), {"encoding": "cp500"}),
        ("age;plan\n25,000;basic\n70,000;pro\n", {"decimal": ","}),
        (TABLE + b"75,pro\n", {"skip_footer": 1}),
        (TABLE, {"types": {"age": "number", "plan": "category", "other": "text"}}),
    ],
)
def test_each_kind_of_option_is_honoured(covey, content, options):
    assert predictions(bare(covey, content, options)) == EXPECTED


def test_options_settle_what_a_cell_means(covey):
    def scored(cell, **options):
        response = bare(covey, f"age;plan\n{cell};pro\n", options)
        return response.raise_for_status().json()["probabilities"]

    assert scored("1.025", thousands=".") == scored("1025") != scored("1.025")
    assert (
        scored("1,025", thousands=",") == scored("1025") != scored("1,025", decimal=",")
    )
    assert scored("unsaid", missing=["unsaid"]) == scored("")


def test_a_datasets_own_options_can_be_sent_as_they_are(covey):
    first = covey.upload(TABLE, types={"age": "category"})
    dataset = covey.upload(TWO_TABLES, skip_rows=2, like=first["id"])
    covey.call("DELETE", f"/v1/datasets/{first['id']}")
    assert predictions(bare(covey, TWO_TABLES, dataset["options"])) == EXPECTED


@pytest.mark.parametrize(
    "options",
    [{"delimeter": ";"}, {"encoding": "klingon"}, {"sheet": [1]}, ["header"]],
    ids=str,
)
def test_bad_options_are_refused_as_an_uploads_are(covey, options):
    data = {"options": json.dumps(options)}
    upload = covey.post("/v1/datasets", files={"file": ("t.csv", TABLE)}, data=data)
    assert "options" in problem(upload, 422)
    assert bare(covey, TABLE, options).json() == upload.json()
    assert in_form(covey, TABLE, options).json() == upload.json()


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"types": {"age": "category"}, "missing": ["x"]}, "as `integer`"),
        ({"like": "ds_any"}, "`like` is for uploads"),
    ],
)
def test_options_that_would_change_the_models_columns_are_refused(covey, options, says):
    assert says in problem(bare(covey, TABLE, options), 422)


@pytest.mark.parametrize("route", ROUTES)
def test_options_are_refused_with_json_rows_unless_they_say_nothing(covey, route):
    body = json.dumps({"instances" if route == "invocations" else "rows": steps.ROWS})
    response = bare(covey, body, {"decimal": ","}, route, "application/json")
    assert "JSON rows" in problem(response, 422)
    response = bare(covey, body, {"decimal": None}, route, "application/json")
    assert predictions(response) == EXPECTED


def test_a_form_is_checked_as_an_uploads_is(covey):
    path, header = "/v1/models/churn@1/predict", {"header": True}
    assert "'file'" in problem(covey.post(path, files={"flie": ("t", TABLE)}), 422)
    problem(bare(covey, b"--b\r\n", kind="multipart/form-data; boundary=b"), 400)
    problem(bare(covey, TABLE, kind="multipart/form-data"), 415)
    query = {"options": json.dumps(header), "interval": 0.9}
    assert "once" in problem(in_form(covey, TABLE, header, params=query), 422)


def written(write, **arguments):
    file = io.BytesIO()
    write(file, **arguments)
    return file.getvalue()


FILES = {
    "text/plain; charset=utf-8": TABLE,
    "text/tab-separated-values": TABLE.replace(b",", b"\t"),
    "application/gzip": gzip.compress(TABLE),
    "application/zip": written(FRAME.to_csv, index=False, compression="zip"),
    "application/x-xz": written(FRAME.to_csv, index=False, compression="xz"),
    "application/vnd.oasis.opendocument.spreadsheet": written(
        FRAME.to_excel, index=False, engine="odf"
    ),
    "application/x-ndjson": FRAME.to_json(orient="records", lines=True),
    "application/vnd.ms-excel": TABLE,  # What a browser on Windows calls a CSV file.
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": written(
        FRAME.to_excel, index=False, engine="xlsxwriter"
    ),
    "application/vnd.apache.arrow.file": written(FRAME.to_feather),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_may_come_under_its_own_media_type(covey, kind):
    assert predictions(bare(covey, FILES[kind], kind=kind)) == EXPECTED
