import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import steps
from tests.support.steps import ROWS, listed, problem

CSV = b"age,plan\n25,basic\n70,pro\n"


def parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("filename", ["a.csv", "a.csv.gz", "a.parquet"])
def test_an_upload_is_typed_and_gives_its_rows_back(each_covey, filename):
    files = {"a.csv": CSV, "a.csv.gz": gzip.compress(CSV), "a.parquet": parquet(ROWS)}
    dataset = each_covey.upload(files[filename], filename)
    assert (dataset["name"], dataset["rows"]) == ("a", 2)
    assert [column["type"] for column in dataset["columns"]] == ["integer", "category"]
    assert each_covey.call("GET", f"/v1/datasets/{dataset['id']}") == dataset
    assert each_covey.rows(dataset) == ROWS


@pytest.mark.parametrize(
    ("name", "rows", "task"),
    [
        ("breast_cancer", 569, "classification"),
        ("wine", 178, "classification"),
        ("diabetes", 442, "regression"),
    ],
)
def test_a_sample_trains(each_covey, name, rows, task):
    dataset = each_covey.call("POST", f"/v1/datasets/samples/{name}")
    assert (dataset["name"], dataset["rows"]) == (name, rows)
    model = each_covey.train(dataset, "target", steps.TREE, **steps.UNVALIDATED)
    assert model["task"] == task


def test_an_unknown_sample_lists_the_known_ones(covey):
    assert "breast_cancer" in problem(covey.post("/v1/datasets/samples/iris"), 422)


def test_pages_run_from_the_newest_and_outlast_changes(each_covey):
    ids = [each_covey.upload(CSV)["id"] for _ in range(4)]
    first = each_covey.call("GET", "/v1/datasets?limit=2")
    each_covey.call("DELETE", f"/v1/datasets/{ids[2]}")
    each_covey.upload(CSV)
    rest = each_covey.call("GET", f"/v1/datasets?limit=2&cursor={first['next_cursor']}")
    assert [item["id"] for item in first["items"] + rest["items"]] == ids[::-1]
    assert rest["next_cursor"] is None


def test_deleting_a_dataset_frees_its_files_and_spares_its_models(
    each_server, each_covey
):
    before = steps.stored(each_server)
    dataset = steps.upload(each_covey)
    files = steps.stored(each_server) - before
    model = steps.train(each_covey, dataset)
    assert each_covey.delete(f"/v1/datasets/{dataset['id']}").status_code == 204

    assert files
    assert not files & steps.stored(each_server)
    problem(each_covey.get(f"/v1/datasets/{dataset['id']}"), 404, "dataset_not_found")
    assert listed(each_covey, "datasets") == []
    assert each_covey.predict(model, ROWS)["predictions"] == ["no", "yes"]


def test_a_dataset_stays_while_a_job_needs_it(each_server, each_covey):
    dataset = steps.upload(each_covey)
    path = f"/v1/datasets/{dataset['id']}"
    with steps.frozen(each_server.workers()):
        job = steps.submit(each_covey, dataset)
        assert job["id"] in problem(each_covey.delete(path), 409, "dataset_in_use")
    each_covey.finish(job)
    assert each_covey.delete(path).status_code == 204
