"""Streams a multipart upload straight into the folder that will be stored."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Request

from app.api.access import RequestContext
from app.api.bodies import limit_body
from app.api.file_form import FileForm
from app.services.datasets import Upload
from app.storage.datasets import ORIGINAL

_BYTES_PER_WRITE = 2**20


@asynccontextmanager
async def staging_folder(context: RequestContext) -> AsyncIterator[Path]:
    """A scratch folder, once it is the workspace's turn to fill one."""
    await context.hold(context.state.limiters.uploads)
    with context.state.backend.store.scratch.folder() as staging:
        try:
            yield staging
        finally:  # Deleting gigabytes takes seconds.
            await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)


async def receive_upload(request: Request, staging: Path, limit: int) -> Upload:
    advice = "Send a compressed file, or raise COVEY_MAX_UPLOAD_MB."
    body = Request(
        request.scope, limit_body(request.scope, request.receive, limit, advice)
    )
    with (staging / ORIGINAL).open("wb") as file:
        form = FileForm(request.headers.get("content-type"), file)
        await _feed(body, form)
    fields = await asyncio.to_thread(form.finish)
    return Upload(staging, form.filename, fields.name, fields.options)


async def _feed(body: Request, form: FileForm) -> None:
    """Parse and write on a thread, since a busy disk can block for a long time."""
    chunks, size = [], 0
    async for chunk in body.stream():
        chunks.append(chunk)
        size += len(chunk)
        # The stream ends with an empty chunk.
        if size >= _BYTES_PER_WRITE or not chunk:
            await asyncio.to_thread(form.write, *chunks)
            chunks, size = [], 0
