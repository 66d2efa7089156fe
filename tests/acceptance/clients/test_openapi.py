"""The OpenAPI document, and the clients that are generated from it."""

import importlib
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from benchmarks.harness import ROOT
from tests.support.machine import program
from tests.support.steps import customers

DOCUMENT = json.loads((ROOT / "openapi.json").read_text())
OPERATIONS = [o for path in DOCUMENT["paths"].values() for o in path.values()]
NESTED = {
    "type": "stacking",
    "estimators": [
        {"type": "bagging", "estimator": {"type": "linear"}},
        {"type": "tree"},
    ],
}


def test_the_committed_document_is_current(covey):
    assert covey.call("GET", "/openapi.json") == DOCUMENT, "Run: make openapi"


def examples_of(operation):
    """Each example of its parameters, body and answer, with the schema to meet."""
    answers = [a for status, a in operation["responses"].items() if status < "300"]
    bodies = [operation.get("requestBody", {}), *answers]
    contents = [c for body in bodies for c in body.get("content", {}).values()]
    for part in [*operation.get("parameters", ()), *contents]:
        schema = part["schema"]
        named = DOCUMENT["components"]["schemas"].get(schema.get("$ref", "")[21:], {})
        own = [part["example"]] if "example" in part else []
        yield from ((example, schema) for example in own + named.get("examples", []))


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda o: o["operationId"])
def test_every_operation_is_described_with_valid_examples_and_its_errors(operation):
    assert len(operation["operationId"]) <= 25
    assert operation["description"]
    assert max(operation["responses"]) >= "400"
    examples = list(examples_of(operation))
    assert examples
    for example, schema in examples:
        Draft202012Validator(schema | {"components": DOCUMENT["components"]}).validate(
            example
        )


def test_a_generated_python_client_trains_and_predicts(covey, tmp_path, monkeypatch):
    tools = Path(sys.executable).parent
    generate = [tools / "openapi-python-client", "generate", "--fail-on-warning"]
    options = ["--path", ROOT / "openapi.json", "--meta=none", "--output-path=made"]
    path = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        [*generate, *options], cwd=tmp_path, env=os.environ | path, check=True
    )
    monkeypatch.syspath_prepend(tmp_path)
    made, models, types = map(
        importlib.import_module, ["made", "made.models", "made.types"]
    )
    client = made.AuthenticatedClient("", "").set_httpx_client(covey)

    def call(operation, *arguments, **options):
        module = importlib.import_module(f"made.api.{operation}")
        return module.sync(*arguments, client=client, **options)

    file = types.File(io.BytesIO(customers().encode()), "customers.csv")
    dataset = call("datasets.upload_dataset", body=models.DatasetUpload(file=file))
    request = {"dataset_id": dataset.id, "target": "churned", "spec": NESTED}
    job = call("jobs.create_job", body=models.JobRequest.from_dict(request))
    job = call("jobs.get_job", job.id, wait=120)
    assert isinstance(job.result, models.TrainResult)
    model = call("models.get_model", job.model_id)
    assert isinstance(model.spec.estimators[0].estimator, models.LinearSpec)
    rows = models.PredictRequest.from_dict({"rows": [{"age": 75, "plan": "pro"}]})
    assert call("models.predict", model.id, body=rows).predictions == ["yes"]
    table = call("datasets.download_dataset", dataset.id)
    assert len(call("models.predict", model.id, body=table).predictions) == dataset.rows
    barred = types.File(io.BytesIO(b"Today\nplan|age\npro|75\n"), "new.txt")
    options = json.dumps({"delimiter": "|", "skip_rows": 1})
    form = models.DatasetUpload(file=barred, options=options)
    assert call("models.predict", model.id, body=form).predictions == ["yes"]
    barred.payload.seek(0)
    answer = call("models.predict", model.id, body=barred, options=options)
    assert answer.predictions == ["yes"]
    again = models.DatasetRequest(options=dataset.options)
    assert call("datasets.reread_dataset", dataset.id, body=again).rows == dataset.rows
    assert call("insights.get_report", model.id).members[0].type_ == "bagging"


def test_a_generated_typescript_client_trains_and_predicts(covey, tmp_path):
    shutil.copytree(
        Path(__file__).with_name("typescript"), tmp_path, dirs_exist_ok=True
    )
    shutil.copy(ROOT / "openapi.json", tmp_path)
    (tmp_path / "customers.csv").write_text(customers())
    own = {"URL": str(covey.base_url), "KEY": covey.headers["Authorization"].split()[1]}
    npm, options = program("npm"), {"cwd": tmp_path, "env": os.environ | own}
    install = [npm, "install", "--engine-strict", "--no-audit", "--no-fund"]
    subprocess.check_call(install, **options)
    printed = subprocess.check_output([npm, "test"], text=True, **options)
    assert printed.splitlines()[-1] == "bagging yes"
