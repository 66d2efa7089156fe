"""A request that holds rows, and the parser of Covey's own JSON and table bodies."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from app.api.file_form import FileForm
from app.api.formats import (
    FORM,
    JSON,
    RawResponse,
    media_types,
    parse_json,
    write_json,
    write_table,
)
from app.errors import InvalidInputError
from app.serving.cache import LoadedModel
from app.serving.predictions import Predictions, read_json, read_table
from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.rows.reader import RowReader, Rows


@dataclass(slots=True)
class RawRequest:
    headers: dict[bytes, bytes]
    body: bytes
    # What a compressed table may grow to, in bytes.
    unpacked_limit: int
    options: ReadOptions | None  # from the query


ResponseWriter = Callable[[LoadedModel, Predictions], RawResponse]
# A request's rows, or a table's batches yet to be read.
ParsedRequest = tuple[Rows | Iterable[Rows], ResponseWriter]
RequestParser = Callable[[LoadedModel, RawRequest], ParsedRequest]


def read(loaded: LoadedModel, raw: RawRequest) -> ParsedRequest:
    """The `RequestParser` for Covey's own JSON and table bodies."""
    headers, model = raw.headers, loaded.model
    sent, wanted = media_types(headers.get(b"content-type"), headers.get(b"accept"))
    write = write_json if wanted == JSON else partial(write_table, wanted)
    if sent == JSON:
        return read_json(model.reader, json_body(raw)), write
    return table_body(model.reader, model.training_file, raw, sent), write


def read_batches(raw: RawRequest, reader: RowReader) -> Iterable[Rows]:
    """The same bodies, for other columns than a model's."""
    sent, _ = media_types(raw.headers.get(b"content-type"), None)
    if sent == JSON:
        return [read_json(reader, json_body(raw))]
    return table_body(reader, EarlierFile(), raw, sent)


def json_body(raw: RawRequest) -> Any:
    if raw.options is not None:
        raise InvalidInputError(
            "invalid_request",
            "'options' say how to read a file, and this body is taken for JSON rows. "
            "Leave them out, or give the file's Content-Type, such as text/csv.",
            ("options",),
        )
    return parse_json(raw.body)


def table_body(
    reader: RowReader, earlier: EarlierFile, raw: RawRequest, sent: str
) -> Iterator[Rows]:
    """The rows of a file, bare or in a form. It is parsed only as they are taken."""
    content, name, options = raw.body, sent, raw.options
    if sent == FORM:
        file = io.BytesIO()
        form = FileForm(raw.headers[b"content-type"], file)
        form.write(raw.body)
        in_form = form.finish().options
        if options is not None and in_form != ReadOptions():
            detail = "'options' came in the query and in the form. Send them once."
            raise InvalidInputError("invalid_request", detail, ("options",))
        content, name, options = file.getvalue(), form.filename, options or in_form
    options = options or ReadOptions()
    yield from read_table(reader, earlier, content, name, options, raw.unpacked_limit)
