"""The time of every route that looks into a dataset or a model, small and large."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.data import Problem, generated, heading, problems, row, upload
from benchmarks.harness import Client, Server
from benchmarks.peers import RIVALS, peer_python


def seconds(call: Callable[[], object]) -> float:
    """The median of up to five calls."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def shap_seconds(problem: Problem) -> float:
    x = problem.encoded().loc[problem.split()[0].index]
    y = x.pop(problem.target)
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, x, y)
        command = [peer_python("shap", "shap"), RIVALS / "explaining.py", file.name]
        return float(subprocess.check_output(command))


def timings(covey: Client, problem: Problem) -> dict[str, float]:
    train, new = (upload(covey, part) for part in problem.split())
    model = covey.train(train, problem.target, {"type": "random_forest"})
    at, table = f"/v1/models/{model['id']}", f"/v1/datasets/{train['id']}"
    one = {"rows": covey.rows(new, 1)}
    column = next(
        c["name"] for c in train["columns"] if c["type"] in ("integer", "number")
    )

    def get(path: str) -> float:
        return seconds(lambda: covey.get(path).raise_for_status())

    def post(path: str, body: object) -> float:
        return seconds(lambda: covey.call("POST", path, body))

    def job(path: str, **body: object) -> float:
        return seconds(lambda: covey.finish(covey.call("POST", f"{at}/{path}", body)))

    on_new = {"dataset_id": new["id"]}
    return {
        "Dataset rows": get(f"{table}/rows"),
        "Download as CSV": get(f"{table}/download"),
        "Bootstrap of a median": post(
            f"{table}/bootstrap", {"column": column, "statistic": "median"}
        ),
        "Predict one row, with a set": post(f"{at}/predict?interval=0.9", one),
        "Explain one row": post(f"{at}/explain", one),
        "The same by `shap.TreeExplainer`": shap_seconds(problem),
        "Report": get(f"{at}/report"),
        "Export as joblib": get(f"{at}/export"),
        "Export as ONNX": get(f"{at}/export?format=onnx"),
        "Batch prediction": job("batch-predictions", **on_new),
        "Evaluation": job("analyses", type="evaluation", **on_new),
        "Permutation importance": job(
            "analyses", type="permutation_importance", **on_new
        ),
        "Partial dependence": job("analyses", type="partial_dependence"),
        "Bias and variance": job("analyses", type="bias_variance"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    parser.add_argument("--sets", nargs="+", default=["credit_g", "adult"])
    given = parser.parse_args()
    sets = [generated(f"{rows:,} rows", rows, 15, classes=2) for rows in (1000, 50_000)]
    if given.data:
        sets = sorted(problems(given.data, given.sets), key=lambda p: len(p.frame))
    with Server() as server, server.client() as covey:
        found = [timings(covey, problem) for problem in sets]
    heading("Seconds, for a 100-tree forest", *(problem.name for problem in sets))
    for name in found[0]:
        row(name, *(f"{each[name]:.3f}" for each in found))


if __name__ == "__main__":
    main()
