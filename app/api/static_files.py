"""Sends the files that need no key from one copy in memory.

Anyone may open many downloads and read none, so one holds no open file and no copy.
"""

import os
from collections.abc import AsyncIterator, Mapping
from functools import lru_cache
from pathlib import Path

from fastapi.responses import FileResponse, Response, StreamingResponse
from starlette.staticfiles import PathLike, StaticFiles
from starlette.types import Scope

_PIECE_BYTES = 65_536


class CachedFiles(StaticFiles):
    def file_response(
        self,
        full_path: PathLike,
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        if not isinstance(response, FileResponse):  # The client's copy is current.
            return response
        del response.headers["accept-ranges"]
        content = _read(Path(full_path), response.headers["etag"])
        return shared_response(content, response.headers)


def shared_response(content: bytes, headers: Mapping[str, str]) -> Response:
    async def pieces() -> AsyncIterator[bytes]:
        for start in range(0, len(content), _PIECE_BYTES):
            yield content[start : start + _PIECE_BYTES]

    length = {"content-length": str(len(content))}
    return StreamingResponse(pieces(), headers={**headers, **length})


@lru_cache(maxsize=512)
def _read(path: Path, _etag: str) -> bytes:
    """The ETag changes with the file, so an edited file is read again."""
    return path.read_bytes()
