"""What each release stored opens, answers as it did, and can be worked with.

`scripts/release_fixture.py` writes the fixtures. These tests use only HTTP, the `covey`
command and `joblib.load`, so no change inside Covey is a reason to change them.

A stored form depends on the schema, and a model on its fixture. So the fixtures of one
schema share its forms out, and each is opened at least twice: to read, and to work.
"""

import json
import lzma
import shutil
import tarfile
import warnings
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

import joblib
import numpy as np
import onnxruntime
import pytest

from benchmarks.harness import ROOT, Server
from tests.support.answers import assert_holds

ARCHIVES = sorted((ROOT / "tests" / "releases").glob("*/stored.tar.xz"))
FORMS = ["postgres", "backup-to-sqlite", "backup-to-postgres", "sqlite"]


def schema_of(archive):
    with tarfile.open(archive) as stored:
        member = next(each for each in stored if each.name == "backup.zip")
        with zipfile.ZipFile(stored.extractfile(member)) as backup:
            return json.loads(backup.read("covey.json"))["revision"]


def answers_of(archive):
    with lzma.open(archive.with_name("answers.json.xz")) as answers:
        return json.load(answers)


def every_form_of_every_schema():
    schemas = {}
    for archive in ARCHIVES:
        schemas.setdefault(schema_of(archive), []).append(archive)
    for archives in schemas.values():
        for turn in range(max(len(archives), len(FORMS))):
            yield archives[turn % len(archives)], FORMS[turn % len(FORMS)]


def on_each(cases):
    """One process runs all the tests of a case, so its server starts once."""
    params = []
    for archive, form in cases:
        name = f"{archive.parent.name}-{form}"
        group = pytest.mark.xdist_group(archive.parent.name)
        params.append(pytest.param((archive, form), id=name, marks=group))
    return pytest.mark.parametrize("case", params, indirect=True, scope="module")


as_stored = on_each(every_form_of_every_schema())
at_work = on_each(zip(ARCHIVES, cycle(["sqlite", "postgres"])))


@dataclass(frozen=True)
class Release:
    """A fixture, unpacked, and the form of it to open."""

    folder: Path
    form: str
    answers: dict
    place: int  # in ARCHIVES

    @property
    def models(self):
        return self.answers["models"]

    def server(self, request, folder, **settings):
        """A server, not yet started, on a copy of what was stored."""
        form = self.form
        settings |= {"data_dir": folder, "api_key": self.answers["admin_key"]}
        if "postgres" in form:
            postgres = request.getfixturevalue("postgres")
        if form == "sqlite":
            shutil.copytree(self.folder / "data", folder, dirs_exist_ok=True)
        elif form == "postgres":
            shutil.copytree(self.folder / "data" / "objects", folder / "objects")
            settings["database_url"] = postgres.load(self.folder / "postgres.sql")
        elif form == "backup-to-postgres":
            settings["database_url"] = postgres.new_database()
        server = Server(**settings)
        if "backup" in form:
            done = server.run("restore", str(self.folder / "backup.zip"))
            assert done.returncode == 0, done.stderr
        return server


@pytest.fixture(scope="module")
def case(request):
    return request.param


@pytest.fixture(scope="module")
def release(case, tmp_path_factory):
    (archive, form), folder = case, tmp_path_factory.mktemp("release")
    with tarfile.open(archive) as stored:
        stored.extractall(folder, filter="data")
    return Release(folder, form, answers_of(archive), ARCHIVES.index(archive))


@pytest.fixture(scope="module")
def idle(release, request, tmp_path_factory):
    """A client of a server without workers, on which everything stays as it was."""
    folder = tmp_path_factory.mktemp("data")
    server = release.server(request, folder, workers=0)
    with server, server.client() as covey:
        yield covey


@pytest.fixture(scope="module")
def working(release, request, tmp_path_factory):
    """A client of a server that runs jobs, beginning with those that were queued."""
    folder = tmp_path_factory.mktemp("data")
    server = release.server(request, folder, workers=1)
    with server, server.client() as covey:
        yield covey


def outputs_of(answer):
    """Probabilities (rows, classes), or a regression's predictions (rows,)."""
    return answer.get("probabilities", answer["predictions"])


def in_any_words(answer):
    """What a fresh answer must hold: a warning's code is stable, its text is not."""
    if "warnings" not in answer:
        return answer
    found = [{key: w[key] for key in ("code", "column")} for w in answer["warnings"]]
    return answer | {"warnings": found}


def queued(release, *kinds):
    found = [each for each in release.answers["queued"] if each["job"]["kind"] in kinds]
    assert {each["job"]["kind"] for each in found} == set(kinds)
    return found


@as_stored
def test_datasets_jobs_keys_and_aliases_are_as_they_were(release, idle, subtests):
    for record in release.answers["records"]:
        with subtests.test(record["request"][1]):
            assert_holds(idle.call(*record["request"]), record["answer"])


@pytest.mark.parametrize(
    "topic", ["summary", "prediction", "interval", "explanation", "report"]
)
@as_stored
def test_each_model_answers_as_it_did(release, idle, topic, subtests):
    asked = {
        name: each[topic] for name, each in release.models.items() if topic in each
    }
    assert asked
    for name, then in asked.items():
        with subtests.test(name):
            stored = topic == "summary"
            expected = then["answer"] if stored else in_any_words(then["answer"])
            assert_holds(idle.call(*then["request"]), expected)


@as_stored
def test_stored_jobs_are_found_by_their_model_s_name(idle):
    jobs = idle.call("GET", "/v1/jobs?model=tree&kind=train")["items"]
    assert [job["status"] for job in jobs].count("succeeded") == 2
    assert "failed" in [job["status"] for job in jobs]


@as_stored
def test_a_stored_key_keeps_its_role(release, idle):
    headers = {"Authorization": f"Bearer {release.answers['predict_key']}"}
    then = release.models["tree"]["prediction"]
    answer = idle.call(*then["request"], headers=headers)
    assert_holds(answer, in_any_words(then["answer"]))
    assert idle.delete("/v1/models/tree@2", headers=headers).status_code == 403


def assert_predicts(estimator, rows, answer):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Some rows have unseen levels.
        assert_holds(estimator.predict(rows).tolist(), answer["predictions"])
        if "probabilities" in answer:
            assert estimator.classes_.tolist() == answer["classes"]
            assert_holds(estimator.predict_proba(rows).tolist(), outputs_of(answer))


@at_work
def test_exported_joblib_files_load_and_predict_as_they_did(release, subtests):
    for name, then in release.models.items():
        with subtests.test(name):
            estimator = joblib.load(release.folder / "exports" / f"{name}.joblib")
            rows = release.answers["rows"]
            assert_predicts(estimator, rows, then["prediction"]["answer"])


@at_work
def test_each_model_exports_to_joblib(release, working, tmp_path, subtests):
    for name, then in release.models.items():
        with subtests.test(name):
            export = working.get(f"/v1/models/{name}/export").raise_for_status()
            (tmp_path / name).write_bytes(export.content)
            estimator, rows = joblib.load(tmp_path / name), release.answers["rows"]
            assert_predicts(estimator, rows, then["prediction"]["answer"])


def onnx_column(cells, type):
    if type in ("category", "text"):
        return np.array([cell or "" for cell in cells], object)
    if type == "datetime":
        times = (cell and datetime.fromisoformat(cell) for cell in cells)
        cells = [time and time.replace(tzinfo=UTC).timestamp() * 1e6 for time in times]
    return np.array(cells, float)


@at_work
def test_each_model_exports_to_onnx(release, working, subtests):
    rows, table = release.answers["rows"], release.answers["tables"]["small"]
    feeds = {
        column["name"]: onnx_column(
            [row[column["name"]] for row in rows], column["type"]
        )
        for column in working.call("GET", f"/v1/datasets/{table}")["columns"]
        if column["name"] in rows[0]
    }
    for name, then in release.models.items():
        with subtests.test(name):
            export = working.get(f"/v1/models/{name}/export?format=onnx")
            session = onnxruntime.InferenceSession(export.raise_for_status().content)
            expected = outputs_of(then["prediction"]["answer"])
            expected = then["prediction"]["answer"].get("quantile_values", expected)
            own = {each.name: feeds[each.name] for each in session.get_inputs()}
            outputs = session.run(None, own)[-1]
            np.testing.assert_allclose(outputs, expected, rtol=1e-9, atol=1e-9)


def assert_trained_alike(covey, model, then, rows):
    """Training may improve, so the new model need not give the same numbers."""
    for field in ("name", "target", "task", "classes", "features", "positive_class"):
        assert model[field] == then[field]
    assert set(model["metrics"] or ()) >= set(then["metrics"] or ())
    outputs = np.array(outputs_of(covey.predict(model, rows)))
    assert np.isfinite(outputs).all()
    assert np.ptp(outputs, axis=0).any()


@at_work
def test_queued_training_runs(release, working, subtests):
    for then in queued(release, "train"):
        with subtests.test(then["model"]["name"]):
            job = working.finish(then["job"] | {"status": "queued"})
            model = working.call("GET", f"/v1/models/{job['model_id']}")
            method = then["model"]["validation"]["method"]
            assert model["validation"]["method"] == method
            assert_trained_alike(working, model, then["model"], release.answers["rows"])


@at_work
def test_queued_batch_predictions_give_the_same_rows(release, working):
    for then in queued(release, "batch_prediction"):
        job = working.finish(then["job"] | {"status": "queued"})
        assert_holds(working.rows({"id": job["result"]["dataset_id"]}), then["rows"])


def as_counted(result):
    """An evaluation's shares stay as they were, though drift may be judged better."""
    shares = ("missing", "training_missing", "unseen")
    drift = {c["column"]: [c[name] for name in shares] for c in result.get("drift", ())}
    return result | {"drift": drift}


@at_work
def test_queued_analyses_run_and_agree_unless_they_refit(release, working, subtests):
    kinds = "evaluation", "partial_dependence", "permutation_importance"
    for then in queued(release, *kinds, "bias_variance"):
        with subtests.test(then["job"]["kind"]):
            result = working.finish(then["job"] | {"status": "queued"})["result"]
            expected = then["job"]["result"]
            if expected["kind"] == "bias_variance" or expected.get("refitted"):
                assert result.keys() >= expected.keys()
                assert result["rows"] == expected["rows"]
            else:
                assert_holds(as_counted(result), as_counted(in_any_words(expected)))


def models_for_jobs(release):
    """All of the first fixture's. Later ones repeat those, and share them out."""
    models = list(release.models.items())
    if release.place == 0:
        return models
    first = answers_of(ARCHIVES[0])["models"]
    return [
        (name, then)
        for number, (name, then) in enumerate(models)
        if name not in first or number % (len(ARCHIVES) - 1) == release.place - 1
    ]


@at_work
def test_each_model_can_be_analysed(release, working, subtests):
    later = {"dataset_id": release.answers["tables"]["later"]}
    for number, (name, then) in enumerate(models_for_jobs(release)):

        def analyse(type, name=name, **options):
            body = {"type": type, **options}
            job = working.call("POST", f"/v1/models/{name}/analyses", body)
            return working.finish(job)["result"]

        with subtests.test(name):
            features = set(then["summary"]["answer"]["features"])
            evaluation = analyse("evaluation", **later)
            assert evaluation["metrics"]
            assert {each["column"] for each in evaluation["drift"]} >= features
            curves = analyse("partial_dependence", **later)["curves"]
            assert {each["column"] for each in curves} == features
            shuffled = analyse("permutation_importance", n_repeats=1, **later)
            assert {each["column"] for each in shuffled["importances"]} == features
            # This refits the spec, as the next test does for every model.
            if number % 4 == 0 and not then["summary"]["answer"].get("quantiles"):
                assert analyse("bias_variance", n_resamples=2)["ensemble"]["loss"] > 0


@at_work
def test_each_model_can_be_trained_again(release, working, subtests):
    for name, answers in models_for_jobs(release):
        with subtests.test(name):
            then = answers["summary"]["answer"]
            body = {"dataset_id": then["dataset_id"], "from_model": name}
            job = working.finish(working.call("POST", "/v1/jobs", body))
            model = working.call("GET", f"/v1/models/{job['model_id']}")
            assert model["version"] > then["version"]
            # The models that came from a search are named after it.
            posted = name if name in ("auto", "tune") else then["spec"]["type"]
            assert model["options"]["spec"]["type"] == posted
            assert not {w["code"] for w in model["warnings"]} & {
                "feature_shift",
                "target_shift",
                "type_changed",
                "not_compared",
                "search_unknown",
            }
            assert_trained_alike(working, model, then, release.answers["rows"])
