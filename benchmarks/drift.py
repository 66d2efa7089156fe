"""How often drift and degradation are raised: on unchanged traffic, and on changed."""

import argparse
import tempfile
import timeit
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from app.ml.arrays import Floats, Floats2D
from app.ml.context import Context
from app.ml.inspection.labelled_rows import read_targets, target_field
from app.ml.monitoring.drift_schema import LiveDrift
from app.ml.monitoring.histograms import Histograms
from app.ml.monitoring.live_drift import judge
from app.ml.monitoring.live_metrics import degradation, measure, references
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import resolve
from app.ml.training.job import Trained, train
from app.tabular.ingestion.ingest import write_dataset
from app.tabular.rows.reader import RowReader
from app.tabular.rows.texts import Texts
from app.tabular.stored import StoredTable
from benchmarks.data import generated, heading, problems, row

BOOSTER = {"type": "gradient_boosting"}
FOREST = {"type": "random_forest"}
_UNVALIDATED = {"method": "none"}
# Each case's target in `customers`, and its job's options.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "booster": ("churn", {"spec": BOOSTER}),
    "forest, out of bag": ("churn", {"spec": FOREST}),
    "booster, dates and ids": ("churn", {"spec": BOOSTER, "exclude": []}),
    "forest, dates and ids": ("churn", {"spec": FOREST, "exclude": []}),
    "forest, no validation": ("churn", {"spec": FOREST, "validation": _UNVALIDATED}),
    "one tree": ("spend", {"spec": {"type": "tree"}}),
    "one small tree": ("churn", {"spec": {"type": "tree", "max_depth": 3}}),
    "AdaBoost": ("churn", {"spec": {"type": "adaboost"}}),
    "neighbours": ("churn", {"spec": {"type": "knn"}}),
    "net, holdout": (
        "spend",
        {"spec": {"type": "mlp"}, "validation": {"method": "holdout"}},
    ),
    "linear, forward folds": (
        "spend",
        {"spec": {"type": "linear"}, "validation": {"time": "joined"}, "exclude": []},
    ),
    "booster, forward folds": (
        "churn",
        {"spec": BOOSTER, "validation": {"time": "joined"}, "exclude": []},
    ),
    "five classes": ("tier", {"spec": FOREST}),
    "rare class, F1": ("fraud", {"spec": BOOSTER, "metric": "f1", "threshold": "f1"}),
    "rare class, AUC": ("fraud", {"spec": FOREST, "metric": "roc_auc"}),
    "rare class": ("fraud", {"spec": BOOSTER}),
    "heavy tail": ("loss", {"spec": BOOSTER}),
    "quantiles": (
        "spend",
        {"spec": BOOSTER, "objective": "quantile", "quantiles": [0.1, 0.5, 0.9]},
    ),
    "exposure": (
        "claims",
        {"spec": BOOSTER, "objective": "poisson", "exposure": "cover"},
    ),
}


def customers(rows: int, target: str, seed: int, after: int = 0) -> pd.DataFrame:
    """Columns of every kind. `after` some rows, dates and ids go on twice as long."""
    rng = np.random.default_rng(seed)
    n = after + np.arange(rows) * (2 * after or rows) // rows
    score, risk, noise = rng.normal(size=(3, rows))
    plan, cover = rng.integers(4, size=rows), rng.uniform(0.1, 1, rows)
    signal = score + 0.8 * risk + 0.5 * (plan == 1)
    targets = {
        "churn": signal + noise > 0.7,
        "fraud": signal + 0.7 * noise > 3.1,
        "tier": np.digitize(signal + 0.7 * noise, [-1.5, -0.5, 0.5, 2]).astype(str),
        "spend": 100 + 20 * signal + 10 * noise,
        "loss": np.exp(signal + 0.7 * noise),
        "claims": rng.poisson(cover * np.exp(0.7 * signal)),
    }
    columns = {
        "score": score,
        "charges": np.exp(3 + risk).round(2),
        "age": rng.integers(18, 80, rows),
        "calls": rng.poisson(0.7, rows),
        "refund": rng.lognormal(size=rows) * (rng.random(rows) < 0.1),
        "income": np.where(rng.random(rows) < 0.3, np.nan, rng.gamma(2, 1e4, rows)),
        "cover": cover,
        "member": rng.random(rows) < 0.1,
        "plan": np.char.add("p", plan.astype(str)),
        "state": np.char.add("s", rng.integers(50, size=rows).astype(str)),
        "town": np.char.add("t", rng.integers(600, size=rows).astype(str)),
        "product": np.char.add("x", rng.zipf(1.3, rows).astype(str)),
        "joined": np.datetime64("2024-01-01", "us") + n * np.timedelta64(1, "h"),
        "invoice": 50_000 + n,
        "batch_id": np.char.add("b", (n // 10).astype(str)),
    }
    return pd.DataFrame(columns | {target: targets[target]})


def trained(frame: pd.DataFrame, target: str, **options: Any) -> Trained:
    validation = {"infer": False} | options.pop("validation", {})
    asked = TrainingOptions(target=target, validation=validation, **options)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")
        batches = pa.Table.from_pandas(frame, preserve_index=False).to_batches()
        table = StoredTable(path, write_dataset(batches, path))
        return train(resolve(asked, table, None), table, Context.local())


@dataclass
class Traffic:
    """Rows that a model never saw, from which windows are drawn."""

    result: Trained
    histograms: Histograms
    values: Floats2D
    texts: Texts
    outputs: Floats2D
    targets: Floats
    rng: np.random.Generator

    @classmethod
    def of(cls, result: Trained, frame: pd.DataFrame) -> Self:
        model, table = result.model, pa.Table.from_pandas(frame, preserve_index=False)
        read = model.reader.from_arrow(table)
        cells = RowReader([target_field(model)]).from_arrow(table).values[:, 0]
        outputs = model.predict(read.values, read.texts)
        targets, rng = read_targets(model, cells)[0], np.random.default_rng(0)
        histograms = Histograms(model)
        return cls(result, histograms, read.values, read.texts, outputs, targets, rng)

    @classmethod
    def of_case(cls, case: str, rows: int, seed: int, later: int = 100_000) -> Self:
        target, options = CASES[case]
        frame = customers(rows, target, seed)
        options = {"exclude": ["joined", "invoice", "batch_id"]} | options
        unused = [target, options.get("exposure"), *options.pop("exclude")]
        features = [name for name in frame if name not in unused]
        result = trained(frame, target, features=features, **options)
        return cls.of(result, customers(later, target, seed + 1_000, after=rows))

    def drift(
        self, rows: int, name: str | None = None, change: Any = None
    ) -> LiveDrift:
        """In a window of so many rows. `change` maps the named column's values."""
        drawn = self._draw(rows)
        values, outputs = self.values[drawn], self.outputs[drawn]
        if name is not None:
            j = [field.name for field in self.result.model.fields].index(name)
            values[:, j] = change(values[:, j])
        counts = self.histograms.count(values, self.texts, outputs)
        return judge(self.histograms.baseline, counts)

    def false_alarms(self, windows: int, most_rows: int = 100_000) -> list[list[str]]:
        """What drifted in each unchanged window, of 500 rows or more."""
        sizes = np.geomspace(500, most_rows, windows).astype(int)
        return [drifted(self.drift(rows)) for rows in sizes]

    def is_degraded(self, rows: int, shuffled: float = 0) -> bool:
        """In a window with this share of its outcomes shuffled."""
        drawn, count = self._draw(rows), int(shuffled * rows)
        targets = self.targets[drawn]
        self.rng.shuffle(targets[:count])
        live = measure(self.result.model, targets, self.outputs[drawn])
        model, summary = self.result.model, self.result.summary
        return degradation(summary, references(model, summary), live) is not None

    def _draw(self, rows: int) -> Any:
        return self.rng.choice(len(self.values), min(rows, len(self.values)), False)


def drifted(found: LiveDrift) -> list[str]:
    names = [column.name for column in found.columns if column.drifted]
    return names + ["the prediction"] * found.prediction.drifted


def half_a_deviation(values: Floats) -> Floats:
    return values + np.nanstd(values) / 2


def _caught(traffic: Traffic, change: Any, numbers_only: bool = True) -> Iterator[bool]:
    """For each column in turn: whether it, and nothing else, drifts when changed."""
    turns_over = traffic.histograms.baseline.turns_over
    for field, is_new in zip(traffic.result.model.fields, turns_over, strict=True):
        is_number = field.type in ("integer", "number") and not field.categories
        if not numbers_only or (is_number and not is_new):
            yield drifted(traffic.drift(1_000, field.name, change)) == [field.name]


def _share(found: Iterable[object]) -> str:
    flags = [*map(bool, found)]
    return f"{np.mean(flags):.1%}" if flags else ""


def _report(name: str, traffics: list[Traffic]) -> None:
    each = 200 // len(traffics)
    alarms = [names for t in traffics for names in t.false_alarms(each)]
    changes = [
        partial(_caught, change=half_a_deviation),
        partial(_caught, change=lambda values: 100 * values),
        partial(_caught, change=lambda values: np.nan, numbers_only=False),
    ]
    sizes = np.geomspace(100, 5_000, each).astype(int)
    row(
        name,
        _share(alarms),
        ", ".join(sorted({name for names in alarms for name in names})),
        *(_share(c for t in traffics for c in caught(t)) for caught in changes),
        _share(t.is_degraded(rows) for t in traffics for rows in sizes),
        *(
            _share(
                t.is_degraded(rows, part) for t in traffics for _ in range(each // 5)
            )
            for rows, part in ((300, 1), (2_000, 1), (2_000, 0.3))
        ),
    )


def _costs() -> None:
    heading(
        "Columns, depth", "Set-up, ms", "Count, ns a cell", "Of predicting", "Judge, ms"
    )
    for columns, depth, rows in ((20, 3, 20_000), (20, 8, 20_000), (1_000, 3, 500)):
        frame = generated("", rows, columns, classes=2).frame
        spec = BOOSTER | {"n_estimators": 300, "max_depth": depth}
        t = Traffic.of(trained(frame, "y", spec=spec, validation=_UNVALIDATED), frame)
        model, counts = t.result.model, t.histograms.count(t.values, {}, t.outputs)
        making, counting, predicting, judging = (
            min(timeit.repeat(work, number=1, repeat=7))
            for work in (
                partial(Histograms, model),
                partial(t.histograms.count, t.values, {}, t.outputs),
                partial(model.predict, t.values),
                partial(judge, t.histograms.baseline, counts),
            )
        )
        row(
            f"{columns:,}, {depth}",
            f"{1e3 * making:.1f}",
            f"{1e9 * counting / t.values.size:.1f}",
            f"{counting / predicting:.1%}",
            f"{1e3 * judging:.2f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, nargs="*", default=[], help="folders")
    parser.add_argument("--rows", type=int, nargs="*", default=[150, 5_000])
    parser.add_argument("--models", type=int, default=5, help="for each case")
    given = parser.parse_args()
    heading(
        *("Model", "False drift", "In", "Half a deviation", "Times 100", "Gone empty"),
        *("False degradation", "300 shuffled", "2,000 shuffled", "600 of 2,000"),
    )
    seeds = iter(range(1_000))
    for rows in given.rows:
        for case in CASES:
            if rows >= 1_000 or not case.startswith("rare"):
                models = range(given.models)
                traffics = [Traffic.of_case(case, rows, next(seeds)) for _ in models]
                _report(f"{case}, {rows:,} rows", traffics)
    for problem in (each for folder in given.data for each in problems(folder)):
        frame = problem.frame.dropna(subset=problem.target)
        frame = frame.sample(min(len(frame), 60_000), random_state=0)
        rows = min(len(frame) // 2, 10_000)
        result = trained(frame[:rows], problem.target, task=problem.task, spec=BOOSTER)
        _report(problem.name, [Traffic.of(result, frame[rows:])])
    _costs()


if __name__ == "__main__":
    main()
