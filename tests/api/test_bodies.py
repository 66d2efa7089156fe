"""Reading a request's body within a limit."""

import asyncio

import pytest
from starlette.requests import ClientDisconnect

from app.api.bodies import limit_body, read_body
from tests.support.refusals import refused


def part(body, more=True):
    return {"type": "http.request", "body": body, "more_body": more}


def read(messages, headers=()):
    """The body, within a limit of 4 bytes. What is not read stays in `messages`."""

    async def receive():
        return messages.pop(0)

    async def read_all():
        limited = limit_body({"headers": headers}, receive, 4, "Send less.")
        return await read_body({}, limited, 4)

    return asyncio.run(read_all())


def test_a_body_at_the_limit_is_read_whole():
    assert read([part(b"ab"), part(b"cd", more=False)]) == b"abcd"


def test_a_body_that_is_declared_too_long_is_refused_unread():
    messages = [part(b"abcde", more=False)]
    with refused("body_too_large", "Send less"):
        read(messages, [(b"content-length", b"5")])
    assert len(messages) == 1


def test_a_body_of_no_declared_length_is_refused_as_it_passes_the_limit():
    messages = [part(b"abc"), part(b"de"), part(b"f", more=False)]
    with refused("body_too_large"):
        read(messages)
    assert len(messages) == 1


def test_a_body_that_breaks_off_is_not_taken_for_a_whole_one():
    with pytest.raises(ClientDisconnect):
        read([part(b"ab"), {"type": "http.disconnect"}])
