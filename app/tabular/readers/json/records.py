"""JSON records, as one array or one to a line, read without holding the whole file.

`json.JSONDecoder.raw_decode` parses a record at a time. ijson is no faster, and rejects
the NaN and the integers beyond 64 bits that real files hold.
"""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from app.errors import InvalidInputError
from app.tabular.options import ReadOptions
from app.tabular.readers.content import FileContent
from app.tabular.readers.encoding import bad_encoding_error
from app.tabular.readers.json.frames import RECORDS_FORM, JsonObject, open_frame
from app.tabular.readers.source import (
    MAX_ROW_BYTES,
    RawBatch,
    RawTable,
    check_width,
    no_rows_error,
    too_large_error,
)

_BLOCK_BYTES = 1 << 20
_BATCH_CELLS = 1 << 19
_BETWEEN = re.compile(r"[\s,]*")
_OPENING = re.compile(r'\s*(\{\s*"(?:rows|records|data)"\s*:\s*)?\[')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def open_records(content: FileContent, options: ReadOptions) -> RawTable:
    options = options.model_copy(update={"encoding": content.encoding})
    keys: JsonObject = {}
    count = 0
    for record in _records(content):
        count += 1
        if count == 1 and _is_whole_table(content, record):
            return open_frame(record, options, content.max_bytes)
        if not record.keys() <= keys.keys():
            keys.update(record)
            check_width(len(keys))
    if not keys:
        raise no_rows_error()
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
    return RawTable(names, batches, options, has_nulls=True)


def _is_whole_table(content: FileContent, first: JsonObject) -> bool:
    """Whether the file is one object, which holds a table and is not just a row."""
    values = first.values()
    has_rows = any(type(v) is list and v and type(v[0]) in (list, dict) for v in values)
    return (
        bool(first)
        and (has_rows or all(type(value) in (list, dict) for value in values))
        and not _OPENING.match(next(content.utf8(1024)).decode(errors="replace"))
        and next(islice(_records(content), 1, None), None) is None
    )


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
                    if block is not None and _is_cut_off(error):
                        raise _too_long(line) from None
                    where = line + error.lineno - 1
                    raise _invalid(
                        f"Line {where} is not valid JSON: {error.msg}."
                    ) from None
                if type(record) is not dict:
                    where = line + text.count("\n", 0, position)
                    raise _invalid(
                        f"Line {where} has a row that is no object. {RECORDS_FORM}"
                    )
                if escapes:
                    json.dumps(record, ensure_ascii=False).encode()
                yield record
                position = end
            if len(text) - position > 2 * MAX_ROW_BYTES:
                break
    except UnicodeDecodeError as error:
        where = line + text.count("\n") + error.object.count(b"\n", 0, error.start)
        raise bad_encoding_error(content.encoding, f"Line {where}") from None
    except UnicodeError:
        raise bad_encoding_error(content.encoding, "The file") from None
    except RecursionError, ValueError:
        raise _invalid(
            "The JSON is nested too deeply, or has an endless number."
        ) from None
    if "".join(text[position:].split()) != closing:
        where = line + text.count("\n", 0, position)
        raise _invalid(
            f"The list of rows does not end properly at line {where}. {RECORDS_FORM}"
        )


def _is_cut_off(error: json.JSONDecodeError) -> bool:
    """Whether the text may only have ended too soon."""
    return error.pos > len(error.doc) - 8 or error.msg.startswith("Unterminated")


def _too_long(line: int) -> InvalidInputError:
    return _invalid(
        f"The object at line {line} is longer than {MAX_ROW_BYTES >> 20} MB. Only "
        f"smaller tables can be sent as one object. {RECORDS_FORM}"
    )


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError("invalid_json", detail)
