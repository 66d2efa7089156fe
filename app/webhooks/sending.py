"""One attempt to post an event, signed by the Standard Webhooks scheme."""

import hmac
import secrets
import time
from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import httpcore

from app.settings import Settings
from app.webhooks.network import CallError, GuardedBackend

_SECRET_PREFIX = "whsec_"

_tls_context = cache(httpcore.default_ssl_context)


@dataclass(frozen=True)
class Reply:
    """The receiver's status code, or else why there was none."""

    status_code: int | None = None
    error: str | None = None

    @property
    def is_success(self) -> bool:
        return self.status_code in range(200, 300)


def new_secret() -> str:
    return _SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def send(url: str, secret: str, id: str, body: bytes, settings: Settings) -> Reply:
    """Reads no body. httpcore, unlike a whole client, follows no redirect or proxy."""
    parts, timeout_s = urlsplit(url), settings.webhook_timeout_s
    headers = {
        "host": parts.netloc,  # httpcore's would lack an IPv6 address's brackets.
        "user-agent": "Covey",
        "content-type": "application/json",
        **_signature_headers(secret, id, body),
    }
    try:
        with (
            httpcore.ConnectionPool(
                _tls_context() if parts.scheme == "https" else None,
                network_backend=GuardedBackend(settings.webhook_allow, timeout_s),
            ) as pool,
            pool.stream(
                "POST", url, headers=[*headers.items()], content=body
            ) as answer,
        ):
            return Reply(status_code=answer.status)
    except CallError as error:
        return Reply(error=str(error))
    except httpcore.TimeoutException, TimeoutError:
        return Reply(error=f"There was no answer within {timeout_s:g} s.")
    except httpcore.ConnectError:
        return Reply(error="The connection was refused, or the host is unreachable.")
    except httpcore.NetworkError, httpcore.ProtocolError:
        # The library's own message would quote what the receiver sent.
        return Reply(error="The connection ended without an HTTP answer.")


def _signature_headers(secret: str, id: str, body: bytes) -> dict[str, str]:
    key, timestamp = b64decode(secret.removeprefix(_SECRET_PREFIX)), int(time.time())
    digest = hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{b64encode(digest).decode()}",
    }
