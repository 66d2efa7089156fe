"""Scores a stored dataset into a new one, a batch at a time."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from time import time_ns

import numpy as np
import pyarrow as pa

from app.errors import Notice
from app.ids import new_id
from app.jobs.contracts.payloads import (
    BatchPredictionPayload,
    BatchPredictionResult,
    BatchTraffic,
    NewDataset,
    TaskOutput,
)
from app.jobs.tasks.context import TaskContext
from app.ml.arrays import Floats2D
from app.ml.context import Context
from app.ml.monitoring.histograms import Histograms
from app.ml.plan.model import Model
from app.ml.uncertainty.conformal_intervals import intervals
from app.monitoring import kept_files
from app.monitoring.observations import Tally, Traffic, observe, summarise
from app.serving.scoring import (
    distinct_warnings,
    interval_columns,
    load_model,
    prediction_columns,
)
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


def run(payload: BatchPredictionPayload, task: TaskContext) -> TaskOutput:
    store = task.store
    with (
        task.open(partial(_open_model, payload.artifact)) as model,
        store.scratch.folder() as staging,
        store.scratch.folder() as kept_staging,
        closing(kept_files.Writer(kept_staging, "predictions")) as writer,
    ):
        scoring = _Scoring(payload, task, model, Histograms(model), writer)
        profile = write_dataset(scoring.batches(), staging / TABLE)
        task.report(1, "saving")
        store.publish(staging, task.folder)
        if (kept := writer.finish()).rows:
            store.publish(kept_staging, task.kept_folder)
    files = DatasetFiles(folder=task.folder, profile=profile)
    dataset = NewDataset(new_id("ds"), payload.name, files)
    result = BatchPredictionResult(
        kind=payload.kind,
        dataset_id=dataset.id,
        rows=profile.rows,
        warnings=scoring.warnings,
    )
    assert scoring.tally is not None, "A dataset has rows."
    baseline = scoring.histograms.baseline
    traffic = BatchTraffic(scoring.tally, baseline, kept if kept.rows else None)
    return TaskOutput(result, dataset, traffic)


@dataclass
class _Scoring:
    """Collects warnings, counts and kept predictions as its batches are taken."""

    payload: BatchPredictionPayload
    task: TaskContext
    model: Model
    histograms: Histograms
    writer: kept_files.Writer
    warnings: list[Notice] = field(default_factory=list)
    tally: Tally | None = None

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Each batch's kept columns and predictions."""
        payload, task, model = self.payload, self.task, self.model
        context, total = task.context(), payload.dataset.profile.rows
        context.begin("predicting")
        done, started_at = 0, time_ns() // 1000
        for chunk in _chunks(_read(payload, model, task.store)):
            joined = Rows.joined([rows for rows, _ in chunk])
            model.check_exposure(joined.values, done)
            time, done = started_at + done, done + len(joined.values)
            part = context.part(0, len(joined.values) / total)
            outputs = _predict(model, joined.values, joined.texts, part)
            seen = observe(model, joined, outputs, payload.keeping, time)
            self._record(summarise(self.histograms, [seen]))
            self.warnings = distinct_warnings([*self.warnings, *joined.warnings])
            for rows, kept in chunk:
                own, outputs = np.split(outputs, [len(rows.values)])
                yield _join_columns(kept, self._columns(rows, own))

    def _record(self, traffic: Traffic) -> None:
        self.tally = self.tally + traffic.tally if self.tally else traffic.tally
        if traffic.kept is not None:
            self.writer.add([traffic.kept])

    def _columns(self, rows: Rows, outputs: Floats2D) -> dict[str, pa.Array]:
        model = self.model
        columns = prediction_columns(model, outputs)
        if (level := self.payload.interval) is None:
            return columns
        bounds = intervals(model, level, rows.values, outputs)
        return columns | interval_columns(model, bounds)


def _read(
    payload: BatchPredictionPayload, model: Model, store: Store
) -> Iterator[RowsAndKept]:
    """Each `Rows.sent` has the columns that the monitor needs, as stored."""
    stored = {column.name for column in payload.dataset.profile.columns}
    wanted = payload.keeping.sent_names(model) if payload.keeping else []
    names = {name: payload.renamed.get(name, name) for name in wanted}
    names = {name: own for name, own in names.items() if own in stored}
    keep = list(dict.fromkeys([*payload.keep, *names.values()]))
    for rows, columns in _read_with(keep, payload, model, store):
        rows.sent = {name: columns[own] for name, own in names.items()}.get
        yield rows, {name: columns[name] for name in payload.keep}


def _read_with(
    keep: list[str], payload: BatchPredictionPayload, model: Model, store: Store
) -> Iterator[RowsAndKept]:
    dataset = payload.dataset
    fields = [
        each.model_copy(update={"name": payload.renamed.get(each.name, each.name)})
        for each in model.fields
    ]
    if stored_table_suffices(fields, dataset.profile):
        with dataset.table(store) as table:
            yield from read_stored(fields, table, keep)
        return
    with dataset.original(store) as original:
        yield from read_original(
            RowReader(fields),
            original,
            dataset.original_name,
            dataset.profile,
            keep,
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
