"""The predict route: its formats, intervals, refusals, and which model answers."""

import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.support.served import FEATURES, FOREST, customers, served
from tests.support.steps import problem

pytestmark = pytest.mark.xdist_group("served")

ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"
READERS = {
    "text/csv": pd.read_csv,
    PARQUET: pd.read_parquet,
    ARROW: lambda file: pa.ipc.open_stream(file).read_pandas(),
}
CHURN = "/v1/models/churn/predict"


@pytest.fixture
def rows(server):
    return served(server).table.head(30).to_dict("records")


def written(frame, media_type):
    if media_type != ARROW:
        return frame.to_parquet() if media_type == PARQUET else frame.to_csv()
    table, file = pa.Table.from_pandas(frame), io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table, max_chunksize=7)
    return file.getvalue()


def as_table(api, path, rows, media_type):
    response = api.post(path, json={"rows": rows}, headers={"Accept": media_type})
    assert response.headers["content-type"].startswith(media_type)
    return READERS[media_type](io.BytesIO(response.content))


def test_a_classification_gives_labels_and_their_probabilities(api, rows):
    answer = api.predict("churn", rows)
    shares = np.array(answer["probabilities"])
    positive = shares[:, answer["classes"].index(answer["positive_class"])]
    assert answer["model_id"] == api.call("GET", "/v1/models/churn")["id"]
    assert (answer["version"], answer["warnings"]) == (1, [])
    assert (answer["predictions"] == customers().churn[:30]).mean() > 0.9
    assert shares.sum(axis=1) == pytest.approx(1)
    assert (positive >= answer["threshold"]).tolist() == [
        label == answer["positive_class"] for label in answer["predictions"]
    ]


def test_a_regression_has_no_class_fields(api, rows):
    fields = {"model_id", "version", "predictions", "warnings"}
    assert set(api.predict("value", rows)) == fields


def test_a_row_scores_the_same_alone_and_among_thousands(api, rows):
    alone = [api.predict("grade", [row])["probabilities"][0] for row in rows]
    assert api.predict("grade", rows * 100)["probabilities"] == alone * 100


def test_columns_are_matched_by_name_and_extra_ones_ignored(api, rows):
    frame = pd.DataFrame(rows).assign(note="x").iloc[:, ::-1]
    body = frame.to_dict("split", index=False)
    assert api.call("POST", CHURN, body) == api.predict("churn", rows)


@pytest.mark.parametrize("media_type", READERS)
def test_a_table_may_go_in_and_come_out(api, rows, media_type):
    expected = api.predict("churn", rows)
    content = written(pd.DataFrame(rows), media_type)
    answer = api.post(CHURN, content=content, headers={"Content-Type": media_type})
    assert answer.json() == expected

    table = as_table(api, CHURN, rows, media_type)
    assert table.pop("prediction").tolist() == expected["predictions"]
    assert list(table) == [f"probability_{label}" for label in expected["classes"]]
    assert table.to_numpy().tolist() == expected["probabilities"]


def test_accept_is_weighed_and_a_table_carries_its_warnings_in_a_header(api, rows):
    body = {"rows": [rows[0] | {"plan": "gold\r\nx: ü"}]}
    accept = "application/json;q=0.5, text/html, text/csv;q=0.9"
    response = api.post(CHURN, json=body, headers={"Accept": accept})
    assert response.text.startswith("prediction,")
    assert response.headers["covey-model-version"] == "1"
    (warning,) = json.loads(response.headers["covey-warnings"])
    assert (warning["code"], warning["column"]) == ("unseen_category", "plan")


def test_a_bare_nan_is_missing_but_stays_text_in_quotes(api, rows):
    row = rows[0] | {"plan": 'a "NaN'}
    body = json.dumps({"rows": [row | {"spend": float("nan")}]})
    answer = api.post(CHURN, content=body).json()
    assert answer == api.predict("churn", [row | {"spend": None}])
    assert "NaN" in answer["warnings"][0]["message"]


def test_intervals_surround_the_prediction_and_widen_with_their_level(api, rows):
    path = "/v1/models/value/predict?interval="
    half, most = (api.call("POST", path + p, {"rows": rows}) for p in (".5", ".9"))
    assert most["predictions"] == api.predict("value", rows)["predictions"]
    bounds = most["lower"], half["lower"], half["predictions"], half["upper"]
    assert (np.diff([*bounds, most["upper"]], axis=0) > 0).all()
    many = api.call("POST", path + ".9", {"rows": rows * 100})
    assert many["lower"] == most["lower"] * 100
    for media_type in READERS:
        table = as_table(api, path + ".9", rows, media_type)
        assert table.lower.tolist() == most["lower"]
        assert table.upper.tolist() == most["upper"]


def test_sets_hold_the_predicted_label_and_become_columns_of_a_table(api, rows):
    path = "/v1/models/grade/predict?interval=0.99"
    answer = api.call("POST", path, {"rows": rows})
    sets = answer["sets"]
    assert all(map(list.__contains__, sets, answer["predictions"], strict=True))
    assert max(map(len, sets)) > 1
    table = as_table(api, path, rows, "text/csv")
    for label in answer["classes"]:
        assert table[f"in_set_{label}"].tolist() == [label in s for s in sets]


@pytest.mark.parametrize(
    "query",
    [*(f"interval={p}" for p in (0, 1, 90, "nan", "wide", 0.99999)), "intervall=0.9"],
)
def test_an_interval_that_cannot_be_given_is_refused(api, rows, query):
    response = api.post(f"{CHURN}?{query}", json={"rows": rows})
    assert response.status_code == 422
    assert "interval" in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ("", 400, "malformed_json"),
        ('{"rows": [NaN', 400, "malformed_json"),
        ("[]", 422, "invalid_request"),
        ('{"row": []}', 422, "invalid_request"),
        ('{"rows": []}', 422, "invalid_rows"),
        ('{"rows": [{"agee": 1}]}', 422, "missing_feature"),
        ('{"columns": ["age"], "data": [[1]]}', 422, "missing_feature"),
    ],
)
def test_a_bad_body_is_a_problem_with_a_request_id(api, body, status, code):
    response = api.post(CHURN, content=body)
    problem(response, status, code)
    assert response.headers["x-request-id"]


@pytest.mark.parametrize("count", [2, 3000])
@pytest.mark.parametrize("cell", ["lots", float("inf"), float("-inf"), [1], True])
def test_a_bad_cell_is_named_by_row_and_column(api, rows, count, cell):
    body = {"rows": [*[rows[0]] * (count - 1), rows[1] | {"spend": cell}]}
    response = api.post(CHURN, content=json.dumps(body))
    assert response.status_code == 422
    assert response.json()["errors"][0]["loc"] == ["rows", count - 1, "spend"]


def test_an_unknown_media_type_is_refused(api):
    response = api.post(CHURN, content="<a/>", headers={"Content-Type": "text/xml"})
    assert response.status_code == 415


def test_a_small_file_of_too_many_rows_is_refused(api, rows):
    table = pa.Table.from_pylist(rows[:1]).take(np.zeros(1_000_001, int))
    content = table.to_pandas().to_parquet()
    response = api.post(CHURN, content=content, headers={"Content-Type": PARQUET})
    problem(response, 413, "too_many_rows")


def test_a_loaded_model_serves_only_its_workspaces_live_keys(server, api, covey, rows):
    model_id = api.predict("churn", rows)["model_id"]
    for path in (CHURN, f"/v1/models/{model_id}/predict"):
        assert covey.post(path, json={"rows": rows}).status_code == 404
    key = api.call("POST", "/v1/keys", {"name": "app", "role": "predict"})
    with server.client(key["key"]) as app:
        assert app.predict("churn", rows)["model_id"] == model_id
        api.call("DELETE", f"/v1/keys/{key['id']}")
        assert app.post(CHURN, json={"rows": rows}).status_code == 401


def test_a_moved_alias_takes_effect_at_once_and_fails_no_request(server, api, rows):
    dataset = served(server).dataset
    for seed in (1, 2):
        api.train(dataset, "value", FOREST, name="moving", features=FEATURES, seed=seed)
    expected = {v: api.predict(f"moving@{v}", rows) for v in (1, 2)}
    api.call("PUT", "/v1/models/moving@1/aliases/production")
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda _: api.predict("moving", rows), range(100))
        for version in (2, 1, 2):
            api.call("PUT", f"/v1/models/moving@{version}/aliases/production")
            assert api.predict("moving", rows) == expected[version]
        assert all(answer == expected[answer["version"]] for answer in answers)

    api.call("DELETE", "/v1/models/moving@1")
    path = f"/v1/models/{expected[1]['model_id']}/predict"
    assert api.post(path, json={"rows": rows}).status_code == 404


@pytest.mark.parametrize("ending", ["asks to close", "stops sending"])
def test_a_client_that_ends_its_connection_gets_every_answer(server, api, rows, ending):
    api.call("POST", CHURN, {"rows": rows})
    body = json.dumps({"rows": rows[:1]})
    head = f"POST {CHURN} HTTP/1.1\r\nHost: covey\r\n"
    head += f"Authorization: {api.headers['Authorization']}\r\n"
    rest = f"Content-Length: {len(body)}\r\n\r\n{body}"
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        if ending == "asks to close":
            connection.sendall(
                f"{(head + rest) * 2}{head}Connection: close\r\n{rest}".encode()
            )
        else:
            connection.sendall((head + rest).encode())
            connection.shutdown(socket.SHUT_WR)
        answers = b"".join(iter(lambda: connection.recv(65_536), b""))
    assert answers.count(b'"predictions"') == (3 if ending == "asks to close" else 1)
