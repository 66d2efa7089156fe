"""/v1/models/{ref}/export"""

import os
from collections.abc import Iterator
from typing import Annotated, BinaryIO

from anyio import CapacityLimiter, to_thread
from fastapi import Query
from fastapi.responses import StreamingResponse

from app.api.access import CurrentRequest, guarded_router
from app.api.attachments import attachment
from app.api.formats import ANY_FILE
from app.api.openapi import BINARY
from app.api.routes.models import Ref
from app.services.exports import ExportFormat, export
from app.settings import MEGABYTE

router = guarded_router("models")

# Exports wait only for each other, so a long one holds up no other kind of request.
_EXPORTERS = CapacityLimiter(2)


@router.get(
    "/v1/models/{ref}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {ANY_FILE: {"schema": BINARY}}}},
)
async def export_model(
    context: CurrentRequest,
    ref: Ref,
    format: Annotated[
        ExportFormat,
        Query(
            description="`joblib` opens wherever Covey is installed; `onnx` needs none."
        ),
    ] = "joblib",
) -> StreamingResponse:
    """The whole model as a file that takes raw columns and works without a server."""
    state = context.state
    loaded = await state.lookups.model(context.workspace, ref)
    file = await to_thread.run_sync(
        export, loaded, format, state.backend.store.scratch, limiter=_EXPORTERS
    )
    record = loaded.record
    headers = attachment(record.id, f"{record.name}-{record.version}", format)
    headers["Content-Length"] = str(os.fstat(file.fileno()).st_size)
    return StreamingResponse(_chunks(file), headers=headers, media_type=ANY_FILE)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(MEGABYTE):
            yield chunk
