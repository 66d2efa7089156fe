"""A file's bytes: unpacked within a limit, and as UTF-8 whatever their encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import math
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

import charset_normalizer
import pyarrow as pa

from app.errors import InvalidInputError
from app.tabular.readers.source import too_large_error, unreadable_error

HEAD_BYTES = 1 << 20

_COMPRESSIONS: dict[str, tuple[re.Pattern[bytes], Callable[[Any], Any]]] = {
    "gzip": (re.compile(rb"\x1f\x8b"), gzip.open),
    "bzip2": (re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"), bz2.open),
    "xz": (re.compile(rb"\xfd7zXZ\0"), lzma.open),
    "Zstandard": (re.compile(rb"(\(\xb5/\xfd|[P-_]\*M\x18)"), zstd.open),
}
_UNPACKING_FAILURES = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)
_NEED_NO_NAME = (None, "ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_DAMAGE = re.compile("[\udc80-\udcff]{1,3}")  # A character, under `surrogateescape`.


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
        """The text's encoding: as it was named, or else as its first megabyte shows."""
        if self.named_encoding:
            return self.named_encoding
        marks = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        earlier = self.earlier_encoding
        if earlier and earlier not in _NEED_NO_NAME and not self.head.startswith(marks):
            return "utf-8" if self._is_utf8_after_all() else earlier
        end = len(self.head)
        if end == HEAD_BYTES:  # After two ASCII bytes, no character is cut in half.
            ends = range(end, 0, -2)
            end = next((e for e in ends if self.head[e - 2 : e].isascii()), end)
        # Only what decodes is asked, not what reads well: by the library's measure of
        # prose, the UTF-8 bytes of `€5` can pass for Windows-1252.
        matches = charset_normalizer.from_bytes(
            self.head[:end],
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            threshold=math.inf,
            preemptive_behaviour=False,
            steps=1,
            chunk_size=16,
        )
        best = max(matches, key=lambda match: match.multi_byte_usage, default=None)
        found = codecs.lookup(best.encoding).name if best is not None else None
        if found in ("cp1252", None) and _is_mostly_utf8(self.head[:end], odds=1):
            return "utf-8"
        if found is None:
            raise bad_encoding_error("UTF-8, UTF-16 or Windows-1252", "The file")
        return found

    def _is_utf8_after_all(self) -> bool:
        """Whether the file is in UTF-8, though an earlier one of its kind was not."""
        if b"\0" in self.head[:64] or b"\x1b$" in self.head:
            return False  # Unmarked UTF-16 and ISO-2022 can be all ASCII.
        telling = (block for block in self.blocks(HEAD_BYTES) if not block.isascii())
        return _is_mostly_utf8(next(telling, b""), odds=10)

    def utf8(self, size: int) -> Iterator[bytes]:
        """The text in UTF-8, without a byte order mark. Its reader validates it."""
        blocks = self.blocks(size)
        if self.encoding != "utf-8":
            texts = codecs.iterdecode(blocks, self.encoding)
            blocks = (text.encode() for text in texts)
        try:
            yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
            yield from blocks
        except UnicodeError:
            raise bad_encoding_error(self.encoding, "The file") from None


def _is_mostly_utf8(sample: bytes, odds: int) -> bool:
    """Whether there are `odds` sound non-ASCII characters for each damaged one.

    Text in another encoding seldom has any that are valid UTF-8 by chance.
    """
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    sound, damaged = _DAMAGE.subn("", decoder.decode(sample, len(sample) < HEAD_BYTES))
    return len(sound) - len(sound.encode("ascii", "ignore")) >= odds * damaged


def bad_encoding_error(encoding: str, where: str) -> InvalidInputError:
    return InvalidInputError(
        "bad_encoding",
        f"{where} is not valid {encoding} text. Name the file's encoding in the "
        "`encoding` option, such as cp1252, utf-16-le or shift_jis.",
    )
