"""Finds the server and its key, by the variables that the server itself reads."""

import os
import sys
from ipaddress import ip_address
from pathlib import Path

import httpx

from covey.errors import CoveyError

_LISTENS_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def find_url(given: str | None) -> httpx.URL:
    text = given or os.environ.get("COVEY_URL") or _local_url()
    try:
        url = httpx.URL(text.rstrip("/").removesuffix("/v1"))
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    except httpx.InvalidURL:
        pass
    # It is not repeated, since it may be a key in the wrong place.
    detail = "The URL is not a server's address, such as http://127.0.0.1:8000."
    raise CoveyError(detail, "invalid_url")


def is_local(url: httpx.URL) -> bool:
    try:
        return ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"


def find_key(given: str | None, url: httpx.URL) -> str:
    key = (given or os.environ.get("COVEY_API_KEY") or _local_key(url)).strip()
    if not (key and key.isascii() and key.isprintable()):
        raise CoveyError("The key is empty, or has stray characters.", "invalid_key")
    return key


def _local_url() -> str:
    host = os.environ.get("COVEY_HOST") or "127.0.0.1"
    host = _LISTENS_EVERYWHERE.get(host, host)
    port = os.environ.get("COVEY_PORT")
    if not port or "://" in port:  # Kubernetes puts a Service's address there.
        port = "8000"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _local_key(url: httpx.URL) -> str:
    if not is_local(url):
        raise CoveyError(f"No key for {url.host}. Set COVEY_API_KEY.", "no_key")
    if named := os.environ.get("COVEY_DATA_DIR"):
        folders = [Path(named).expanduser()]
    else:
        # `make run` puts it beside `.venv`, where a cron job can find it from anywhere.
        # No folder above counts: anyone could leave a key of their own in /tmp.
        folders = [Path.cwd() / ".covey", Path(sys.prefix).parent / ".covey"]
    for folder in folders:
        if (file := folder / "api-key").exists():
            return file.read_text("utf-8-sig")
    raise CoveyError(
        f"No key in {folders[0]}. Start Covey with 'make run', or set COVEY_DATA_DIR "
        "to its data folder, or COVEY_API_KEY to a key.",
        "no_key",
    )
