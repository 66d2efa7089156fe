"""`auto` through the API, against the peers' test losses in a manifest."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.data import (
    Problem,
    geometric_mean,
    heading,
    predict,
    problems,
    row,
    upload,
)
from benchmarks.harness import Client, Json, Server
from benchmarks.peers import RIVALS, peer_python
from benchmarks.quality import accuracy, breast_cancer_splits


def search(covey: Client, problem: Problem, budget: float) -> tuple[Json, float]:
    dataset = upload(covey, problem.peers_split()[0])
    spec, started = {"type": "auto", "time_budget_s": budget}, time.perf_counter()
    options: Json = {"task": problem.task}
    # The peers were tested on rows drawn at random, and not on later ones. The first
    # release, which `--earlier` may name, always took them so.
    schemas = covey.call("GET", "/openapi.json")["components"]["schemas"]
    if "infer" in schemas["Validation"]["properties"]:
        options["validation"] = {"infer": False}
    model = covey.train(dataset, problem.target, spec, **options)
    return model, time.perf_counter() - started


def earlier_losses(program: Path, sets: list[Problem]) -> list[float]:
    """Those of another installation's `auto`, given a minute."""
    server = Server(environment={"PYTHONSAFEPATH": "1"})
    server.command = [str(program), "serve"]
    with server, server.client() as covey:
        return [
            p.loss(covey, search(covey, p, 60)[0], p.peers_split()[1]) for p in sets
        ]


def losses(
    covey: Client, sets: list[Problem], budget: float, earlier: list[float]
) -> None:
    names = ("Seconds", "Test loss", "Reported", "MB", "One row, ms")
    heading(f"Budget {budget:g} s", *names, "/ AutoGluon", "/ its 4 hours", "/ earlier")
    ratios = []
    for problem, before in zip(sets, earlier, strict=True):
        model, seconds = search(covey, problem, budget)
        test = problem.peers_split()[1]
        loss = problem.loss(covey, model, test)
        reported = model["metrics"]["log_loss" if problem.classifies else "rmse"]
        peer = problem.peers.get("autogluon_nets") or problem.peers.get("autogluon", {})
        published = over_published(covey, model, problem, loss)
        ratios.append([loss / peer.get("loss", np.nan), published, loss / before])
        row(
            problem.name,
            f"{seconds:.1f}",
            f"{loss:.5g}",
            f"{reported['low']:.4g} to {reported['high']:.4g}",
            f"{model['size_bytes'] / 1e6:.0f}",
            f"{one_row_seconds(covey, model, test) * 1e3:.2f}",
            *map(_ratio, ratios[-1]),
        )
    means = map(geometric_mean, zip(*ratios, strict=True))
    row("geometric mean", *[""] * len(names), *map(_ratio, means))


def _ratio(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.3f}"


def over_published(covey: Client, model: Json, problem: Problem, loss: float) -> float:
    """The error over AutoGluon's published one, in the metric that it was given in."""
    if (published := problem.entry.get("published")) is None:
        return np.nan
    if published["metric"] == "1 - AUC":
        test = problem.peers_split()[1]
        scores = np.array(predict(covey, model, test)["probabilities"])[:, 1]
        loss = 1 - roc_auc_score(test[problem.target], scores)
    return loss / published["autogluon_best_4h"]


def one_row_seconds(covey: Client, model: Json, frame: pd.DataFrame) -> float:
    """By the server's own clock, since the peer's figure has no network either."""

    def totals() -> np.ndarray:
        lines = covey.get("/metrics").text.splitlines()
        starts = [
            f'covey_request_seconds_{n}{{operation="predict"' for n in ("sum", "count")
        ]
        found = [[x.split()[-1] for x in lines if x.startswith(s)] for s in starts]
        return np.array(found, float).sum(axis=1)

    rows = frame[:300].astype(object).where(frame.notna(), None).to_dict("records")
    covey.predict(model, rows[:1])
    before = totals()
    for one in rows:
        covey.predict(model, [one])
    seconds, count = totals() - before
    return seconds / count


def latency(covey: Client, sets: list[Problem]) -> None:
    python = peer_python("autogluon", "autogluon.tabular[lightgbm,catboost,xgboost]")
    heading("One row, ms", "Covey", "AutoGluon", "AutoGluon after `persist()`")
    for problem in sets:
        train, test = problem.peers_split()
        ours = one_row_seconds(covey, search(covey, problem, 60)[0], test)
        kind = "binary" if train[problem.target].nunique() == 2 else "multiclass"
        with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
            train.to_parquet(file.name, index=False)
            given = [
                file.name,
                problem.target,
                kind if problem.classifies else "regression",
            ]
            command = [python, RIVALS / "autogluon_latency.py", *given, "60"]
            printed = subprocess.check_output(command, stderr=subprocess.DEVNULL)
        theirs = map(float, printed.split()[-2:])
        cells = (f"{each * 1e3:.1f} ({each / ours:.0f}x)" for each in theirs)
        row(problem.name, f"{ours * 1e3:.2f}", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, nargs="*", default=[None])
    parser.add_argument("--sets", nargs="*", default=[])
    parser.add_argument("--budgets", nargs="*", type=float, default=[2, 15, 60])
    parser.add_argument("--earlier", type=Path, help="another `covey` to compare with")
    parts = ["losses", "latency", "cancer"]
    parser.add_argument("--only", nargs="*", default=parts, choices=parts)
    given = parser.parse_args()
    sets = [each for folder in given.data for each in problems(folder, given.sets)]
    earlier = (
        earlier_losses(given.earlier, sets) if given.earlier else [np.nan] * len(sets)
    )
    with Server() as server, server.client() as covey:
        for budget in given.budgets if "losses" in given.only else ():
            losses(covey, sets, budget, earlier)
        if "latency" in given.only:
            latency(covey, sets)
        if "cancer" in given.only:
            spec = {"type": "auto", "time_budget_s": 5}
            found = [
                accuracy(covey, spec, *split) for split in breast_cancer_splits(20)
            ]
            print(f"\nBreast cancer, 5 s, 20 splits: accuracy {np.mean(found):.4f}")


if __name__ == "__main__":
    main()
