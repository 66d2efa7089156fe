"""What the Python examples need of Covey's API, with the standard library alone.

COVEY_URL and COVEY_API_KEY name a server other than the one that `make run` starts.
"""

import json
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

URL = os.environ.get("COVEY_URL", "http://127.0.0.1:8000")
KEY_FILE = Path(__file__).parents[1] / ".covey" / "api-key"


def call(method: str, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    return _send(method, path, data, "application/json")


def every(things: str, **filters: str) -> Iterator[Any]:
    """The items of a list, newest first, over all of its pages."""
    while True:
        page = call("GET", f"/{things}?{urlencode(filters)}")
        yield from page["items"]
        if page["next_cursor"] is None:
            return
        filters["cursor"] = page["next_cursor"]


def upload(file: Path, **options: object) -> Any:
    """`options` say how to read the file."""
    boundary = uuid.uuid4().hex
    filename = file.name.replace('"', "%22")
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = f'{part}"options"\r\n\r\n{json.dumps(options)}\r\n'
    head += f'{part}"file"; filename="{filename}"\r\n\r\n'
    data = head.encode() + file.read_bytes() + f"\r\n--{boundary}--\r\n".encode()
    return _send("POST", "/datasets", data, f"multipart/form-data; boundary={boundary}")


def finish(job: Any) -> Any:
    """The job, once it has succeeded."""
    while job["status"] in ("queued", "running"):
        job = call("GET", f"/jobs/{job['id']}?wait=30")
    if job["status"] != "succeeded":
        sys.exit(f"The job {job['status']}: {job['error']}")
    return job


def train(**request: object) -> Any:
    job = finish(call("POST", "/jobs", request))
    return call("GET", f"/models/{job['model_id']}")


def interval(score: dict[str, float]) -> str:
    return "{value:.3f} ({low:.3f} to {high:.3f})".format(**score)


def _send(method: str, path: str, data: bytes | None, content_type: str) -> Any:
    key = os.environ.get("COVEY_API_KEY")
    if not key and not KEY_FILE.exists():
        sys.exit("No key. Start Covey with 'make run', or set COVEY_API_KEY.")
    key = key or KEY_FILE.read_text().strip()
    headers = {"Authorization": f"Bearer {key}", "Content-Type": content_type}
    try:
        with urlopen(Request(f"{URL}/v1{path}", data, headers, method=method)) as reply:
            return json.loads(reply.read() or "null")
    except HTTPError as error:
        sys.exit(f"{method} {path}: {error.read().decode()}")
    except URLError:
        sys.exit(f"Covey is not at {URL}. Start it with 'make run', or set COVEY_URL.")
