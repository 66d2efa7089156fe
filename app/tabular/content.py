"""A file's bytes: unpacked within a limit, and as UTF-8 whatever their encoding."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import charset_normalizer

from app.errors import InvalidInputError
from app.tabular.source import too_large, unreadable

HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class Content:
    """A file on disk or a request's body, which may be gzipped."""

    origin: Path | bytes
    max_bytes: int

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
                        raise too_large(self.max_bytes)
                    yield block
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise unreadable("gzip", error) from None

    @cached_property
    def head(self) -> bytes:
        return next(self.blocks(HEAD_BYTES), b"")

    def encoding(self) -> str:
        """The text's encoding, judged from its first whole lines."""
        sample = self.head
        if len(sample) == HEAD_BYTES:
            end = sample.rfind(b"\n") + 1 or sample.rfind(b" ") + 1 or len(sample)
            sample = sample[: end + (sample[end : end + 1] == b"\0")]
        match = charset_normalizer.from_bytes(
            sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
        ).best()
        if match is None:
            raise InvalidInputError(
                "bad_encoding",
                "The file is not a table, or its text is not UTF-8, UTF-16 or "
                "Windows-1252. Name its encoding in the `encoding` option.",
            )
        return codecs.lookup(match.encoding).name

    def utf8(self, encoding: str, size: int) -> Iterator[bytes]:
        """The text in UTF-8, without a byte order mark. Its reader validates it."""
        blocks = self.blocks(size)
        if encoding != "utf-8":
            blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding))
        try:
            yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
            yield from blocks
        except UnicodeError:
            raise bad_encoding(encoding, "The file") from None


def bad_encoding(encoding: str, where: str) -> InvalidInputError:
    return InvalidInputError(
        "bad_encoding",
        f"{where} is not valid {encoding} text. Name the file's encoding in the "
        "`encoding` option, such as cp1252.",
    )
