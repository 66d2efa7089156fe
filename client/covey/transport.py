"""Sends a request, again where that is safe, and raises what the server refuses."""

import json
import os
import random
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from copy import copy
from datetime import date
from email.utils import parsedate_to_datetime
from io import BytesIO
from itertools import count
from typing import IO, Any, Literal, TypedDict, Unpack
from urllib.parse import quote

import httpx

from covey.address import is_local
from covey.errors import CoveyError, UnreachableError
from covey.files import File
from covey.progress import Report, progress
from covey.version import __version__

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_NOT_DONE, _MAYBE_DONE = (408, 429), (502, 503, 504)
_CONNECT_S, _LONGEST_PAUSE_S = 10, 5
# An address that has never answered is more likely wrong than restarting.
_FIRST_CONTACT_S = 1
_MEGABYTE = 2**20


class Sending(TypedDict, total=False):
    query: Mapping[str, object]
    # JSON, or a form if it has a `file`.
    body: Mapping[str, Any] | None
    # The Idempotency-Key, or True for a new one.
    once: str | Literal[True]
    # Whether to send it again although it may have been carried out.
    repeat: bool


def path(template: str, **parts: object) -> str:
    """Each part stays one segment, even `..`."""
    if "" in parts.values():
        raise CoveyError("A name or an id is empty.", "invalid_request")
    quoted = {name: quote(str(part), safe="@") for name, part in parts.items()}
    return template.format_map({n: p.replace(".", "%2E") for n, p in quoted.items()})


def to_json(value: object) -> str:
    """With dates, and NumPy's and pandas' numbers and arrays."""

    def plain(value: Any) -> object:
        if isinstance(value, date):
            return value.isoformat()
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, set | frozenset | range):
            return list(value)
        raise TypeError(f"Cannot send a {type(value).__name__} as JSON.")

    return json.dumps(value, default=plain, separators=(",", ":"))


class Transport:
    def __init__(
        self,
        url: httpx.URL,
        key: str,
        *,
        timeout: float,
        retry_for: float,
        shows_progress: bool,
    ) -> None:
        self.url = str(url.copy_with(userinfo=b""))
        self.shows_progress = shows_progress
        self._timeout, self._retry_for, self._has_answered = timeout, retry_for, False
        self._http = httpx.Client(
            base_url=self.url,
            headers={
                "Authorization": f"Bearer {key}",
                "User-Agent": f"covey/{__version__}",
            },
            # No proxy gets a request, or the key, that is meant for this machine.
            trust_env=not is_local(url),
            # Plain HTTP has no use for the certificates, which are slow to load.
            verify=url.scheme == "https" and httpx.create_ssl_context(),
        )

    def within(self, seconds: float) -> Transport:
        """The same connections, with retries for no longer than this."""
        other = copy(self)
        other._retry_for = min(self._retry_for, seconds)
        return other

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, url: str, **sending: Unpack[Sending]) -> Any:
        def read(response: httpx.Response) -> Any:
            try:
                return json.loads(response.read() or "null")
            except ValueError:
                raise self._not_covey(response) from None

        return self._send(method, url, "application/json", read, sending)

    def text(self, method: str, url: str, **sending: Unpack[Sending]) -> str:
        return (
            self._send(method, url, "*/*", lambda r: r.read().decode(), sending) or ""
        )

    def save(
        self,
        into: IO[bytes],
        accept: str,
        method: str,
        url: str,
        **sending: Unpack[Sending],
    ) -> httpx.Headers:
        """Write the answer into a seekable file."""
        start = into.tell()

        def read(response: httpx.Response) -> httpx.Headers:
            into.truncate(into.seek(start))
            into.writelines(response.iter_bytes())
            return response.headers

        return httpx.Headers(self._send(method, url, accept, read, sending))

    def _send[T](
        self,
        method: str,
        url: str,
        accept: str,
        read: Callable[[httpx.Response], T],
        sending: Sending,
    ) -> T | None:
        headers = {"Accept": accept}
        if once := sending.get("once"):
            headers["Idempotency-Key"] = os.urandom(16).hex() if once is True else once
        first_failure, maybe_done = None, False
        for attempt in count():
            pause = min(0.1 * 2 ** min(attempt, 10), _LONGEST_PAUSE_S)
            pause *= random.uniform(0.5, 1)
            try:
                with ExitStack() as stack:
                    request = self._request(method, url, headers, sending, stack)
                    response = self._http.send(request, stream=True)
                    stack.enter_context(closing(response))
                    self._has_answered = True
                    if response.is_success:
                        return read(response)
                    error = self._refusal(response)
            except httpx.RequestError as cause:
                was_sent = not isinstance(cause, _NEVER_SENT)
                error = self._no_answer(cause, was_sent)
                maybe_done |= was_sent
            else:
                if maybe_done and (method, error.status) == ("DELETE", 404):
                    return None  # The attempt whose answer was lost has deleted it.
                if error.status not in (*_NOT_DONE, *_MAYBE_DONE):
                    raise error
                maybe_done |= error.status in _MAYBE_DONE
                pause = max(pause, _retry_after(response))
            first_failure = first_failure or time.monotonic()
            patience = self._retry_for
            if not (self._has_answered or maybe_done):
                patience = min(patience, _FIRST_CONTACT_S)
            is_late = time.monotonic() + pause > first_failure + patience
            if is_late or (maybe_done and not sending.get("repeat", True)):
                break
            time.sleep(pause)
        raise error

    def _request(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        sending: Sending,
        stack: ExitStack,
    ) -> httpx.Request:
        body, seconds = sending.get("body"), self._timeout
        parts: dict[str, Any] = {}
        if body is not None and isinstance(file := body.get("file"), File):
            size = file.size
            seconds += size / _MEGABYTE  # The server allows itself as much more.
            # A piece of a table is under that table's bar.
            shown = self.shows_progress and not isinstance(file.content, BytesIO)
            report = stack.enter_context(progress(shown, "Sending", size))
            content = _Reporting(file.content, report)
            parts["files"] = {"file": (file.name, content, "application/octet-stream")}
            parts["data"] = {name: body[name] for name in body if name != "file"}
        elif body is not None:
            parts["content"] = to_json(body)
            headers = headers | {"Content-Type": "application/json"}
        if query := {
            name: value.isoformat() if isinstance(value, date) else value
            for name, value in sending.get("query", {}).items()
            if value is not None
        }:
            parts["params"] = query
        timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_S))
        return self._http.build_request(
            method, url, headers=headers, timeout=timeout, **parts
        )

    def _refusal(self, response: httpx.Response) -> CoveyError:
        status = response.status_code
        kind = UnreachableError if status in _MAYBE_DONE else CoveyError
        with suppress(ValueError):
            match json.loads(response.read()):
                case {"detail": str(detail), "code": str(code)} as problem:
                    return kind(detail, code, status, problem.get("errors", ()))
                case {"error": str(detail)}:  # The Open Inference Protocol's.
                    return kind(detail, "refused", status)
        return kind(*self._not_covey(response).args)

    def _not_covey(self, response: httpx.Response) -> CoveyError:
        status = response.status_code
        said = f"{status} {response.reason_phrase}".strip()
        detail = f"{self.url} answered {said}, and not as Covey does."
        if moved := response.headers.get("location"):
            detail += f" It points to {moved}."
        return CoveyError(detail, "unexpected_answer", status)

    def _no_answer(self, cause: Exception, was_sent: bool) -> CoveyError:
        reason = str(cause).rstrip(".") or type(cause).__name__
        if was_sent:
            detail = (
                f"No answer came from {self.url} ({reason}). The request may have been "
                "carried out."
            )
            return UnreachableError(detail, "no_answer")
        detail = (
            f"Covey is not at {self.url} ({reason}). Start it with 'make run', or set "
            "COVEY_URL."
        )
        return UnreachableError(detail, "unreachable")


class _Reporting:
    """A file that tells how far it has been read."""

    def __init__(self, file: IO[bytes], report: Report) -> None:
        self._file, self._report = file, report
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        chunk = self._file.read(max(size, _MEGABYTE))
        self._report(self._file.tell(), "")
        return chunk


def _retry_after(response: httpx.Response) -> float:
    text: str = response.headers.get("retry-after", "0")
    with suppress(ValueError):
        if text.isdigit():
            return int(text)
        return parsedate_to_datetime(text).timestamp() - time.time()
    return 0
