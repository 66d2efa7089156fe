"""/v1/datasets"""

import asyncio
import hashlib
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from app.api import dataset_bodies
from app.api.access import (
    CurrentRequest,
    IdempotencyKey,
    RequestContext,
    guarded_router,
)
from app.api.admission import call_limits
from app.api.attachments import attachment
from app.api.formats import ANY_FILE, FORM, JSON
from app.api.openapi import BINARY, request_body, schema_ref
from app.api.read_options import DatasetRequest
from app.api.schemas import Dataset, DatasetList, DatasetRows, Paging, Searching
from app.api.uploads import receive_upload, staging_folder
from app.db.datasets import DatasetRecord
from app.isolation.pool import Isolate
from app.limits import MAX_PAGE_ROWS
from app.services.dataset_reading import DownloadFormat, csv_pieces, parquet_pieces
from app.services.datasets import Upload
from app.services.descriptions import DescriptionRequest
from app.services.samples import SampleName
from app.settings import MEGABYTE
from app.storage.datasets import ORIGINAL
from app.tabular.readers.formats import is_plain_text

router = guarded_router("datasets")

_DOWNLOADS = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
# Generated clients read every response as the first type, which must not be text.
_DOCUMENTED = (ANY_FILE, *_DOWNLOADS.values())


@router.post(
    "/v1/datasets",
    status_code=201,
    openapi_extra=request_body({FORM: schema_ref("DatasetUpload")}),
)
async def upload_dataset(
    context: CurrentRequest, key: IdempotencyKey = None
) -> Dataset:
    """Upload a table. Its format, dialect and column types are read from the file."""
    state = context.state

    def add(upload: Upload, isolate: Isolate) -> DatasetRecord:
        idempotent = context.idempotent(key, _fingerprint(upload)) if key else None
        return state.datasets.add(context.workspace, upload, idempotent, isolate)

    async with staging_folder(context) as staging:
        limit = state.backend.settings.max_upload_mb * MEGABYTE
        upload = await receive_upload(context.request, staging, limit)
        return await _ingest(context, upload, add)


@router.post("/v1/datasets/samples/{name}", status_code=201)
async def add_sample_dataset(
    context: CurrentRequest, name: SampleName, key: IdempotencyKey = None
) -> Dataset:
    """Add one of scikit-learn's bundled tables. Its column to predict is `target`."""
    state, idempotent = context.state, context.idempotent(key)
    add = partial(state.datasets.add_sample, context.workspace, name, idempotent)
    return Dataset.of(await context.run(state.limiters.quick_tasks, add))


@router.post("/v1/datasets/{id}/reread", status_code=201)
async def reread_dataset(
    context: CurrentRequest, id: str, body: DatasetRequest, key: IdempotencyKey = None
) -> Dataset:
    """Make a new dataset, as if this one's file were uploaded again with `options`.

    No option is carried over. The name is, unless `name` gives another.
    """
    state, workspace = context.state, context.workspace
    datasets, idempotent = state.datasets, context.idempotent(key, body)

    def add(upload: Upload, isolate: Isolate) -> DatasetRecord:
        return datasets.add(workspace, upload, idempotent, isolate)

    # A repeat is answered even if the old dataset has been deleted since.
    if earlier := await asyncio.to_thread(datasets.replay, workspace, idempotent):
        return Dataset.of(earlier)
    async with staging_folder(context) as staging:
        upload = await asyncio.to_thread(
            datasets.stage_again, workspace, id, staging, body.name, body.options
        )
        return await _ingest(context, upload, add)


@router.get("/v1/datasets", response_model=DatasetList)
async def list_datasets(
    context: CurrentRequest, paging: Paging, search: Searching
) -> Response:
    """The workspace's datasets, newest first."""
    page = partial(context.state.datasets.page, context.workspace, paging, search)
    return await dataset_bodies.respond(context, page)


@router.get("/v1/datasets/{id}", response_model=Dataset)
async def get_dataset(context: CurrentRequest, id: str) -> Response:
    """A dataset's columns, and how its file was read."""
    get = partial(context.state.datasets.get, context.workspace, id)
    return await dataset_bodies.respond(context, get)


@router.patch("/v1/datasets/{id}", response_model=Dataset)
async def describe_dataset(
    context: CurrentRequest, id: str, body: DescriptionRequest
) -> Response:
    """Set a dataset's description or tags."""
    describe = partial(context.state.datasets.describe, context.workspace, id, body)
    return await dataset_bodies.respond(context, describe)


@router.delete("/v1/datasets/{id}", status_code=204)
def delete_dataset(context: CurrentRequest, id: str) -> None:
    """Delete a dataset, unless an unfinished job needs it. Its models go on serving."""
    context.state.datasets.delete(context.workspace, id, context.key_name)


@router.get("/v1/datasets/{id}/rows", response_model=DatasetRows)
async def get_dataset_rows(
    context: CurrentRequest,
    id: str,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_ROWS)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**53)] = 0,
) -> Response:
    """Some rows, typed as they are stored. Dates are in ISO 8601."""
    state = context.state
    read = partial(state.datasets.rows_json, context.workspace, id, offset, limit)
    rows = await context.run(state.limiters.row_pages, read, answer_bytes=len)
    return Response(rows, media_type=JSON)


@router.get(
    "/v1/datasets/{id}/download",
    response_class=StreamingResponse,
    responses={200: {"content": {t: {"schema": BINARY} for t in _DOCUMENTED}}},
)
async def download_dataset(
    context: CurrentRequest, id: str, format: DownloadFormat = "csv"
) -> StreamingResponse:
    """The whole typed table as a file."""
    state, limiters = context.state, context.state.limiters
    await context.hold(
        limiters.csv_downloads if format == "csv" else limiters.downloads
    )
    dataset = await asyncio.to_thread(state.datasets.get, context.workspace, id)
    chunks = context.close_when_sent(
        state.processes.stream(call_limits(context.request.scope), csv_pieces, dataset)
        if format == "csv"
        else parquet_pieces(state.backend.store, dataset)
    )
    # Whatever fails this early can still get its own status.
    first = await asyncio.to_thread(next, chunks)
    return StreamingResponse(
        chain([first], chunks),
        media_type=_DOWNLOADS[format],
        headers=attachment(id, dataset.name, format),
    )


async def _ingest(
    context: RequestContext,
    upload: Upload,
    add: Callable[[Upload, Isolate], DatasetRecord],
) -> Dataset:
    """A small file does not wait behind large ones, unless it could unpack to one."""
    limiters, path = context.state.limiters, upload.staging / ORIGINAL
    size = path.stat().st_size
    is_small = size < MEGABYTE and is_plain_text(path.read_bytes())
    dataset = await context.run(
        limiters.quick_tasks if is_small else limiters.ingestions,
        partial(add, upload),
        extra_seconds=size // MEGABYTE,
    )
    return Dataset.of(dataset)


def _fingerprint(upload: Upload) -> object:
    with (upload.staging / ORIGINAL).open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return content, upload.filename, upload.name, upload.options
