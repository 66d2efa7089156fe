"""A page of a list ends once its documents are large, on both databases."""

import json
import tracemalloc
from dataclasses import replace

from app.db import jobs, models, repository
from app.db.repository import PageRequest
from app.db.tables import datasets as datasets_table
from app.db.tables import jobs as jobs_table
from app.errors import Notice
from app.settings import MEGABYTE
from tests.support.installation import EVERYTHING, WORKSPACE


def pages(app, page, limit=1000, **filters):
    """The ids on each page, following the cursors."""
    found, cursor = [], None
    while cursor or not found:
        with app.database.reading() as connection:
            one = page(connection, WORKSPACE, PageRequest(limit, cursor), **filters)
        found.append([item.id for item in one.items])
        cursor = one.next_cursor
    return found


def test_a_page_ends_with_the_item_that_fills_it_and_none_is_missed(each_app):
    megabytes = [9, 0, 3, 3, 0, 0]
    ids = [each_app.submit().id for _ in megabytes][::-1]
    with each_app.database.writing() as connection:
        for id, size in zip(ids, megabytes, strict=True):
            warnings = [Notice(code="long", message="x" * size * MEGABYTE)]
            connection.execute(
                jobs_table.update().filter_by(id=id), {"warnings": warnings}
            )
    assert pages(each_app, jobs.page, status=None) == [ids[:1], ids[1:4], ids[4:]]
    by_two = [ids[:1], ids[1:3], ids[3:5], ids[5:]]
    assert pages(each_app, jobs.page, limit=2, status="queued") == by_two
    assert pages(each_app, jobs.page, status="failed") == [[]]


def test_large_requests_end_a_page_of_jobs(each_app):
    posted = json.dumps({"exclude": ["x" * 3 * MEGABYTE]})
    each_app.submissions = replace(each_app.submissions, posted=posted)
    ids = [each_app.submit().id for _ in range(3)][::-1]
    assert pages(each_app, jobs.page, status=None) == [ids[:2], ids[2:]]


def test_a_page_of_wide_datasets_reads_only_those_that_it_holds(each_app):
    narrow = each_app.upload()
    profile = narrow.files.profile
    profile = profile.model_copy(update={"columns": profile.columns[:1] * 10_000})
    files = narrow.files.model_copy(update={"profile": profile})
    wide = replace(narrow, document=files.model_dump_json())
    with each_app.database.writing() as connection:
        for number in range(20):
            row = vars(wide) | {"id": f"{wide.id}{number}"}
            connection.execute(datasets_table.insert(), row)
    tracemalloc.start()
    try:
        page = each_app.datasets.page(WORKSPACE, EVERYTHING)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 1 <= len(page.items) <= 4
    assert page.next_cursor == page.items[-1].id
    assert peak < 100 * MEGABYTE


def test_versions_are_all_listed_however_short_the_pages_are(app, monkeypatch):
    ids = [app.train().id for _ in range(2)]
    monkeypatch.setattr(repository, "_PAGE_BYTES", 1)
    assert pages(app, models.page, name="churn", dataset_id=None) == [ids[1:], ids[:1]]
    with app.database.reading() as connection:
        assert models.versions(connection, WORKSPACE, "churn", 1000) == [2, 1]
