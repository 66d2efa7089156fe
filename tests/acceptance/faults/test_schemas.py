"""The events, rollouts and traffic that each schema stored open whole, and go on.

`scripts/schema_fixture.py` writes the fixtures.
"""

import json
import lzma
import tarfile

import pandas as pd
import pytest

from benchmarks.harness import ROOT, Server
from tests.support.answers import assert_holds
from tests.support.subscribers import kept_dataset, send_outcomes

FIXTURES = sorted((ROOT / "tests" / "releases").glob("*/service.tar.xz"))


def as_counted(figures):
    """Without the judgements, which later versions may improve."""
    counted = ("name", "missing_share", "unseen_share")
    return {
        **{key: figures[key] for key in ("rows", "outcomes", "settings", "drifting")},
        "columns": sorted([c[key] for key in counted] for c in figures["columns"]),
        "log_loss": figures["metrics"]["log_loss"]["value"],
        "versions": [[v["version"], v["paired"]] for v in figures["versions"]],
    }


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.parent.name)
def test_what_a_schema_stored_opens_and_goes_on(fixture, database_url, tmp_path):
    with tarfile.open(fixture) as archive:
        archive.extractall(tmp_path, filter="data")
    with lzma.open(fixture.with_name("records.json.xz")) as file:
        then = json.load(file)
    server = Server(
        data_dir=tmp_path / ("restored" if database_url else "data"),
        database_url=database_url,
        api_key=then["admin_key"],
        workers=1,
    )
    if database_url:
        server.run("restore", str(tmp_path / "backup.zip")).check_returncode()
    with server, server.client() as covey:
        for record in then["records"]:
            assert_holds(covey.call(*record["request"]), record["answer"])
        now = covey.call(*then["monitor"]["request"])
        assert_holds(as_counted(now), as_counted(then["monitor"]["answer"]))
        assert (
            send_outcomes(covey, pd.DataFrame(then["served"][500:]))["matched"] == 100
        )
        rows = covey.rows(kept_dataset(covey, "churn"), 1000)
        assert sorted(rows, key=lambda row: row["id"]) == then["served"]
        rollback = "/v1/models/churn@production/rollback"
        assert [covey.call("POST", rollback)["version"] for _ in range(2)] == [2, 1]
