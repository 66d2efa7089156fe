"""Telling a file's format from its first bytes, since names and media types can lie."""

import re
from pathlib import Path

from app.tabular.earlier import NO_EARLIER_FILE, EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.parsing.text import normalize
from app.tabular.readers.archives import ZipArchive
from app.tabular.readers.columnar.ipc import open_arrow
from app.tabular.readers.columnar.parquet import open_parquet
from app.tabular.readers.content import FileContent
from app.tabular.readers.delimited.opening import open_delimited
from app.tabular.readers.json.records import open_records
from app.tabular.readers.source import RawTable, no_rows_error, unreadable_error
from app.tabular.readers.unsupported import reject_unsupported, unsupported_error
from app.tabular.readers.workbooks.sheets import open_workbook

_JSON = re.compile(rb'\s*(\[\s*([{\[\]]|$)|\{\s*("|\}))')
_NAMED_JSON = re.compile(r"\.(json|jsonl|ndjson)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_NAMED_BINARY = re.compile(r"[./](parquet|xlsx|arrow)(\.stream)?$", re.IGNORECASE)
_ARROW = re.compile(rb"ARROW1\0|\xff\xff\xff\xff|FEA1\0")
_PARQUET = b"PAR1\x15"
_XLS = b"\xd0\xcf\x11\xe0"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


def open_table(
    origin: Path | bytes,
    name: str,
    options: ReadOptions,
    max_bytes: int,
    earlier: EarlierFile = NO_EARLIER_FILE,
) -> RawTable:
    """Open a file of any format."""
    normalized = {
        name: list(dict.fromkeys(map(normalize, texts)))
        for name in ("missing", "not_missing", "case_sensitive")
        if (texts := getattr(options, name))
    }
    options = options.model_copy(update=normalized) if normalized else options
    content = FileContent(origin, max_bytes, options.encoding, earlier.options.encoding)
    return _open(content, name, options, earlier)


def is_plain_text(content: bytes) -> bool:
    """Whether a file is read as it is, so that its size bounds the work."""
    is_binary = content.startswith((_PARQUET, _XLS, *_ZIP)) or _ARROW.match(content)
    return not is_binary and not FileContent(content, len(content)).compression


def _open(
    content: FileContent,
    name: str,
    options: ReadOptions,
    earlier: EarlierFile,
    *,
    in_archive: bool = False,
) -> RawTable:
    head = content.head
    if not head:
        raise no_rows_error()
    if head.startswith(_PARQUET):
        return open_parquet(content.unpacked(), options, earlier)
    if _ARROW.match(head):
        return open_arrow(content.unpacked(), options, earlier)
    if head.startswith(_XLS):
        return open_workbook(content, "xls", options, earlier)
    if head.startswith(_ZIP):
        archive = ZipArchive(content.unpacked())
        if kind := archive.workbook_kind():
            return open_workbook(archive.content, kind, options, earlier)
        if in_archive:
            raise unsupported_error("a zip archive inside another")
        return _open_member(archive, options, earlier)
    if content.compression and FileContent(head, content.max_bytes).compression:
        raise unsupported_error("compressed twice")
    reject_unsupported(head)
    if named := _NAMED_BINARY.search(name):
        raise unreadable_error(
            named[1].lower(), "it does not start as such a file does."
        )
    if _NAMED_JSON.search(name) or _JSON.match(next(content.utf8(1024))):
        return open_records(content, options)
    return open_delimited(content, options, earlier)


def _open_member(
    archive: ZipArchive, options: ReadOptions, earlier: EarlierFile
) -> RawTable:
    """Where `sheet` chooses the member, it cannot also choose that one's sheet."""
    member = archive.choose(options.sheet, earlier.options.sheet)
    if member.by_option:
        options = options.model_copy(update={"sheet": None})
    content = archive.extract(member.name)
    table = _open(content, member.name, options, earlier, in_archive=True)
    if member.by_option:
        table.options = table.options.model_copy(update={"sheet": member.name})
    table.notices[:0] = member.notices
    return table
