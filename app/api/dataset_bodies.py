"""Writes datasets as JSON. Wide ones are written by a child process."""

from collections.abc import Callable

from fastapi import Response

from app.api.access import RequestContext
from app.api.formats import JSON
from app.api.schemas import Dataset, DatasetList
from app.db.datasets import DatasetRecord
from app.db.repository import Page
from app.storage.store import Store

type _Found = DatasetRecord | Page[DatasetRecord]

# Decoding and encoding this much takes a few milliseconds, all with the GIL.
_THREAD_BYTES = 128_000


async def respond(context: RequestContext, query: Callable[[], _Found]) -> Response:
    def write_if_quick() -> bytes | _Found:
        found = query()
        records = found.items if isinstance(found, Page) else [found]
        is_quick = sum(len(record.document) for record in records) <= _THREAD_BYTES
        return _write(context.state.backend.store, found) if is_quick else found

    limiters = context.state.limiters
    # So that requests which wait for a child process do not all hold documents.
    await context.hold(limiters.dataset_descriptions)
    found = await context.run(limiters.queries, lambda _: write_if_quick())
    if isinstance(found, bytes):
        return Response(found, media_type=JSON)
    body = await context.run(limiters.row_pages, lambda isolate: isolate(_write, found))
    return Response(body, media_type=JSON)


def _write(_: Store, found: _Found) -> bytes:
    if not isinstance(found, Page):
        return Dataset.of(found).model_dump_json().encode()
    items = list(map(Dataset.of, found.items))
    return (
        DatasetList(items=items, next_cursor=found.next_cursor)
        .model_dump_json()
        .encode()
    )
