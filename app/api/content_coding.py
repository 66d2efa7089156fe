"""Decodes a body that was sent with a `Content-Encoding`, a block at a time."""

import asyncio
import zlib
from collections.abc import Callable
from compression import zstd
from functools import partial

from starlette.types import Message, Receive

from app.errors import MalformedError, UnsupportedTypeError

type _Decompressor = zlib._Decompress | zstd.ZstdDecompressor

_BLOCK_BYTES = 2**20
# Whatever follows the end of a stream is copied, so it is given little at a time.
_PIECE_BYTES = 2**13
# RFC 9659 holds HTTP's zstd to a window of 8 MB, which bounds the decoder's memory.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}
_CODINGS: dict[str, Callable[[], _Decompressor]] = {
    "gzip": partial(zlib.decompressobj, 16 + zlib.MAX_WBITS),
    "deflate": zlib.decompressobj,
    "zstd": partial(zstd.ZstdDecompressor, options=_ZSTD_OPTIONS),
}


def decoded(receive: Receive, content_encoding: bytes) -> Receive:
    """A `receive` that gives the decoded body, at most a megabyte in each message."""
    coding = content_encoding.decode("latin-1").strip().lower().removeprefix("x-")
    if coding in ("", "identity"):
        return receive
    if coding not in _CODINGS:
        raise UnsupportedTypeError(
            "unsupported_content_encoding",
            f"Cannot decode '{coding[:100]}'. Leave Content-Encoding out, or set it to "
            f"one of: {', '.join(_CODINGS)}.",
        )
    return _Decoder(receive, coding).receive


class _Decoder:
    def __init__(self, receive: Receive, coding: str) -> None:
        self._receive, self._coding = receive, coding
        self._stream = _CODINGS[coding]()
        self._input, self._at = b"", 0
        self._needs_input = True
        self._more_input = True

    async def receive(self) -> Message:
        if self._needs_input:
            message = await self._receive()
            if message["type"] != "http.request":
                return message
            self._input, self._at = message["body"], 0
            self._more_input = message["more_body"]
        try:
            block = await asyncio.to_thread(self._next_block)
        except (zlib.error, zstd.ZstdError) as error:
            raise self._malformed(str(error)) from None
        more = self._more_input or not self._needs_input
        if not more and not self._stream.eof:
            raise self._malformed("it ends too soon")
        return {"type": "http.request", "body": block, "more_body": more}

    def _next_block(self) -> bytes:
        block = bytearray()
        while len(block) < _BLOCK_BYTES:
            if self._stream.eof:
                if self._at == len(self._input):
                    break
                self._stream = _CODINGS[self._coding]()  # Streams may be concatenated.
            stream = self._stream
            piece = self._input[self._at : self._at + _PIECE_BYTES]
            block += stream.decompress(piece, _BLOCK_BYTES - len(block))
            # zlib hands back the input that it had no room for, and zstd keeps it.
            tail = getattr(stream, "unconsumed_tail", b"")
            left = stream.unused_data if stream.eof else tail
            self._at += len(piece) - len(left)
            if self._at == len(self._input):
                break
        self._needs_input = len(block) < _BLOCK_BYTES
        return bytes(block)

    def _malformed(self, cause: str) -> MalformedError:
        return MalformedError(
            "malformed_content_encoding",
            f"The body is not {self._coding}, as its Content-Encoding says: {cause}. "
            "That header describes the whole body; a compressed file needs none.",
        )
