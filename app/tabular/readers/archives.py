"""Zip archives: telling a workbook from a folder of files, and finding its table."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from app.errors import InvalidInputError, Notice
from app.tabular.parsing.text import quote
from app.tabular.readers.content import FileContent
from app.tabular.readers.encoding import HEAD_BYTES
from app.tabular.readers.source import no_rows_error, too_large_error, unreadable_error
from app.tabular.readers.unsupported import password_error, unsupported_error

_WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb"}
_DOCUMENT_PARTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "index/document.iwa": "a document of Apple's Numbers or Pages",
}
_CLUTTER = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|~\$|_[^./]*$|thumbs\.db$|desktop\.ini$)|\.crc$",
    re.IGNORECASE,
)
_NOTES = re.compile(
    r"(^|/)(read_?me|licen[cs]e|copying)[^/]*$|\.(md|pdf|html?|docx?|rtf|names)$",
    re.IGNORECASE,
)
_TABLE = re.compile(
    r"\.([ct]sv|tab|data?|parquet|pq|arrows?|feather|ipc|xls[xmb]?|ods|jsonl|ndjson)"
    r"(\.(gz|bz2|xz|zst))?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Member:
    """The file of an archive that is to be read."""

    name: str
    by_option: bool  # Whether it takes the `sheet` option to find it again.
    notices: list[Notice] = field(default_factory=list)


class ZipArchive:
    """A zip file, which is within the size limit even when unpacked."""

    def __init__(self, content: FileContent) -> None:
        self.content = content
        with self._open() as archive:
            parts = archive.infolist()
        if sum(part.file_size for part in parts) > content.max_bytes:
            raise too_large_error(content.max_bytes)
        if any(part.flag_bits & 1 for part in parts):
            raise password_error("zip archive")
        # `zipfile` would unpack a block of any other method whole, however large.
        if {part.compress_type for part in parts} - {0, zipfile.ZIP_DEFLATED}:
            raise unsupported_error("a zip archive that is not compressed by Deflate")
        self._names = [part.filename for part in parts if part.file_size]

    def workbook_kind(self) -> str | None:
        """The extension of the workbook that this is. Refuses other documents."""
        names = {name.lower().replace("\\", "/") for name in self._names}
        for part in names & _WORKBOOK_PARTS.keys():
            return _WORKBOOK_PARTS[part]
        for part in names & _DOCUMENT_PARTS.keys():
            raise unsupported_error(_DOCUMENT_PARTS[part])
        if "mimetype" not in self._names:
            return None
        with self._open() as archive, archive.open("mimetype") as media_type:
            if b"opendocument.spreadsheet" not in media_type.read(100):
                raise unsupported_error("a document, and no spreadsheet")
        # LibreOffice encrypts the whole document as one part.
        if "encrypted-package" in names:
            raise password_error("workbook")
        return "ods"

    def choose(self, wanted: str | int | None, earlier: str | int | None) -> Member:
        """The member that the `sheet` option names, or else the only table."""
        files = [name for name in self._names if not _CLUTTER.search(name)]
        others = [name for name in files if not _NOTES.search(name)] or files
        tables = [name for name in others if _TABLE.search(name)] or others
        if not tables:
            raise no_rows_error()
        if isinstance(wanted, str) and wanted in files:
            return Member(wanted, by_option=True)
        if len(tables) == 1:
            message = (
                f"Read {quote(tables[0])}, of {_listed(others)} in the archive. The "
                "`sheet` option chooses another."
            )
            notice = Notice(code="sheet_chosen", message=message)
            return Member(tables[0], False, [notice] * (len(others) > 1))
        if isinstance(wanted, int) and wanted in range(len(tables)):
            return Member(tables[wanted], by_option=True)
        if wanted is None and isinstance(earlier, str) and earlier in tables:
            return Member(earlier, by_option=True)
        raise InvalidInputError(
            "several_tables" if wanted is None else "unknown_sheet",
            f"The archive holds {len(tables):,} tables: {_listed(tables)}. Name one of "
            "them in the `sheet` option.",
            ("options", "sheet"),
        )

    def extract(self, name: str) -> FileContent:
        with self._open() as archive, archive.open(name) as member:
            return self.content.holding(iter(partial(member.read, HEAD_BYTES), b""))

    @contextmanager
    def _open(self) -> Iterator[zipfile.ZipFile]:
        try:
            with self.content.open() as file, zipfile.ZipFile(file) as archive:
                yield archive
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            NotImplementedError,
            ValueError,
            OSError,
        ) as error:
            if getattr(error, "errno", None):  # The disk's fault, and not the file's.
                raise
            raise unreadable_error("a workbook or zip archive", error) from None


def _listed(names: list[str]) -> str:
    return ", ".join(map(quote, names[:20])) + " and more" * (len(names) > 20)
