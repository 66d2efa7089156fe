"""What earlier versions stored still opens, and what later ones stored is refused."""

import json
import shutil
import sqlite3
from contextlib import closing

import joblib
import pytest

from app.errors import CoveyError
from app.ml.serialization import codec
from benchmarks.harness import ROOT, Server
from tests.support.answers import assert_holds
from tests.support.steps import problem

# Later releases have fuller fixtures, which `test_releases.py` opens.
FIRST_RELEASE = ROOT / "tests" / "releases" / "0.1.0"


def test_the_first_release_s_data_folder_answers_as_it_did(tmp_path):
    shutil.unpack_archive(FIRST_RELEASE / "data.zip", tmp_path)
    answers = json.loads((FIRST_RELEASE / "answers.json").read_text())
    settings = {"data_dir": tmp_path, "api_key": "k" * 32, "workers": 0}
    with Server(**settings) as server, server.client() as covey:
        for *request, answer in answers:
            assert_holds(covey.call(*request), answer)
        assert covey.call("GET", "/v1/models/spend/report")["members"]
        [dataset] = covey.call("GET", "/v1/datasets")["items"]
        covey.call(
            "POST", "/v1/jobs", {"dataset_id": dataset["id"], "from_model": "spend"}
        )
    *_, body, answer = answers[-1]
    exported = joblib.load(tmp_path / "spend.joblib")
    assert_holds(exported.predict(body["rows"]).tolist(), answer["predictions"])


def test_a_damaged_model_is_named_as_that(tmp_path):
    shutil.unpack_archive(FIRST_RELEASE / "data.zip", tmp_path)
    for path in tmp_path.rglob("model.joblib"):
        path.write_bytes(path.read_bytes()[:-1] + b"!")
    settings = {"data_dir": tmp_path, "api_key": "k" * 32, "workers": 0}
    with Server(**settings) as server, server.client() as covey:
        response = covey.post("/v1/models/spend/predict", json={"rows": [{}]})
        assert "checksum" in problem(response, 500, "artifact_damaged")


def test_data_from_a_newer_version_is_refused(tmp_path):
    shutil.unpack_archive(FIRST_RELEASE / "data.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "covey.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with closing(Server(data_dir=tmp_path)) as server:
        assert "newer version of Covey" in server.run("migrate").stderr
    with pytest.raises(CoveyError, match="Upgrade Covey"):
        codec.unpack({"format": codec.FORMAT + 1})
