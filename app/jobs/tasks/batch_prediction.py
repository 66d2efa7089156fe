"""Scores a stored dataset into a new one, a batch at a time."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np
import pyarrow as pa

from app.errors import Notice
from app.ids import new_id
from app.jobs.contracts.payloads import (
    BatchPredictionPayload,
    BatchPredictionResult,
    NewDataset,
    Outcome,
)
from app.jobs.tasks.context import TaskContext
from app.ml.arrays import Floats2D
from app.ml.context import Context
from app.ml.plan.model import Model
from app.serving.scoring import distinct_warnings, load_model, prediction_columns
from app.storage.artifacts import Artifact
from app.storage.datasets import TABLE, DatasetFiles
from app.storage.store import Store
from app.tabular.ingestion.ingest import write_dataset
from app.tabular.rows.dataset_rows import (
    RowsAndKept,
    read_original,
    read_stored,
    stored_table_suffices,
)
from app.tabular.rows.reader import RowReader, Rows
from app.tabular.rows.texts import Texts, texts_in

# Enough rows at a time to be worth a trip to the cluster.
_CHUNK_BYTES = 16 * 2**20
_MICROSECONDS_PER_BLOCK = 20_000
_MICROSECONDS_TO_SEND_A_CELL = 0.03


def run(payload: BatchPredictionPayload, task: TaskContext) -> Outcome:
    warnings: list[Notice] = []
    with task.store.scratch.folder() as staging:
        profile = write_dataset(
            _scored_batches(payload, task, warnings), staging / TABLE
        )
        task.report(1, "saving")
        task.store.publish(staging, task.folder)
    files = DatasetFiles(folder=task.folder, profile=profile)
    dataset = NewDataset(new_id("ds"), payload.name, files)
    result = BatchPredictionResult(
        kind=payload.kind, dataset_id=dataset.id, rows=profile.rows, warnings=warnings
    )
    return Outcome(result, dataset)


def _scored_batches(
    payload: BatchPredictionPayload, task: TaskContext, warnings: list[Notice]
) -> Iterator[pa.RecordBatch]:
    """Each batch's kept columns and predictions. Collects `warnings` on the way."""
    context, total = task.context(), payload.dataset.profile.rows
    context.begin("predicting")
    done = 0
    with task.open(partial(_open_model, payload.artifact)) as model:
        for chunk in _chunks(_read(payload, model, task.store)):
            joined = Rows.joined([rows for rows, _ in chunk])
            model.check_exposure(joined.values, done)
            done += len(joined.values)
            part = context.part(0, len(joined.values) / total)
            outputs = _predict(model, joined.values, joined.texts, part)
            for rows, kept in chunk:
                warnings[:] = distinct_warnings([*warnings, *rows.warnings])
                own, outputs = np.split(outputs, [len(rows.values)])
                yield _join_columns(kept, prediction_columns(model, own))


def _read(
    payload: BatchPredictionPayload, model: Model, store: Store
) -> Iterator[RowsAndKept]:
    dataset = payload.dataset
    fields = [
        field.model_copy(update={"name": payload.renamed.get(field.name, field.name)})
        for field in model.fields
    ]
    if stored_table_suffices(fields, dataset.profile):
        with dataset.table(store) as table:
            yield from read_stored(fields, table, payload.keep)
        return
    with dataset.original(store) as original:
        yield from read_original(
            RowReader(fields),
            original,
            dataset.original_name,
            dataset.profile,
            payload.keep,
            max_bytes=payload.max_bytes,
        )


def _open_model(artifact: Artifact, store: Store) -> AbstractContextManager[Model]:
    return nullcontext(load_model(store, artifact))


def _chunks(batches: Iterable[RowsAndKept]) -> Iterator[list[RowsAndKept]]:
    chunk, size = [], 0
    for rows, kept in batches:
        chunk.append((rows, kept))
        size += rows.values.nbytes + sum(column.nbytes for column in kept.values())
        size += sum(map(len, rows.texts.values()))
        if size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _predict(
    model: Model, values: Floats2D, texts: Texts, context: Context
) -> Floats2D:
    """On the cluster, unless rows take longer to send than to score."""
    use_cluster = model.cost > values.shape[1] * _MICROSECONDS_TO_SEND_A_CELL
    run = context.distribute if use_cluster else context.map
    count = min(len(values) * model.cost / _MICROSECONDS_PER_BLOCK, len(values))
    # A multiple of the width, so that no thread is left idle at the end.
    count = math.ceil(count / context.width) * context.width if count > 1 else 1
    blocks = [
        (block, texts_in(block, texts))
        for block in np.array_split(values, min(count, len(values)))
    ]
    return np.concatenate(run(partial(_predict_block, model), blocks))


def _predict_block(
    model: Model, block: tuple[Floats2D, Texts], context: Context
) -> Floats2D:
    return model.predict(*block)


def _join_columns(
    kept: dict[str, pa.Array], predicted: dict[str, pa.Array]
) -> pa.RecordBatch:
    """A kept column that is named like a predicted one gets the prefix `input_`."""
    columns = {}
    taken = {*kept, *predicted}
    for name, column in kept.items():
        if name in predicted:
            while name in taken:
                name = f"input_{name}"
        columns[name] = column
    return pa.RecordBatch.from_pydict(columns | predicted)
