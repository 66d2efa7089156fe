"""Decoding a body, however it is cut into messages."""

import asyncio
import gzip
import random
import zlib
from compression import zstd

import pytest

from app.api.content_coding import decoded

CODINGS = {b"gzip": gzip.compress, b"deflate": zlib.compress, b"zstd": zstd.compress}
MEGABYTE = 2**20


async def blocks_of(packed, coding, step):
    """The last message is empty, as a chunked body's is."""
    chunks = [packed[at : at + step] for at in range(0, len(packed) + step, step)]

    async def receive():
        body = chunks.pop(0)
        return {"type": "http.request", "body": body, "more_body": bool(chunks)}

    receive_decoded, messages = decoded(receive, coding), []
    while not messages or messages[-1]["more_body"]:
        messages.append(await receive_decoded())
    return [message["body"] for message in messages]


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("step", [373, MEGABYTE])
@pytest.mark.parametrize("size", [0, MEGABYTE, 2 * MEGABYTE + 1])
def test_joined_streams_come_whole_in_blocks_of_a_megabyte(coding, step, size):
    parts = [bytes(size), random.Random(0).randbytes(20_000), bytes(size)]
    packed = b"".join(map(CODINGS[coding], parts))
    blocks = asyncio.run(blocks_of(packed, coding, step))
    assert b"".join(blocks) == b"".join(parts)
    assert max(map(len, blocks)) <= MEGABYTE
