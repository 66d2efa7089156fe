"""The Open Inference Protocol, through NVIDIA's client; and MLflow's bodies."""

import json
from contextlib import closing

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.served import FEATURES, FOREST, served

pytestmark = pytest.mark.xdist_group("served")


@pytest.fixture
def key(server):
    return {"Authorization": f"Bearer {served(server).key}"}


@pytest.fixture
def client(server):
    with closing(triton.InferenceServerClient(f"127.0.0.1:{server.port}")) as client:
        yield client


@pytest.fixture
def frame(server):
    """Some rows, one of them with a gap."""
    frame = served(server).table.head(7).copy()
    frame.loc[2, "spend"] = np.nan
    return frame


def tensor(name, values, binary=True):
    values = np.asarray(values)
    made = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary_data=binary)


def tensors(frame, binary=True):
    return [tensor(name, frame[name], binary) for name in reversed(frame.columns)]


def native(api, ref, frame):
    return api.predict(ref, json.loads(frame.to_json(orient="records")))


def test_the_probes_need_no_key(client):
    assert client.is_server_live()
    assert client.is_server_ready()


def test_metadata_describes_the_server_and_a_models_tensors(client, key):
    assert client.get_server_metadata(key)["extensions"] == ["binary_tensor_data"]
    model = client.get_model_metadata("grade", "1", key)
    assert model == client.get_model_metadata("grade", headers=key)
    assert (model["name"], model["versions"]) == ("grade", ["1"])
    assert [(i["name"], i["datatype"]) for i in model["inputs"]] == list(
        zip(FEATURES, ["FP64", "FP64", "BYTES", "BOOL", "BYTES"], strict=True)
    )
    assert model["outputs"] == [
        {"name": "predict", "datatype": "INT64", "shape": [-1]},
        {"name": "predict_proba", "datatype": "FP64", "shape": [-1, 3]},
    ]


def test_only_a_model_that_exists_is_ready(client, key):
    assert client.is_model_ready("churn", headers=key)
    assert client.is_model_ready("churn", "latest", key)
    assert not client.is_model_ready("churn", "9", key)
    assert not client.is_model_ready("churn")


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("name", ["churn", "grade", "loyal", "value"])
def test_infer_agrees_with_predict(api, client, key, frame, name, binary):
    expected = native(api, name, frame)
    names = ["predict"] if name == "value" else ["predict_proba", "predict"]
    outputs = None if binary else [triton.InferRequestedOutput(n, False) for n in names]
    result = client.infer(name, tensors(frame, binary), "", outputs, "r1", headers=key)

    labels = result.as_numpy("predict").tolist()
    labels = [label.decode() if type(label) is bytes else label for label in labels]
    assert json.dumps(labels) == json.dumps(expected["predictions"])
    assert ("data" not in result.get_output("predict")) == binary
    answer = result.get_response()
    assert [answer[k] for k in ("id", "model_name", "model_version")] == [
        "r1",
        name,
        "1",
    ]
    if name != "value":
        assert result.as_numpy("predict_proba").tolist() == expected["probabilities"]
        classes = result.get_output("predict_proba")["parameters"]["classes"]
        assert json.loads(classes) == expected["classes"]


def test_one_matrix_holds_the_features_in_order(server, api, client, key, frame):
    dataset, features = served(server).dataset, ["spend", "age"]
    model = api.train(dataset, "value", FOREST, name="plain", features=features)
    frame = frame[model["features"]]
    expected = native(api, model, frame)["predictions"]
    for binary in (True, False):
        matrix = tensor("input-0", frame.to_numpy(float), binary)
        result = client.infer("plain", [matrix], "1", headers=dict(key))
        assert result.as_numpy("predict").tolist() == expected

    nested = json.loads(frame.to_json(orient="values"))
    matrix = {"name": "x", "shape": [7, 2], "datatype": "FP64", "data": nested}
    answer = api.call("POST", "/v2/models/plain@1/infer", {"inputs": [matrix]})
    assert answer["outputs"][0]["data"] == expected


def test_infer_reports_an_unseen_category(client, key, frame):
    result = client.infer("churn", tensors(frame.assign(plan="gold")), headers=key)
    (warning,) = json.loads(result.get_response()["parameters"]["warnings"])
    assert (warning["code"], warning["column"]) == ("unseen_category", "plan")


def test_the_client_shows_why_it_was_refused(client, key, frame):
    infinite = frame.assign(spend=[1, np.inf, *range(5)])
    for name, inputs, headers, status, cause in [
        ("churn", tensors(frame), None, "401", "Bearer KEY"),
        ("nothing", tensors(frame), key, "404", "no model 'nothing'"),
        ("churn", tensors(frame.drop(columns="age")), key, "422", "feature .age"),
        ("churn", tensors(infinite), key, "422", "row 1, column .spend"),
        ("churn", tensors(infinite, binary=False), key, "422", "row 1, column .spend"),
        ("churn", [tensor("x", np.ones((2, 3)))], key, "422", "the 5 features"),
    ]:
        with pytest.raises(InferenceServerException, match=cause) as raised:
            client.infer(name, inputs, headers=headers and dict(headers))
        assert raised.value.status() == status
        assert "while decoding" not in raised.value.message()


AGE = {"name": "age", "shape": [2], "datatype": "INT32", "data": [1, 2]}


def sized(size, **fields):
    return AGE | {"data": None, "parameters": {"binary_data_size": size}} | fields


@pytest.mark.parametrize(
    ("inputs", "binary", "cause"),
    [
        ([], b"", "inputs"),
        ([AGE | {"datatype": "FP8"}], b"", "inputs.0.datatype"),
        ([AGE | {"shape": [0]}], b"", "no rows"),
        ([AGE | {"shape": [3]}], b"", "2 values for the shape [3]"),
        ([AGE | {"shape": [10**12]}], b"", "Send fewer"),
        ([AGE | {"shape": [1, 10**12]}], b"", "Send fewer"),
        ([AGE | {"shape": [2, 1], "data": [[1, 2], []]}], b"", "each of its rows"),
        ([AGE, AGE], b"", "given twice"),
        ([AGE, AGE | {"name": "spend", "shape": [1]}], b"", "shape must be [2]"),
        ([sized(8)], b"1234", "fewer than its 8 bytes"),
        ([sized(4)], b"1234", "does not fit its shape"),
        ([sized(5, datatype="BYTES")], b"\x09\0\0\0a", "do not add up"),
        ([sized(5, datatype="BYTES")], b"\x01\0\0\0\xff", "not UTF-8"),
    ],
)
def test_a_bad_tensor_gets_the_protocols_error(api, inputs, binary, cause):
    text = json.dumps({"inputs": inputs}).encode()
    response = api.post(
        "/v2/models/churn/infer",
        content=text + binary,
        headers={"Inference-Header-Content-Length": str(len(text))},
    )
    assert response.status_code in (413, 422)
    assert response.headers["content-type"] == "application/json"
    assert list(response.json()) == ["error"]
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    ("form", "orient"),
    [
        ("dataframe_split", "split"),
        ("dataframe_records", "records"),
        ("instances", "records"),
        ("inputs", "list"),
        ("inputs", "values"),
    ],
)
def test_invocations_reads_what_pandas_writes(api, frame, form, orient):
    content = frame.to_numpy().tolist() if orient == "values" else frame.to_dict(orient)
    body = json.dumps({form: content, "params": {}})
    assert "NaN" in body
    response = api.post("/v1/models/value/invocations", content=body)
    assert response.json() == {
        "predictions": native(api, "value", frame)["predictions"]
    }


def test_invocations_takes_a_split_without_columns_by_position(api, frame):
    body = json.dumps({"dataframe_split": {"data": frame.to_numpy().tolist()}})
    answer = api.post("/v1/models/value/invocations", content=body).json()
    assert answer["predictions"] == native(api, "value", frame)["predictions"]


def test_invocations_reads_csv_and_warns_in_a_header(api, frame):
    frame = frame.assign(plan="gold")
    response = api.post(
        "/v1/models/churn/invocations",
        content=frame.to_csv(),
        headers={"Content-Type": "text/csv"},
    )
    expected = native(api, "churn", frame)
    assert response.json() == {"predictions": expected["predictions"]}
    assert json.loads(response.headers["covey-warnings"]) == expected["warnings"] != []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ([], "exactly one of"),
        ({"inputs": [], "instances": []}, "exactly one of"),
        ({"dataframe_records": {}}, "`dataframe_records` must be a list"),
        ({"dataframe_records": [{"age": 1}]}, "lacks the feature"),
        ({"dataframe_split": {"data": [[1]]}}, "a list of 5 values"),
        ({"dataframe_split": {"columns": 1, "data": [[1]]}}, "`columns` must be"),
        ({"inputs": {"age": [1], "plan": []}}, "equally many"),
    ],
)
def test_invocations_names_what_is_wrong(api, body, cause):
    response = api.post("/v1/models/churn/invocations", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
