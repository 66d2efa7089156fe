"""Load from wrk, on the second core."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Json

SERVER_CORE, CLIENT_CORE = ("taskset", "-c", "0"), ("taskset", "-c", "1")

_SCRIPT = """
local requests, sent = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  local rate = summary.requests / summary.duration * 1e6
  print(rate, latency:percentile(99) / 1e3, summary.errors.status)
end
"""


@dataclass
class Rate:
    per_second: float
    p99_ms: float


def post(
    url: str,
    bodies: Sequence[Json],
    key: str = "",
    connections: int = 32,
    seconds: int = 4,
) -> Rate:
    """Sends the bodies in turn, again and again. Fails if any is refused."""
    with tempfile.TemporaryDirectory() as folder:
        script, lines = Path(folder, "script.lua"), Path(folder, "bodies")
        script.write_text(_SCRIPT)
        compact = (json.dumps(body, separators=(",", ":")) for body in bodies)
        lines.write_text("\n".join(compact))
        headers = [
            "-H",
            "Content-Type: application/json",
            "-H",
            f"Authorization: Bearer {key}",
        ]
        options = [
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--timeout=20s",
            "-s",
            script,
        ]
        printed = subprocess.check_output(
            [*CLIENT_CORE, "wrk", *headers, *options, url, "--", lines]
        )
    rate, p99, refused = map(float, printed.splitlines()[-1].split())
    if refused:
        raise RuntimeError(f"{url} refused {refused:.0f} requests")
    return Rate(rate, p99)
