"""Streams a multipart upload straight into the folder that will be stored."""

import asyncio
from pathlib import Path
from typing import BinaryIO

import orjson
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from app.api.bodies import limit_body
from app.errors import InvalidInputError, MalformedError, UnsupportedTypeError
from app.limits import MAX_JSON_BYTES
from app.services.datasets import Upload
from app.services.names import DisplayName
from app.spec.base import Strict, suggest
from app.storage.datasets import ORIGINAL
from app.tabular.options import ReadOptions

_FIELDS = ("file", "name", "options")
_BYTES_PER_WRITE = 2**20


class _Options(Strict, ReadOptions, frozen=True):
    pass


class _Form(Strict):
    name: DisplayName | None
    options: _Options


class _MultipartHandler:
    """The parser's callbacks: `file` goes to disk, and the other fields to memory."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._header = [b"", b""]
        self._current = ""
        self.fields: dict[str, bytearray] = {}
        self.filename = ""
        self.complete = False

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": lambda: setattr(self, "_current", ""),
                "on_header_field": lambda data, i, j: self._on_header(0, data[i:j]),
                "on_header_value": lambda data, i, j: self._on_header(1, data[i:j]),
                "on_header_end": self._on_header_end,
                "on_part_data": self._on_data,
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def _on_header(self, side: int, text: bytes) -> None:
        self._header[side] += text

    def _on_header_end(self) -> None:
        (header, value), self._header = self._header, [b"", b""]
        if header.lower() != b"content-disposition":
            return
        options = parse_options_header(value)[1]
        field = self._current = options.get(b"name", b"").decode(errors="replace")
        if field not in _FIELDS:
            raise _invalid(field, f"Unknown field '{field}'. {suggest(field, _FIELDS)}")
        if field in self.fields:
            raise _invalid(field, f"The field '{field}' came twice. Send it once.")
        self.fields[field] = bytearray()
        if field == "file":
            if b"filename" not in options:
                raise _invalid(
                    field, "'file' is text. Send a file: curl -F file=@x.csv"
                )
            self.filename = options[b"filename"].decode(errors="replace")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._current == "file":
            self._file.write(memoryview(data)[start:end])
        elif self._current:
            self.fields[self._current] += data[start:end]
            if len(self.fields[self._current]) > MAX_JSON_BYTES:
                limit = f"{MAX_JSON_BYTES:,} bytes"
                raise _invalid(
                    self._current, f"'{self._current}' is over {limit} long."
                )


async def receive_upload(request: Request, staging: Path, limit: int) -> Upload:
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        detail = "Send the table as multipart/form-data: curl -F file=@table.csv"
        raise UnsupportedTypeError("unsupported_media_type", detail)
    advice = "Compress it, or raise COVEY_MAX_UPLOAD_MB."
    body = Request(
        request.scope, limit_body(request.scope, request.receive, limit, advice)
    )
    with (staging / ORIGINAL).open("wb") as file:
        parts = _MultipartHandler(file)
        try:
            await _feed(body, parts.parser(options[b"boundary"]))
        except FormParserError as error:
            detail = f"The multipart body is broken: {error}"
            raise MalformedError("malformed_upload", detail) from None
    if not parts.complete:
        detail = "The multipart body ends before its closing boundary. Send it again."
        raise MalformedError("malformed_upload", detail)
    if "file" not in parts.fields:
        raise _invalid("file", "The field 'file' is required: curl -F file=@table.csv")
    form = _read_form(parts.fields)
    read_options = ReadOptions(**form.options.model_dump(exclude_unset=True))
    return Upload(staging, parts.filename, form.name, read_options)


async def _feed(body: Request, parser: MultipartParser) -> None:
    """Parse and write on a thread, since a busy disk can block for a long time."""

    def write(chunks: list[bytes]) -> None:
        for chunk in chunks:
            parser.write(chunk)

    chunks, size = [], 0
    async for chunk in body.stream():
        chunks.append(chunk)
        size += len(chunk)
        if (
            size >= _BYTES_PER_WRITE or not chunk
        ):  # The stream ends with an empty chunk.
            await asyncio.to_thread(write, chunks)
            chunks, size = [], 0


def _read_form(fields: dict[str, bytearray]) -> _Form:
    try:
        options = orjson.loads(fields.get("options") or b"{}")
    except orjson.JSONDecodeError as error:
        raise _invalid("options", f"'options' is not JSON: {error}.") from None
    name = fields.get("name", b"").decode(errors="replace")
    form = {"name": name or None, "options": options}
    try:
        return _Form.model_validate(form)
    except ValidationError as error:
        faults = [f | {"loc": ("body", *f["loc"])} for f in error.errors()]
        raise RequestValidationError(faults, body=form) from None


def _invalid(field: str, detail: str) -> InvalidInputError:
    return InvalidInputError("invalid_request", detail, (field,))
