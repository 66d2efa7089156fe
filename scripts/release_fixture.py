"""Has a release store models and jobs, for every later version to open.

Run `python -m scripts.release_fixture NAME` for each release that changes what is
stored. `--covey` names the `covey` command of another installation, to run that one.
It needs Postgres's programs, and writes two files to `tests/releases/NAME`:

- `stored.tar.xz` has `data/` (a SQLite data folder), `postgres.sql` (the same rows on
  Postgres, which go with `data/objects`), `backup.zip` and `exports/`.
- `answers.json.xz` has requests, and what the release answered.
"""

import argparse
import json
import lzma
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import ROOT, Client, Json, Server
from scripts import release_contents as contents
from tests.support.machine import Postgres

KEY = "k" * 32
_EXPLAINED_ROWS = 4


@dataclass(frozen=True)
class _Release:
    """An installed `covey` command, and the data folder that it works on."""

    program: Path
    data_dir: Path

    @contextmanager
    def serving(self, **settings: object) -> Iterator[Client]:
        server = self._server(**settings)
        server.command = [str(self.program), "serve"]
        with server, server.client() as covey:
            yield covey

    def run(self, *arguments: str | Path, **settings: object) -> None:
        with closing(self._server(**settings)) as server:
            command = [self.program, *arguments]
            subprocess.run(command, env=server.environment, check=True)

    def _server(self, **settings: object) -> Server:
        return Server(
            # Or its workers would import `app` from the working directory.
            environment={"PYTHONSAFEPATH": "1"},
            **{"data_dir": self.data_dir, "api_key": KEY, "workers": 1} | settings,
        )


def write_fixture(program: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        stored, spare = Path(temporary, "stored"), Path(temporary, "spare")
        release = _Release(program, stored / "data")
        answers = _fill(release, stored / "exports")
        release.run("backup", stored / "backup.zip")
        with closing(Postgres()) as postgres:
            url = postgres.new_database()
            _Release(program, spare).run(
                "restore", stored / "backup.zip", database_url=url
            )
            postgres.dump(url, stored / "postgres.sql")
            # The queued jobs run on this copy, so they stay queued in the fixture.
            with _Release(program, spare).serving(database_url=url) as covey:
                answers["queued"] = [_outcome(covey, j) for j in answers["queued"]]
        with closing(sqlite3.connect(release.data_dir / "covey.db")) as database:
            database.execute("VACUUM")
        shutil.rmtree(release.data_dir / "tmp")
        folder.mkdir()
        pack(stored, folder / "stored.tar.xz")
    text = json.dumps(answers, indent=1)
    (folder / "answers.json.xz").write_bytes(lzma.compress(text.encode()))


def pack(stored: Path, target: Path) -> None:
    """Into one archive, so that the copies of each model compress to one."""
    with tarfile.open(target, "w:xz", preset=9) as archive:
        for path in sorted(stored.iterdir()):
            archive.add(path, path.name, filter=_without_owner)


def _fill(release: _Release, exports: Path) -> Json:
    """Store everything, and give the answers.

    Whether a job streams its table is settled when it is posted, by the memory limit.
    """
    with release.serving(workers=0, job_memory_mb=1) as covey:
        tables = {
            name: covey.upload(text, f"{name}.csv")["id"]
            for name, text in contents.TABLES.items()
        }
        jobs = _train(covey, tables, contents.OUT_OF_CORE_MODELS)
        [cancelled] = _train(covey, tables, contents.QUEUED_OUT_OF_CORE_MODELS)
        covey.call("POST", f"/v1/jobs/{cancelled['id']}/cancel")
    with release.serving() as covey:
        names = [*contents.MODELS, *contents.OUT_OF_CORE_MODELS]
        for job in jobs + _train(covey, tables, contents.MODELS):
            model = covey.finish(job)["model_id"]
            covey.call("PUT", f"/v1/models/{model}/aliases/production")
        again = {"dataset_id": tables["later"], "from_model": "tree"}
        covey.finish(covey.call("POST", "/v1/jobs", again))
        covey.call("PUT", "/v1/models/tree@2/aliases/candidate")
        for job in _use_models(covey, tables):
            covey.finish(job)
        covey.wait(covey.call("POST", "/v1/jobs", again | {"time_limit_s": 1e-6}))
        key = covey.call("POST", "/v1/keys", {"name": "app", "role": "predict"})["key"]
        rows = contents.ROWS + [
            {name: row[name] for name in contents.ROWS[0]}
            for row in covey.rows({"id": tables["large"]}, 24)
        ]
        models = {name: _model_answers(covey, name, rows) for name in names}
        exports.mkdir()
        for name in names:
            export = covey.get(f"/v1/models/{name}/export").raise_for_status()
            (exports / f"{name}.joblib").write_bytes(export.content)
    with release.serving(workers=0, job_memory_mb=1) as covey:
        queued = _train(covey, tables, contents.QUEUED_OUT_OF_CORE_MODELS)
    with release.serving(workers=0) as covey:
        queued += _train(covey, tables, contents.QUEUED_MODELS)
        queued += _use_models(covey, tables)
        records = _records(covey)
    return {
        "admin_key": KEY,
        "predict_key": key,
        "tables": tables,
        "rows": rows,
        "records": records,
        "models": models,
        "queued": queued,
    }


def _post(covey: Client, path: str, tables: dict[str, str], request: Json) -> Json:
    body = dict(request)
    if "table" in body:
        body["dataset_id"] = tables[body.pop("table")]
    return covey.call("POST", path, body)


def _train(covey: Client, tables: dict[str, str], jobs: dict[str, Json]) -> list[Json]:
    shared = {"features": contents.FEATURES}
    return [
        _post(covey, "/v1/jobs", tables, shared | job | {"name": name})
        for name, job in jobs.items()
    ]


def _use_models(covey: Client, tables: dict[str, str]) -> list[Json]:
    """Submit each analysis, and batch predictions of classes and of numbers."""
    batch = {"table": "later", "keep": ["town"]}
    asked = [(f"{name}/analyses", request) for name, request in contents.ANALYSES]
    asked += [(f"{name}/batch-predictions", batch) for name in ("nested", "stacking")]
    return [_post(covey, f"/v1/models/{path}", tables, body) for path, body in asked]


def exchange(covey: Client, path: str, body: Json | None = None) -> Json:
    request = ["GET" if body is None else "POST", path, body]
    return {"request": request, "answer": covey.call(*request)}


def _model_answers(covey: Client, name: str, rows: list[Json]) -> Json:
    path = f"/v1/models/{name}"
    answers = {
        "summary": exchange(covey, path),
        "prediction": exchange(covey, f"{path}/predict", {"rows": rows}),
        "explanation": exchange(
            covey, f"{path}/explain", {"rows": rows[:_EXPLAINED_ROWS]}
        ),
        "report": exchange(covey, f"{path}/report"),
    }
    if answers["summary"]["answer"]["metrics"]:
        path += "/predict?interval=0.8"
        answers["interval"] = exchange(covey, path, {"rows": rows})
    return answers


def _records(covey: Client) -> list[Json]:
    paths = [f"/v1/{kind}" for kind in ("datasets", "jobs", "keys", "models")]
    paths += ["/v1/models/tree@candidate", "/v1/models/tree@latest"]
    for dataset in covey.call("GET", "/v1/datasets")["items"]:
        paths.append(f"/v1/datasets/{dataset['id']}/rows?limit=20")
    return [exchange(covey, path) for path in paths]


def _outcome(covey: Client, job: Json) -> Json:
    """A job once it has succeeded, and the model or the rows that it made."""
    job = covey.finish(job)
    if job["kind"] == "train":
        return {"job": job, "model": covey.call("GET", f"/v1/models/{job['model_id']}")}
    if job["kind"] == "batch_prediction":
        return {"job": job, "rows": covey.rows({"id": job["result"]["dataset_id"]})}
    return {"job": job}


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a release's test fixture.")
    parser.add_argument("name", help="the release's version or commit")
    here = Path(sys.executable).with_name("covey")
    parser.add_argument("--covey", type=Path, default=here, help="the command to run")
    given = parser.parse_args()
    if (folder := ROOT / "tests" / "releases" / given.name).exists():
        parser.error(f"{given.name} has a fixture already, and fixtures never change")
    write_fixture(given.covey.absolute(), folder)


if __name__ == "__main__":
    main()
