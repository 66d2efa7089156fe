"""Reads request bodies within a limit, whatever length or coding they declare."""

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from app.api.admission import hold
from app.api.content_coding import decoded
from app.api.request_rows import RawRequest
from app.api.state import state_of
from app.errors import TooLargeError
from app.limits import MAX_JSON_BYTES
from app.settings import MEGABYTE, Settings
from app.tabular.options import ReadOptions

# A connection may buffer this much anyway.
_UNCOUNTED_BYTES = 65_536
# A plain body of up to this size needs none of `limit_body`'s work.
SMALL_BODY_BYTES = 32_768
_MAX_COMPRESSION_RATIO = 8
_ADVICE = "Send fewer rows, or start a batch prediction (COVEY_MAX_REQUEST_MB)."


async def receive_request(
    settings: Settings,
    scope: Scope,
    receive: Receive,
    headers: dict[bytes, bytes],
    options: ReadOptions | None,
    own_limit: tuple[int, str] | None = None,
) -> RawRequest:
    """`own_limit` is a route's limit in bytes, and its advice. The lower one holds."""
    limit = settings.max_request_mb * MEGABYTE
    most, advice = (
        own_limit if own_limit and own_limit[0] <= limit else (limit, _ADVICE)
    )
    declared = int(headers.get(b"content-length", limit))
    if declared > SMALL_BODY_BYTES or b"content-encoding" in headers:
        receive = limit_body(scope, receive, most, advice)
    body = await read_body(scope, receive, most)
    return RawRequest(headers, body, limit * _MAX_COMPRESSION_RATIO, options)


def limit_body(scope: Scope, receive: Receive, limit: int, advice: str) -> Receive:
    """A `receive` that decodes the body. It raises as soon as that is known to pass
    `limit` bytes, as sent or as decoded.
    """
    headers = dict(scope["headers"])
    declared = int(headers.get(b"content-length", 0))
    receive = _limited(receive, limit, "The body", advice, declared)
    if coding := headers.get(b"content-encoding"):
        return _limited(decoded(receive, coding), limit, "Decoded, the body", advice)
    return receive


def _limited(
    receive: Receive, limit: int, subject: str, advice: str, declared: int = 0
) -> Receive:
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        if declared <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        detail = (
            f"{subject} is larger than the limit of {limit / 2**20:,.0f} MB. {advice}"
        )
        raise TooLargeError("body_too_large", detail)

    return receive_within_limit


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    """The whole body, which `receive` keeps within `limit`.

    A large one is left unread until its workspace has room for it in memory.
    """
    chunks, size = [], 0
    while (message := await receive())["type"] == "http.request":
        chunks.append(message["body"])
        if not message["more_body"]:
            return b"".join(chunks)
        size += len(chunks[-1])
        if size > _UNCOUNTED_BYTES:
            await hold(scope, state_of(scope).limiters.bodies)
        if size > MAX_JSON_BYTES:
            headers = dict(scope["headers"])
            declared = int(headers.get(b"content-length", limit))
            most = limit if b"content-encoding" in headers else declared
            await hold(scope, state_of(scope).limiters.large_body_bytes, most)
    raise ClientDisconnect
