"""Seeded fuzzing: Schemathesis over the whole API, and our own over the parsers."""

import subprocess
import sys
from pathlib import Path

from benchmarks.fuzz.cases import KINDS
from benchmarks.fuzz.running import failures
from benchmarks.fuzz.session import Session
from tests.support import steps

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)
# Real ids for most requests, so that they get past the 404. None is deleted or revoked.
CONFIG = """
[[operations]]
include-path-regex = "^/v1/datasets/.id./"
parameters = {{ id = "{dataset}" }}
[[operations]]
include-path-regex = "^/v[12]/models/.(ref|name)./"
parameters = {{ ref = "{model}", name = "fuzzed", version = "1" }}
[[operations]]
include-name = "GET /v1/jobs/{{id}}"
parameters = {{ id = "{job}" }}
[[operations]]
include-name = "POST /v1/jobs"
[operations.parameters]
"body.dataset_id" = "{dataset}"
"body.target" = "churned"
"body.time_limit_s" = 0.5
[[operations]]
include-name = "DELETE /v1/keys/{{id}}"
parameters = {{ id = "none" }}
[[operations]]
# The server would go on to call the hosts that are made up.
include-name = "POST /v1/webhooks"
enabled = false
"""


def test_no_request_gets_a_server_error_or_an_answer_off_the_schema(
    postgres_covey, tmp_path
):
    covey = postgres_covey  # Of the two databases, it refuses more values.
    dataset = steps.upload(covey)
    job = covey.finish(covey.submit(dataset, "churned", steps.TREE, name="fuzzed"))
    ids = {"dataset": dataset["id"], "model": job["model_id"], "job": job["id"]}
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(**ids))
    command = [Path(sys.executable).with_name("schemathesis"), "run"]
    command += [f"{covey.base_url}/openapi.json", "--checks", CHECKS, "--seed=1"]
    command += ["--phases=examples,fuzzing", "--max-examples=25", "--no-shrink"]
    command += ["--suppress-health-check=all", "--generation-database=none"]
    command += ["--header", f"Authorization: {covey.headers['Authorization']}"]
    try:
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    finally:
        for job in steps.listed(covey, "jobs"):
            covey.post(f"/v1/jobs/{job['id']}/cancel")
    assert done.returncode == 0, done.stdout[-6000:]


def test_no_file_body_or_job_gets_a_server_error_and_cases_replay(server, covey):
    session = Session(covey)
    assert list(failures(server, session, 0, range(230))) == []
    for statuses in (range(200, 300), range(400, 500)):
        kinds = {kind for kind, _, status in session.counts if status in statuses}
        assert kinds == set(KINDS)

    def answers(cases):
        session.counts.clear()
        assert list(failures(server, session, 1, cases)) == []
        return dict(session.counts)

    assert answers(range(23)) == answers(reversed(range(23)))
