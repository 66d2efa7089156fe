"""Generated data, and short ways to fit and train on it."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from app.ml.context import Context
from app.ml.data.batch import NUMERIC, Batch
from app.ml.data.binning import binned
from app.ml.data.sample import Sample, Table
from app.ml.fitting import fit
from app.ml.metrics.registry import METRICS
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import resolve
from app.ml.training.job import train
from app.spec.node import Shape
from app.spec.nodes import Spec
from app.tabular.ingestion.ingest import write_dataset
from app.tabular.stored import StoredTable

CLASSES = {"binary": 2, "multiclass": 4, "regression": 0}


def sample_of(values, targets, classes, levels=None, weights=None, **roles):
    values = np.ascontiguousarray(values, float)
    levels = np.full(values.shape[1], NUMERIC) if levels is None else np.array(levels)
    batch = binned(values, levels, Context.local())
    metric = METRICS["log_loss" if classes else "rmse"]
    table = Table(batch, np.asarray(targets, float), classes, metric)
    weights = np.ones(len(values)) if weights is None else weights
    return Sample.whole(replace(table, **roles), weights)


def mixed(task, rows=400, seed=0):
    """Four numbers (one with gaps) and two categories (one with gaps) that matter."""
    rng = np.random.default_rng(seed)
    values = np.column_stack(
        [
            rng.normal(size=(rows, 4)),
            rng.integers(6, size=rows),
            rng.integers(3, size=rows),
        ]
    )
    signal = values[:, 0] + values[:, 1] * values[:, 2] + 1.5 * (values[:, 4] % 2)
    signal += 0.5 * values[:, 3] + rng.normal(scale=0.4, size=rows)
    values[rng.random(rows) < 0.1, 3] = np.nan
    values[rng.random(rows) < 0.1, 5] = np.nan
    classes = CLASSES[task]
    cuts = {2: [0.75], 4: [-0.5, 0.75, 2.0]}
    targets = np.digitize(signal, cuts[classes]) if classes else 1000 + 50 * signal
    return sample_of(values, targets, classes, [NUMERIC] * 4 + [6, 3])


def resolved(spec, sample):
    classes, features = sample.table.classes, len(sample.features)
    task = "classification" if classes else "regression"
    shape = Shape(task, classes, len(sample), features, features)
    return TypeAdapter(Spec).validate_python(spec).resolved(shape)


def fitted(spec, sample, seed=0, threads=1):
    return fit(resolved(spec, sample), sample, Context.local(threads).seeded(seed))


def outputs_for(plan, sample, values):
    return plan.predict(Batch(np.array(values, float), sample.table.batch.binning))


def with_stored(columns, use):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.parquet"
        profile = write_dataset(pa.table(columns).to_batches(), path)
        return use(StoredTable(path, profile))


def recipe_for(columns, memory=None, **options):
    options = TrainingOptions.model_validate({"target": "y", **options})
    return with_stored(columns, lambda table: resolve(options, table, memory))


def trained(columns, threads=1, memory=None, **options):
    options = TrainingOptions.model_validate({"target": "y", **options})
    context = Context.local(threads)
    return with_stored(
        columns, lambda t: train(resolve(options, t, memory), t, context)
    )


def predicted(model, rows):
    read = model.reader.from_records(rows)
    return model.predict(read.values, read.texts)


def table_for(task, rows=600, seed=0, noise=False):
    """Named columns. With `noise`, the target owes nothing to them."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows))
    kind = rng.integers(5, size=rows)
    signal = rng.normal(size=rows) * (2 if noise else 0.5)
    signal += 0 if noise else a + b * c + kind % 2
    cuts = {"binary": [0.5], "multiclass": [-0.5, 0.5, 1.5]}.get(task)
    return {
        "a": a,
        "b": b,
        "c": c,
        "kind": [f"k{k}" for k in kind],
        "y": np.digitize(signal, cuts) if cuts else signal,
    }


def scores(model, columns):
    read = model.reader.from_arrow(pa.table(columns))
    return model.predict(read.values, read.texts)
