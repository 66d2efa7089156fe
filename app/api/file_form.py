"""Parses the multipart form in which a file is sent: `file`, `name` and `options`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from app.api.formats import FORM
from app.api.read_options import DatasetRequest, parse_fields
from app.errors import InvalidInputError, MalformedError, UnsupportedTypeError
from app.limits import MAX_JSON_BYTES
from app.spec.base import suggest

_FIELDS = ("file", "name", "options")


class FileForm:
    """Takes a body in chunks. Writes `file` out, and keeps the other fields."""

    def __init__(self, content_type: str | bytes | None, file: BinaryIO) -> None:
        kind, parameters = parse_options_header(content_type)
        if kind.lower() != FORM.encode() or not parameters.get(b"boundary"):
            detail = f"Send the table as {FORM}: curl -F file=@table.csv"
            raise UnsupportedTypeError("unsupported_media_type", detail)
        self.filename = ""
        self._file = file
        self._header = [b"", b""]
        self._current = ""
        self._fields: dict[str, bytearray] = {}
        self._complete = False
        with _translating_errors():
            self._parser = self._new_parser(parameters[b"boundary"])

    def write(self, *chunks: bytes) -> None:
        with _translating_errors():
            for chunk in chunks:
                self._parser.write(chunk)

    def finish(self) -> DatasetRequest:
        """The other fields, once the whole body has been written."""
        if not self._complete:
            raise MalformedError(
                "malformed_upload",
                "The multipart body ends before its closing boundary. Send it again.",
            )
        if "file" not in self._fields:
            detail = "The field 'file' is required: curl -F file=@table.csv"
            raise _invalid("file", detail)
        name = self._fields.get("name", b"").decode(errors="replace")
        return parse_fields(self._fields.get("options"), name)

    def _new_parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": lambda: setattr(self, "_current", ""),
                "on_header_field": lambda data, i, j: self._on_header(0, data[i:j]),
                "on_header_value": lambda data, i, j: self._on_header(1, data[i:j]),
                "on_header_end": self._on_header_end,
                "on_part_data": self._on_data,
                "on_end": lambda: setattr(self, "_complete", True),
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
        if field in self._fields:
            raise _invalid(field, f"The field '{field}' came twice. Send it once.")
        self._fields[field] = bytearray()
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
            self._fields[self._current] += data[start:end]
            if len(self._fields[self._current]) > MAX_JSON_BYTES:
                limit = f"{MAX_JSON_BYTES:,} bytes"
                raise _invalid(
                    self._current, f"'{self._current}' is over {limit} long."
                )


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except FormParserError as error:
        detail = f"The multipart body is broken: {error}"
        raise MalformedError("malformed_upload", detail) from None


def _invalid(field: str, detail: str) -> InvalidInputError:
    return InvalidInputError("invalid_request", detail, (field,))
