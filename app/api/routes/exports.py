"""/v1/models/{ref}/export"""

import os
from functools import partial
from typing import Annotated, BinaryIO

from fastapi import Query
from fastapi.responses import StreamingResponse

from app.api.access import CurrentRequest, guarded_router
from app.api.attachments import attachment
from app.api.formats import ANY_FILE
from app.api.openapi import BINARY
from app.api.routes.models import Ref
from app.db.models import ModelRecord
from app.services.exports import ExportFormat, export
from app.serving.cache import LoadedModel
from app.settings import MEGABYTE

router = guarded_router("models")

# An export may need more than other requests, in proportion to its model.
_MEMORY_PER_BYTE = 4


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

    async def write(loaded: LoadedModel) -> tuple[ModelRecord, BinaryIO]:
        record = loaded.record
        return record, await context.run(
            state.limiters.analyses,
            partial(export, record, format, state.backend.store.scratch),
            extra_bytes=_MEMORY_PER_BYTE * record.artifact.size_bytes,
        )

    await context.hold(state.limiters.downloads)
    loaded = await state.lookups.model(context.workspace, ref)
    record, file = await state.lookups.using_file(ref, loaded, write)
    context.close_when_sent(file)
    headers = attachment(record.id, f"{record.name}-{record.version}", format)
    headers["Content-Length"] = str(os.fstat(file.fileno()).st_size)
    return StreamingResponse(
        iter(partial(file.read, MEGABYTE), b""), headers=headers, media_type=ANY_FILE
    )
