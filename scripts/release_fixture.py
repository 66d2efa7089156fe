"""Writes a small data folder, and its answers, for every later version to open.

Run `python -m scripts.release_fixture NAME` when the stored format changes.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.harness import ROOT, Server

_TREE = {"type": "tree", "max_depth": 3}
_MEMBERS = [
    {"type": "random_forest", "n_estimators": 3, "max_depth": 4},
    {"type": "gradient_boosting", "n_estimators": 3},
    {"type": "mlp", "hidden_layer_sizes": [3], "max_iter": 3},
    {
        "type": "bagging",
        "estimator": {"type": "knn"},
        "n_estimators": 4,
        "max_samples": 2,
    },
    {"type": "voting", "estimators": [_TREE, {"type": "linear"}], "voting": "hard"},
]
_SPEC = {"type": "stacking", "estimators": _MEMBERS, "cv": 2, "passthrough": True}


def _table() -> str:
    lines = ["plan;fee;joined;active;churned;spend"]
    for n in range(220):
        fee = f"{n % 17},5" if n % 9 else ""
        cells = ["abc"[n % 3], fee, f"{n % 28 + 1}/0{n % 9 + 1}/2024", n % 2 == 0]
        lines.append(
            ";".join(map(str, [*cells, "ny"[n % 17 > 9], n % 17 * 3 + n % 5 * 7]))
        )
    return "\n".join(lines)


def main(name: str) -> None:
    folder, answers = ROOT / "tests" / "releases" / name, []
    with tempfile.TemporaryDirectory() as data:
        with (
            Server(data_dir=data, api_key="k" * 32) as server,
            server.client() as covey,
        ):
            dataset = covey.upload(_table())
            rows = covey.rows(dataset, 12)
            asked = [("GET", f"/v1/datasets/{dataset['id']}/rows?limit=12", None)]
            for target in ("churned", "spend"):
                job = covey.finish(covey.submit(dataset, target, _SPEC, name=target))
                model = f"/v1/models/{target}"
                covey.call("PUT", f"{model}@1/aliases/production")
                asked += [
                    ("GET", f"/v1/jobs/{job['id']}", None),
                    ("GET", model, None),
                    ("POST", f"{model}/predict?interval=0.8", {"rows": rows}),
                ]
            answers = [[*request, covey.call(*request)] for request in asked]
            export = covey.get("/v1/models/spend/export").content
        with closing(sqlite3.connect(Path(data, "covey.db"))) as database:
            database.execute("VACUUM")
        folder.mkdir(parents=True, exist_ok=True)
        Path(data, "spend.joblib").write_bytes(export)
        shutil.make_archive(str(folder / "data"), "zip", data)
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
