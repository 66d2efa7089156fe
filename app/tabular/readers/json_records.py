"""JSON records, as one array or one to a line, read without holding the whole file.

`json.JSONDecoder.raw_decode` parses a record at a time. ijson is no faster, and rejects
the NaN and the integers beyond 64 bits that real files hold.
"""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from app.errors import InvalidInputError
from app.tabular.options import ReadOptions
from app.tabular.readers.content import FileContent, bad_encoding_error
from app.tabular.readers.source import (
    MAX_ROW_BYTES,
    RawBatch,
    RawTable,
    check_width,
    no_rows_error,
    too_large_error,
)

JsonObject = dict[str, Any]

_BLOCK_BYTES = 1 << 20
_BATCH_CELLS = 1 << 19
_BETWEEN = re.compile(r"[\s,]*")
_OPENING = re.compile(r'\s*(\{\s*"(?:rows|records|data)"\s*:\s*)?\[')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_FORM = (
    'Send an array of objects, or one object to a line: {"age": 39, "city": "Oslo"}.'
)


def open_records(content: FileContent, options: ReadOptions) -> RawTable:
    keys: JsonObject = {}
    count = 0
    for record in _records(content):
        count += 1
        if not record.keys() <= keys.keys():
            keys.update(record)
            check_width(len(keys))
    if not keys:
        raise no_rows_error()
    if count == 1 and any(isinstance(value, list | dict) for value in keys.values()):
        raise _invalid(f"The file is one nested object, not a list of rows. {_FORM}")
    if count * len(keys) > content.max_bytes:
        raise too_large_error(content.max_bytes)
    names = list(keys)

    def batch(records: list[JsonObject], first: int) -> RawBatch:
        columns = [[record.get(name) for record in records] for name in names]
        return RawBatch(columns, lambda row: f"record {first + row}")

    def batches() -> Iterator[RawBatch]:
        first, records = 1, []
        size = min(_BATCH_CELLS // len(names), count * (16 << 20) // total) + 1
        for record in _records(content):
            records.append(record)
            if len(records) == size:
                yield batch(records, first)
                first, records = first + size, []
        if records:
            yield batch(records, first)

    total = sum(map(len, content.blocks(_BLOCK_BYTES)))
    options = options.model_copy(update={"encoding": content.encoding})
    return RawTable(names, batches, options)


def _records(content: FileContent) -> Iterator[JsonObject]:
    blocks = codecs.iterdecode(content.utf8(_BLOCK_BYTES), "utf-8")
    decode = json.JSONDecoder().raw_decode
    text, position, line = "", 0, 1
    closing: str | None = None
    try:
        for block in chain(blocks, [None]):
            line += text.count("\n", 0, position)
            text, position = text[position:] + (block or ""), 0
            if closing is None:
                opening = _OPENING.match(text)
                closing = "" if not opening else "]}" if opening[1] else "]"
                position = opening.end() if opening else 0
            escapes = _SURROGATE.search(text)
            while (position := _skip(text, position)) < len(text) and text[
                position
            ] != "]":
                try:
                    record, end = decode(text, position)
                except json.JSONDecodeError as error:
                    if block is not None and len(text) - position < MAX_ROW_BYTES:
                        break  # The record may go on in the next block.
                    where = line + error.lineno - 1
                    raise _invalid(
                        f"Line {where} is not valid JSON: {error.msg}."
                    ) from None
                if type(record) is not dict:
                    where = line + text.count("\n", 0, position)
                    raise _invalid(f"Line {where} has a row that is no object. {_FORM}")
                if escapes:
                    json.dumps(record, ensure_ascii=False).encode()
                yield record
                position = end
            if len(text) - position > 2 * MAX_ROW_BYTES:
                break
    except UnicodeError:
        raise bad_encoding_error(content.encoding, "The file") from None
    except RecursionError, ValueError:
        raise _invalid(
            "The JSON is nested too deeply, or has an endless number."
        ) from None
    if "".join(text[position:].split()) != closing:
        where = line + text.count("\n", 0, position)
        raise _invalid(
            f"The list of rows does not end properly at line {where}. {_FORM}"
        )


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError("invalid_json", detail)
