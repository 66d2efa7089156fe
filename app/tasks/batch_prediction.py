"""Scores a stored dataset into a new one, a batch at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from app.errors import Notice
from app.ids import new_id
from app.serving.scoring import distinct_warnings, load_model, prediction_columns
from app.storage.datasets import TABLE, DatasetFiles
from app.tabular.ingest import write_dataset
from app.tabular.rows import aligned
from app.tasks.workbench import Workbench
from app.work.kinds import (
    BatchPredictionOrder,
    BatchPredictionResult,
    NewDataset,
    Outcome,
)


def run(order: BatchPredictionOrder, bench: Workbench) -> Outcome:
    warnings: list[Notice] = []
    with bench.store.scratch.folder() as draft:
        profile = write_dataset(_scored_batches(order, bench, warnings), draft / TABLE)
        bench.report(1, "saving")
        bench.store.publish(draft, bench.folder)
    files = DatasetFiles(folder=bench.folder, profile=profile)
    dataset = NewDataset(new_id("ds"), order.name, files)
    result = BatchPredictionResult(
        kind=order.kind, dataset_id=dataset.id, rows=profile.rows, warnings=warnings
    )
    return Outcome(result, dataset)


def _scored_batches(
    order: BatchPredictionOrder, bench: Workbench, warnings: list[Notice]
) -> Iterator[pa.RecordBatch]:
    """Each batch's kept columns and predictions. Collects `warnings` on the way."""
    model = load_model(bench.store, order.artifact)
    dataset = order.dataset
    done = 0
    with (
        dataset.original(bench.store) as original,
        dataset.table(bench.store) as table,
        ThreadPoolExecutor(bench.threads) as pool,
    ):
        batches = model.reader.from_file(
            original,
            dataset.filename or TABLE,
            dataset.profile.options,
            max_bytes=order.max_bytes,
        )
        for rows, kept in aligned(batches, table.batches(order.keep)):
            bench.report(done / table.rows, "predicting")
            shares = np.array_split(rows.values, min(bench.threads, len(rows.values)))
            outputs = np.concatenate(list(pool.map(model.predict, shares)))
            warnings[:] = distinct_warnings([*warnings, *rows.warnings])
            done += len(outputs)
            yield _beside(kept, prediction_columns(model, outputs))


def _beside(kept: pa.RecordBatch, predicted: dict[str, pa.Array]) -> pa.RecordBatch:
    """A kept column that is named like a predicted one gets the prefix `input_`."""
    columns = {}
    taken = {*kept.schema.names, *predicted}
    for name, column in zip(kept.schema.names, kept.columns, strict=True):
        if name in predicted:
            while name in taken:
                name = f"input_{name}"
        columns[name] = column
    return pa.RecordBatch.from_pydict(columns | predicted)
