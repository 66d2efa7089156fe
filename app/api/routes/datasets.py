"""/v1/datasets"""

import hashlib
from itertools import chain
from typing import Annotated

from anyio import to_thread
from fastapi import Query
from fastapi.responses import StreamingResponse

from app.api.access import CurrentCall, IdempotencyKey, guarded_router
from app.api.attachments import attachment
from app.api.formats import ANY_FILE
from app.api.openapi import BINARY, request_body, schema_ref
from app.api.schemas import Dataset, DatasetList, DatasetRows, Paging
from app.api.uploads import receive_upload
from app.limits import MAX_PAGE_ROWS
from app.services.datasets import DownloadFormat, Upload
from app.services.samples import SampleName
from app.settings import MEGABYTE
from app.storage.datasets import ORIGINAL

router = guarded_router("datasets")

_DOWNLOADS = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
# Generated clients read every answer as the first type, and must not take it for text.
_DOCUMENTED = (ANY_FILE, *_DOWNLOADS.values())


@router.post(
    "/v1/datasets",
    status_code=201,
    openapi_extra=request_body({"multipart/form-data": schema_ref("DatasetUpload")}),
)
async def upload_dataset(call: CurrentCall, key: IdempotencyKey = None) -> Dataset:
    """Upload a table. Its format, dialect and column types are read from the file."""
    runtime = call.runtime

    def add(upload: Upload) -> Dataset:
        idempotent = call.idempotent(key, _fingerprint(upload)) if key else None
        return Dataset.of(runtime.datasets.add(call.workspace, upload, idempotent))

    with runtime.backend.store.scratch.folder() as draft:
        limit = runtime.backend.settings.max_upload_mb * MEGABYTE
        upload = await receive_upload(call.request, draft, limit)
        small = (draft / ORIGINAL).stat().st_size < MEGABYTE  # Need not wait its turn.
        limiter = None if small else runtime.ingestions
        return await to_thread.run_sync(add, upload, limiter=limiter)


@router.post("/v1/datasets/samples/{name}", status_code=201)
def add_sample_dataset(
    call: CurrentCall, name: SampleName, key: IdempotencyKey = None
) -> Dataset:
    """Add one of scikit-learn's bundled tables. Its column to predict is `target`."""
    datasets = call.runtime.datasets
    return Dataset.of(datasets.add_sample(call.workspace, name, call.idempotent(key)))


@router.get("/v1/datasets")
def list_datasets(call: CurrentCall, paging: Paging) -> DatasetList:
    """The workspace's datasets, newest first."""
    page = call.runtime.datasets.page(call.workspace, paging)
    items = [Dataset.of(dataset) for dataset in page.items]
    return DatasetList(items=items, next_cursor=page.next_cursor)


@router.get("/v1/datasets/{id}")
def get_dataset(call: CurrentCall, id: str) -> Dataset:
    """A dataset's columns, and how its file was read."""
    return Dataset.of(call.runtime.datasets.get(call.workspace, id))


@router.delete("/v1/datasets/{id}", status_code=204)
def delete_dataset(call: CurrentCall, id: str) -> None:
    """Delete a dataset, unless an unfinished job needs it. Its models go on serving."""
    call.runtime.datasets.delete(call.workspace, id)


@router.get("/v1/datasets/{id}/rows")
def get_dataset_rows(
    call: CurrentCall,
    id: str,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_ROWS)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**53)] = 0,
) -> DatasetRows:
    """Some rows, typed as they are stored. Dates are in ISO 8601."""
    datasets = call.runtime.datasets
    rows = datasets.rows(datasets.get(call.workspace, id), offset, limit)
    return DatasetRows.model_construct(rows=rows)


@router.get(
    "/v1/datasets/{id}/download",
    response_class=StreamingResponse,
    responses={200: {"content": {t: {"schema": BINARY} for t in _DOCUMENTED}}},
)
def download_dataset(
    call: CurrentCall, id: str, format: DownloadFormat = "csv"
) -> StreamingResponse:
    """The whole typed table as a file."""
    dataset = call.runtime.datasets.get(call.workspace, id)
    chunks = call.runtime.datasets.download(dataset, format)
    first = next(chunks)  # Whatever fails this early can still get its own status.
    return StreamingResponse(
        chain([first], chunks),
        media_type=_DOWNLOADS[format],
        headers=attachment(id, dataset.name, format),
    )


def _fingerprint(upload: Upload) -> object:
    with (upload.draft / ORIGINAL).open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return content, upload.filename, upload.name, upload.options
