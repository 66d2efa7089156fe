"""The tables that benchmarks run on, their splits, and how results are scored."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Client, Json


@dataclass
class Problem:
    name: str
    frame: pd.DataFrame
    target: str
    task: str
    entry: Json = field(default_factory=dict)  # in its manifest

    @property
    def peers(self) -> Json:
        return self.entry.get("peers", {})

    @property
    def classifies(self) -> bool:
        return self.task == "classification"

    def split(self, seed: int = 0, every: int = 5) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Training rows, and one row in `every` to test on."""
        order = np.random.RandomState(seed).permutation(len(self.frame))
        tested = np.arange(len(order)) % every == every - 1
        return self.frame.iloc[order[~tested]], self.frame.iloc[order[tested]]

    def peers_split(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows on which the manifest's peers were trained and tested."""
        if rows := self.entry.get("train_rows"):
            return self.frame[:rows], self.frame[rows:]
        return self.split()

    def encoded(self) -> pd.DataFrame:
        """The table as a peer takes it: categories numbered, and gaps filled in."""
        columns = {}
        for name, column in self.frame.items():
            if pd.api.types.is_datetime64_any_dtype(column):
                column = (column - column.min()).dt.total_seconds()
            elif not pd.api.types.is_numeric_dtype(column) or (
                name == self.target and self.classifies
            ):
                column = column.astype("category").cat.codes
            columns[name] = column.astype(float).fillna(column.median())
        return pd.DataFrame(columns)

    def loss(self, covey: Client, model: Json, test: pd.DataFrame) -> float:
        """Log loss or RMSE."""
        answer, truth = predict(covey, model, test), test[self.target].to_numpy()
        if not self.classifies:
            return float(np.sqrt(np.mean((answer["predictions"] - truth) ** 2)))
        is_true = truth[:, None] == np.array(answer["classes"])
        given = (np.array(answer["probabilities"]) * is_true).sum(axis=1)
        return float(-np.log(given.clip(1e-15)).mean())


def problems(folder: Path | None, names: Sequence[str] = ()) -> Iterator[Problem]:
    """The sets in a folder's manifest or, without a folder, generated ones."""
    if folder is None:
        yield generated("two classes", 50_000, 20, classes=2)
        yield generated("ten classes", 20_000, 20, classes=10)
        yield generated("regression", 50_000, 10, classes=0)
        return
    for entry in json.loads((folder / "manifest.json").read_text()):
        if not names or entry["name"] in names:
            frame = pd.read_csv(folder / entry["file"], na_values="?")
            frame = frame.drop(columns=entry.get("ignore_columns", []))
            task = "regression" if entry["task"] == "regression" else "classification"
            yield Problem(entry["name"], frame, entry["target"], task, entry)


def generated(name: str, rows: int, columns: int, classes: int) -> Problem:
    """A noisy function of the first eight columns, one of which is a category."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)).round(3)
    levels = rng.integers(30, size=rows)
    signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3:7] @ [1, 0.7, 0.5, 0.3]
    signal += rng.normal(size=30)[levels] + rng.normal(scale=0.5, size=rows)
    frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(columns)])
    frame["x7"] = np.char.add("level ", levels.astype(str))
    frame["y"] = pd.qcut(signal, classes, labels=False) if classes else signal
    return Problem(name, frame, "y", "classification" if classes else "regression")


def upload(covey: Client, frame: pd.DataFrame) -> Json:
    return covey.upload(frame.to_parquet(index=False), "table.parquet")


def predict(covey: Client, model: Json, frame: pd.DataFrame, **query: float) -> Json:
    return covey.call(
        "POST",
        f"/v1/models/{model['id']}/predict",
        params=query,
        content=frame.to_parquet(index=False),
        headers={"Content-Type": "application/vnd.apache.parquet"},
    )


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def heading(*names: str) -> None:
    """Start a Markdown table."""
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
