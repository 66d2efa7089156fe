"""Training through the API, against each peer's `fit` and `joblib.dump`."""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.data import (
    Problem,
    generated,
    geometric_mean,
    heading,
    problems,
    row,
    upload,
)
from benchmarks.harness import Client, Json, Server
from benchmarks.peers import RIVALS, peer_python

SKLEARN, INTELEX = "scikit-learn", "scikit-learn-intelex"
_UNVALIDATED = {"method": "none", "infer": False}
_FEWEST_ROWS = 10_000
# Each side runs up to three times, for up to this long, and its best time counts.
_REPEAT_FOR_S = 2

_FOREST, _EXTRA = {"type": "random_forest"}, {"type": "extra_trees"}
_BOOSTER = {
    "type": "gradient_boosting",
    "n_estimators": 100,
    "max_depth": None,
    "max_leaf_nodes": 31,
    "min_samples_leaf": 20,
}
_STACK = {"type": "stacking", "estimators": [_FOREST, _EXTRA, _BOOSTER]}
CASES: dict[str, tuple[Json, list[str]]] = {
    "forest": (_FOREST, [SKLEARN, INTELEX]),
    "extra": (_EXTRA, [SKLEARN, INTELEX]),
    "bagging": (
        {"type": "bagging", "estimator": {"type": "tree"}, "n_estimators": 50},
        [SKLEARN],
    ),
    "adaboost": (
        {"type": "adaboost", "estimator": {"type": "tree", "max_depth": 3}},
        [SKLEARN],
    ),
    "xgboost": ({"type": "xgboost", "n_estimators": 100}, ["XGBoost"]),
    "stacking": (_STACK, [SKLEARN]),
}
_LINEAR_BAG = {"type": "bagging", "estimator": {"type": "linear"}}
# Rows, columns and classes of a generated table, a spec, and folds to validate with.
WIDTHS: dict[str, tuple[tuple[int, int, int], Json, int]] = {
    "forest, 1,000 columns": ((5_000, 1_000, 2), _FOREST, 0),
    "forest, 100 classes": ((10_000, 20, 100), _FOREST | {"n_estimators": 30}, 0),
    "forest, a million rows": ((1_250_000, 10, 2), _FOREST | {"n_estimators": 4}, 0),
    "booster, 5 folds": ((10_000, 20, 2), _BOOSTER, 5),
    "bagged logistic": ((100_000, 30, 2), _LINEAR_BAG, 0),
    "bagged ridge": ((100_000, 30, 0), _LINEAR_BAG, 0),
    "neural net": ((20_000, 20, 2), {"type": "mlp", "max_iter": 30}, 0),
    "neighbours, 5 folds": ((10_000, 20, 2), {"type": "knn"}, 5),
}

_SMALL_SCRIPT = """
import sys, joblib, pandas, sklearn.ensemble
x = pandas.read_csv(sys.argv[1])
y = x.pop("y")
model = sklearn.ensemble.RandomForestClassifier().fit(x, y)
joblib.dump(model, sys.argv[1] + ".joblib")
model.predict_proba(x[:1])
"""


@dataclass
class Result:
    seconds: float
    loss: float
    bytes: int


def best(run: Callable[[], Result]) -> Result:
    results = [run()]
    while len(results) < 3 and sum(r.seconds for r in results) < _REPEAT_FOR_S:
        results.append(run())
    return min(results, key=lambda result: result.seconds)


class Contest:
    """One table, ready for Covey and for the peers."""

    def __init__(
        self, problem: Problem, covey: Client, rival: subprocess.Popen[str], file: Path
    ) -> None:
        self.problem, self._covey, self._rival, self._file = problem, covey, rival, file
        train, self._test = problem.split()
        self.dataset = upload(covey, train)
        encoded = problem.encoded()
        x, y = encoded.drop(columns=problem.target), encoded[problem.target]
        parts = [
            side.loc[rows.index] for rows in (train, self._test) for side in (x, y)
        ]
        np.savez(file, *map(np.ascontiguousarray, parts))

    def submit(self, spec: Json, folds: int = 0) -> Json:
        problem = self.problem
        return self._covey.submit(
            self.dataset,
            problem.target,
            spec,
            task=problem.task,
            validation={"method": "kfold", "folds": folds} if folds else _UNVALIDATED,
        )

    def ours(self, spec: Json, folds: int = 0) -> Result:
        started = time.perf_counter()
        job = self._covey.finish(self.submit(spec, folds))
        seconds = time.perf_counter() - started
        model = self._covey.call("GET", f"/v1/models/{job['model_id']}")
        loss = self.problem.loss(self._covey, model, self._test)
        self._covey.call("DELETE", f"/v1/models/{model['id']}")
        return Result(seconds, loss, model["size_bytes"])

    def theirs(self, spec: Json, library: str, folds: int = 0) -> Result:
        request = {
            "spec": spec,
            "library": library,
            "classifies": self.problem.classifies,
            "matrices": str(self._file),
            "folds": folds,
        }
        print(json.dumps(request), file=self._rival.stdin, flush=True)
        return Result(**json.loads(self._rival.stdout.readline()))


def rival_python() -> str:
    return peer_python("training", "scikit-learn-intelex", "xgboost-cpu", "pandas")


@contextmanager
def arena(covey: Client) -> Iterator[Callable[[Problem], Contest]]:
    command, pipe = [rival_python(), RIVALS / "training.py"], subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as rival,
    ):
        yield lambda problem: Contest(problem, covey, rival, Path(folder) / "x.npz")


def compare(contests: Iterable[Contest], cases: list[str]) -> None:
    pairs = defaultdict(list)
    heading("Set", "Spec", "Peer", "Covey s", "Peer s", "Speed-up", "Loss", "Bytes")
    for contest in contests:
        for case in cases:
            spec, libraries = CASES[case]
            ours = best(lambda: contest.ours(spec))  # noqa: B023
            for library in libraries:
                theirs = best(lambda: contest.theirs(spec, library))  # noqa: B023
                pairs[case, library].append((ours, theirs))
                times = f"{ours.seconds:.3f}", f"{theirs.seconds:.3f}"
                ratios = _ratios([(ours, theirs)])
                row(contest.problem.name, case, library, *times, *ratios)
    heading("Spec", "Peer", "Speed-up", "Loss", "Bytes", "Worst loss", "Most overhead")
    for key, results in pairs.items():
        worst = max(ours.loss / theirs.loss for ours, theirs in results)
        over = max((ours.seconds - 0.1) / theirs.seconds for ours, theirs in results)
        row(*key, *_ratios(results), f"{worst:.3f}", f"{over - 1:+.0%} + 100 ms")


def _ratios(results: list[tuple[Result, Result]]) -> list[str]:
    """Geometric means: the peer's time over ours, our loss and size over the peer's."""
    return [
        f"{geometric_mean(b.seconds / a.seconds for a, b in results):.1f}x",
        f"{geometric_mean(a.loss / b.loss for a, b in results):.3f}",
        f"{geometric_mean(a.bytes / b.bytes for a, b in results):.2f}",
    ]


def widths(enter: Callable[[Problem], Contest]) -> None:
    heading("Case", "Covey s", "scikit-learn s", "Speed-up", "Loss", "Bytes")
    for name, (shape, spec, folds) in WIDTHS.items():
        problem = generated(name, *shape)
        problem.frame = problem.encoded()  # So that both sides get the same inputs.
        contest = enter(problem)
        ours = best(lambda: contest.ours(spec, folds))  # noqa: B023
        theirs = best(lambda: contest.theirs(spec, SKLEARN, folds))  # noqa: B023
        times = f"{ours.seconds:.3f}", f"{theirs.seconds:.3f}"
        row(name, *times, *_ratios([(ours, theirs)]))


def small_job(covey: Client) -> None:
    frame = generated("small", 500, 10, classes=2).encoded()
    dataset, first = upload(covey, frame), frame[:1].to_dict("records")
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder) / "small.csv", index=False)
        for _ in range(3):
            started = time.perf_counter()
            job = covey.submit(dataset, "y", _FOREST, validation=_UNVALIDATED)
            covey.predict(covey.finish(job)["model_id"], first)
            ours.append(time.perf_counter() - started)
            subprocess.run([rival_python(), "-c", _SMALL_SCRIPT, path], check=True)
            theirs.append(time.perf_counter() - started - ours[-1])
    a, b = np.median(ours), np.median(theirs)
    print(f"\n500 rows, to the first prediction: {a:.3f} s; a fresh process {b:.3f} s")


def two_jobs(covey: Client, contest: Contest) -> None:
    heading("Two jobs", "In turn s", "At once s")
    for case, base in (("forest", _FOREST), ("boosting", _BOOSTER)):
        spec = base | {"n_estimators": 200}
        in_turn, at_once = [], []
        for _ in range(2):
            started = time.perf_counter()
            for _ in range(2):
                covey.finish(contest.submit(spec))
            in_turn.append(time.perf_counter() - started)
            for job in [contest.submit(spec), contest.submit(spec)]:
                covey.finish(job)
            at_once.append(time.perf_counter() - started - in_turn[-1])
        row(case, f"{min(in_turn):.2f}", f"{min(at_once):.2f}")


def main() -> None:
    parts = [*CASES, "widths", "jobs"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    parser.add_argument("--sets", nargs="*", default=[])
    parser.add_argument("--only", nargs="*", default=parts, choices=parts)
    given = parser.parse_args()
    large = (
        p for p in problems(given.data, given.sets) if len(p.frame) >= _FEWEST_ROWS
    )
    with Server() as server, server.client() as covey, arena(covey) as enter:
        if cases := [case for case in given.only if case in CASES]:
            compare(map(enter, large), cases)
        if "widths" in given.only:
            widths(enter)
        if "jobs" in given.only:
            small_job(covey)
            two_jobs(covey, enter(generated("two jobs", 50_000, 20, classes=2)))


if __name__ == "__main__":
    main()
