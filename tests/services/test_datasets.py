"""Adding, reading and deleting datasets."""

import pyarrow as pa
import pyarrow.parquet as pq

from app.db.repository import PageRequest
from app.services.dataset_reading import csv_pieces, parquet_pieces
from tests.support.installation import EVERYTHING, WORKSPACE
from tests.support.refusals import refused

CSV = "age,plan\n25,basic\n70,\n41,pro\n"


def test_an_upload_is_named_after_its_file_and_reads_back_in_slices(app):
    dataset = app.datasets.get(WORKSPACE, app.upload(CSV).id)
    assert (dataset.name, dataset.files.profile.rows) == ("customers", 3)
    assert app.rows(dataset, 1, 1) == [{"age": 70, "plan": None}]


def test_both_downloads_hold_the_uploaded_table(app):
    dataset = app.upload(CSV)
    rows = app.rows(dataset, 0, 10)
    parquet = b"".join(parquet_pieces(app.store, dataset))
    assert pq.read_table(pa.BufferReader(parquet)).to_pylist() == rows
    csv = b"".join(csv_pieces(app.store, dataset)).decode()
    assert app.rows(app.upload(csv), 0, 10) == rows


def test_an_upload_can_take_its_column_types_from_another(app):
    codes = app.upload("code,x\n007,1\nA1,2\n")
    later = app.upload("code,x\n1,1\n2,2\n", like=codes.id)
    assert app.rows(later, 0, 1) == [{"code": "1", "x": 1}]


def test_a_refused_upload_leaves_nothing(app):
    with refused("empty_file"):
        app.upload("age,plan\n")
    assert app.datasets.page(WORKSPACE, EVERYTHING).items == []
    assert app.folders() == set()


def test_pages_list_a_workspace_s_datasets_newest_first(each_app):
    ids = [each_app.upload(CSV).id for _ in range(4)]
    each_app.upload(CSV, workspace="other")
    first = each_app.datasets.page(WORKSPACE, PageRequest(2))
    last = each_app.datasets.page(WORKSPACE, PageRequest(2, first.next_cursor))
    assert [dataset.id for dataset in first.items + last.items] == ids[::-1]
    assert last.next_cursor is None


def test_another_workspace_can_neither_read_nor_delete_a_dataset(app):
    dataset = app.upload(CSV)
    with refused("dataset_not_found"):
        app.datasets.get("other", dataset.id)
    with refused("dataset_not_found"):
        app.datasets.delete("other", dataset.id, "tests")


def test_a_dataset_and_its_files_are_deleted_once_no_job_needs_them(app):
    job = app.submit()
    with refused("dataset_in_use", job.id):
        app.datasets.delete(WORKSPACE, job.dataset_id, "tests")
    app.cancel(job)
    app.datasets.delete(WORKSPACE, job.dataset_id, "tests")
    assert app.datasets.page(WORKSPACE, EVERYTHING).items == []
    assert app.folders() == set()
