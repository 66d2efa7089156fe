"""Telling a file's format from its first bytes, since names and media types can lie."""

import re
from pathlib import Path

from app.errors import InvalidInputError
from app.tabular.earlier import NO_EARLIER_FILE, EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.readers.columnar import open_arrow, open_parquet
from app.tabular.readers.content import FileContent
from app.tabular.readers.delimited.opening import open_delimited
from app.tabular.readers.json_records import open_records
from app.tabular.readers.source import RawTable, no_rows_error, unreadable_error
from app.tabular.readers.workbook import open_workbook

_JSON = re.compile(rb'\s*(\[\s*([{\[\]]|$)|\{\s*("|\}))')
_NAMED_JSON = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_NAMED_BINARY = re.compile(r"[./](parquet|xlsx|arrow)(\.stream)?$", re.IGNORECASE)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"BZh91AY": "compressed with bzip2",
    b"SQLite format": "a SQLite database",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
}


def open_table(
    origin: Path | bytes,
    name: str,
    options: ReadOptions,
    max_bytes: int,
    earlier: EarlierFile = NO_EARLIER_FILE,
) -> RawTable:
    """Open a file of any format."""
    content = FileContent(origin, max_bytes, options.encoding)
    head = content.head
    if not head:
        raise no_rows_error()
    if head.startswith(b"PAR1\x15"):
        return open_parquet(content, options)
    if head.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        return open_arrow(content, options)
    if head.startswith(b"PK\x03\x04"):
        return open_workbook(content, options, earlier)
    for magic, what in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise InvalidInputError(
                "unsupported_format",
                f"The file is {what}. Save the table as CSV, xlsx, Parquet or JSON.",
            )
    if named := _NAMED_BINARY.search(name):
        raise unreadable_error(
            named[1].lower(), "it does not start as such a file does."
        )
    if _NAMED_JSON.search(name) or _JSON.match(next(content.utf8(1024))):
        return open_records(content, options)
    return open_delimited(content, options, earlier)
