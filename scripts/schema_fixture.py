"""Has this version store events, rollouts and traffic, for every later one to open.

Run `python -m scripts.schema_fixture NAME` after adding a migration or changing what
monitoring stores. It writes two files to `tests/releases/NAME`:

- `service.tar.xz` has `data/` (a SQLite data folder) and `backup.zip`.
- `records.json.xz` has requests, and what this version answered.
"""

import argparse
import json
import lzma
import shutil
import tempfile
from pathlib import Path

from benchmarks.harness import ROOT, Client, Json, Server
from scripts.release_fixture import KEY, exchange, pack
from tests.support.subscribers import (
    keep,
    monitor,
    records,
    score,
    send_outcomes,
    subscribers,
    train_churn,
)


def write_fixture(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        stored = Path(temporary)
        settings = {"api_key": KEY, "workers": 1, "webhook_allow": "127.0.0.1"}
        with Server(data_dir=stored / "data", **settings) as server:
            with server.client() as covey:
                answers = _fill(covey)
            server.stop()
            server.run("backup", str(stored / "backup.zip")).check_returncode()
        shutil.rmtree(stored / "data" / "tmp")
        folder.mkdir()
        pack(stored, folder / "service.tar.xz")
    text = json.dumps(answers, indent=1)
    (folder / "records.json.xz").write_bytes(lzma.compress(text.encode()))


def _fill(covey: Client) -> Json:
    for seed in (1, 2):
        train_churn(covey, subscribers(300, seed))
        covey.call("PUT", "/v1/models/churn@latest/aliases/production")
    covey.call("POST", "/v1/models/churn/versions", {"threshold": 0.3})
    covey.call("PUT", "/v1/models/churn@3/aliases/production", {"shadow": True})
    covey.call("PATCH", "/v1/models/churn", {"description": "Née", "tags": ["team:a"]})
    keep(covey, id_column="id", keep_rows=1, keep_days=3650)
    served = subscribers(600, 3).assign(plan="new")
    score(covey, served, "churn")
    send_outcomes(covey, served[:500])
    # For a type that no test causes, so that nothing is ever sent.
    hook = {"url": "http://127.0.0.1:9/", "types": ["key.revoked"]}
    covey.call("POST", "/v1/webhooks", hook)
    until = monitor(covey, "churn")["until"].replace("+00:00", "Z")
    kinds = ("datasets", "jobs", "models", "events", "webhooks")
    paths = [f"/v1/{kind}" for kind in kinds]
    return {
        "admin_key": KEY,
        "records": [exchange(covey, path) for path in paths],
        "monitor": exchange(covey, f"/v1/models/churn/monitor?until={until}"),
        "served": records(served),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a schema's test fixture.")
    parser.add_argument("name", help="such as schema-0003")
    if (folder := ROOT / "tests" / "releases" / parser.parse_args().name).exists():
        parser.error(f"{folder.name} has a fixture already, and fixtures never change")
    write_fixture(folder)


if __name__ == "__main__":
    main()
