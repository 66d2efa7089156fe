"""Reads request bodies within a limit, whether or not they declare their length."""

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from app.errors import TooLargeError


def limit_body(scope: Scope, receive: Receive, limit: int, advice: str) -> Receive:
    """A `receive` that raises as soon as the body is known to pass `limit` bytes."""
    declared = int(dict(scope["headers"]).get(b"content-length", 0))
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        if declared <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        detail = (
            f"The body is larger than the limit of {limit / 2**20:,.0f} MB. {advice}"
        )
        raise TooLargeError("body_too_large", detail)

    return receive_within_limit


async def read_rest(first: Message, receive: Receive) -> bytes:
    """The whole body, of which `first` has been received."""
    chunks = []
    message = first
    while message["type"] == "http.request":
        chunks.append(message["body"])
        if not message["more_body"]:
            return b"".join(chunks)
        message = await receive()
    raise ClientDisconnect
