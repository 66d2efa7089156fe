"""A file's bytes: unpacked within a limit, and as UTF-8 whatever their encoding."""

import codecs
import gzip
import io
import math
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import charset_normalizer

from app.errors import InvalidInputError
from app.tabular.readers.source import too_large_error, unreadable_error

HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class FileContent:
    """A file on disk or a request's body, which may be gzipped."""

    origin: Path | bytes
    max_bytes: int
    named_encoding: str | None = None

    def blocks(self, size: int) -> Iterator[bytes]:
        """The unpacked bytes."""
        with ExitStack() as stack:
            stream: io.BufferedIOBase
            if isinstance(self.origin, Path):
                stream = stack.enter_context(self.origin.open("rb"))
            else:
                stream = io.BytesIO(self.origin)
            packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            if packed:
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            total = 0
            try:
                while block := stream.read(size):
                    total += len(block)
                    if total > self.max_bytes:
                        raise too_large_error(self.max_bytes)
                    yield block
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise unreadable_error("gzip", error) from None

    @cached_property
    def head(self) -> bytes:
        return next(self.blocks(HEAD_BYTES), b"")

    @cached_property
    def encoding(self) -> str:
        """The text's encoding: as it was named, or else as its first megabyte shows."""
        if self.named_encoding:
            return self.named_encoding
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
        if not matches:
            raise bad_encoding_error("UTF-8, UTF-16 or Windows-1252", "The file")
        best = max(matches, key=lambda match: match.multi_byte_usage)
        return codecs.lookup(best.encoding).name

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


def bad_encoding_error(encoding: str, where: str) -> InvalidInputError:
    return InvalidInputError(
        "bad_encoding",
        f"{where} is not valid {encoding} text. Name the file's encoding in the "
        "`encoding` option, such as cp1252, utf-16-le or shift_jis.",
    )
