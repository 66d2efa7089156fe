"""A file's bytes: unpacked within a limit, and as UTF-8 whatever their encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import mmap
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from app.tabular.readers.encoding import (
    HEAD_BYTES,
    bad_encoding_error,
    find_encoding,
    is_still_encoding,
)
from app.tabular.readers.source import too_large_error, unreadable_error

_COMPRESSIONS: dict[str, tuple[re.Pattern[bytes], Callable[[Any], Any]]] = {
    "gzip": (re.compile(rb"\x1f\x8b"), gzip.open),
    "bzip2": (re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"), bz2.open),
    "xz": (re.compile(rb"\xfd7zXZ\0"), lzma.open),
    "Zstandard": (re.compile(rb"(\(\xb5/\xfd|[P-_]\*M\x18)"), zstd.open),
}
# These are for host names, and take minutes to decode a megabyte.
_QUADRATIC_CODECS = ("idna", "punycode")
_UNPACKING_FAILURES = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)


@dataclass(frozen=True)
class FileContent:
    """A file on disk or in memory, which may be compressed."""

    origin: Path | bytes | pa.Buffer
    max_bytes: int
    named_encoding: str | None = None
    earlier_encoding: str | None = None  # That of an earlier file of its kind.
    container: FileContent | None = None  # What it was unpacked from.

    def open(self) -> pa.NativeFile:
        """The bytes as they are stored. See `unpacked`."""
        if isinstance(self.origin, Path):
            return pa.OSFile(str(self.origin))
        return pa.BufferReader(self.origin)

    @property
    def as_sent(self) -> FileContent:
        return self.container.as_sent if self.container else self

    @cached_property
    def compression(self) -> str | None:
        with self.open() as file:
            start = file.read(10)
        found = (name for name, (x, _) in _COMPRESSIONS.items() if x.match(start))
        return next(found, None)

    def blocks(self, size: int) -> Iterator[bytes]:
        """The unpacked bytes."""
        with ExitStack() as stack:
            origin = self.origin
            stream = stack.enter_context(
                io.BytesIO(origin) if isinstance(origin, bytes) else self.open()
            )
            if self.compression:
                stream = stack.enter_context(_COMPRESSIONS[self.compression][1](stream))
            total = 0
            try:
                while block := stream.read(size):
                    total += len(block)
                    if total > self.max_bytes:
                        raise too_large_error(self.max_bytes)
                    yield block
            except _UNPACKING_FAILURES as error:
                if not self.compression or getattr(error, "errno", None):
                    raise
                raise unreadable_error(self.compression, error) from None

    def unpacked(self) -> Self:
        """The same content, in which a reader can seek."""
        return self.holding(self.blocks(HEAD_BYTES)) if self.compression else self

    def holding(self, blocks: Iterable[bytes]) -> Self:
        """Other content. Its file has no name, so it goes with its last reader."""
        sent = self.as_sent.origin
        # Beside an upload there is room for it, whereas `/tmp` may be in memory.
        folder = sent.parent if isinstance(sent, Path) else None
        with tempfile.TemporaryFile(dir=folder) as file:
            file.writelines(blocks)
            file.flush()
            if not file.tell():
                return replace(self, origin=b"", container=self)
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return replace(self, origin=pa.py_buffer(mapped), container=self)

    @cached_property
    def head(self) -> bytes:
        return next(self.blocks(HEAD_BYTES), b"")

    @cached_property
    def encoding(self) -> str:
        """The text's encoding: as it was named, or else as its bytes show."""
        if self.named_encoding:
            return self.named_encoding
        earlier = self.earlier_encoding
        if earlier and is_still_encoding(earlier, self.head, self.blocks(HEAD_BYTES)):
            return earlier
        return find_encoding(self.head)

    def utf8(self, size: int) -> Iterator[bytes]:
        """The text in UTF-8, without a byte order mark. Its reader validates it."""
        blocks = self.blocks(size)
        if self.encoding in _QUADRATIC_CODECS:
            raise bad_encoding_error(self.encoding, "The file")
        if self.encoding != "utf-8":
            texts = codecs.iterdecode(blocks, self.encoding)
            blocks = (text.encode() for text in texts)
        try:
            yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
            yield from blocks
        except UnicodeError:
            raise bad_encoding_error(self.encoding, "The file") from None
