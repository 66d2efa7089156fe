"""Makes a dataset of a name's kept rows and their outcomes."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInputError
from app.ids import new_id
from app.jobs.contracts.payloads import (
    KeptVersion,
    NewDataset,
    TaskOutput,
    TrafficPayload,
    TrafficResult,
)
from app.jobs.tasks.context import TaskContext
from app.ml.inspection.labelled_rows import target_field
from app.monitoring import kept_files, outcomes
from app.monitoring.keeping import ColumnRole
from app.monitoring.kept_files import Reader
from app.monitoring.kept_rows import decode_rows
from app.serving.scoring import load_model
from app.storage.datasets import ORIGINAL, TABLE, DatasetFiles
from app.tabular.columns import Profile
from app.tabular.fields import Field
from app.tabular.ingestion.ingest import ingest
from app.tabular.options import ReadOptions
from app.tabular.rows.sent_columns import text_of
from app.tabular.stored import parquet_writer, row_groups

_FILENAME = "traffic.parquet"


def run(payload: TrafficPayload, task: TaskContext) -> TaskOutput:
    """Writes the rows as text, and reads them as an upload with the model's types."""
    model = load_model(task.store, payload.artifact)
    fields = [*model.fields, target_field(model)]
    names = [*payload.other_columns, *(field.name for field in fields)]
    if payload.id_column is not None:
        names.insert(0, payload.id_column)
    reader = Reader(task.store)
    schema = pa.schema(dict.fromkeys(names, pa.string()))
    with task.store.scratch.folder() as staging:
        _write(payload, task, reader, schema, staging / ORIGINAL)
        # A request may hold fractions where training had only whole numbers.
        types = {field.name: field.type for field in fields if field.type != "integer"}
        options = ReadOptions(types=types, decimal=".")
        profile = ingest(
            staging / ORIGINAL,
            _FILENAME,
            options,
            staging / TABLE,
            max_bytes=payload.max_bytes,
        )
        task.report(1, "saving")
        task.store.publish(staging, task.folder)
    profile = _with_spellings(profile, fields)
    files = DatasetFiles(folder=task.folder, profile=profile, filename=_FILENAME)
    dataset = NewDataset(new_id("ds"), payload.name, files)
    unlabelled = next(c.missing for c in profile.columns if c.name == payload.target)
    result = TrafficResult(
        kind=payload.kind,
        dataset_id=dataset.id,
        rows=profile.rows,
        outcomes=profile.rows - unlabelled,
        warnings=reader.warnings,
    )
    return TaskOutput(result, dataset)


def _write(
    payload: TrafficPayload,
    task: TaskContext,
    reader: Reader,
    schema: pa.Schema,
    path: Path,
) -> None:
    def batches() -> Iterator[pa.RecordBatch]:
        for done, version in enumerate(payload.versions):
            for columns in _columns(payload, version, reader):
                task.report(0.8 * done / len(payload.versions), "reading")
                absent = pa.nulls(len(columns[payload.target]), pa.string())
                texts = [text_of(columns.get(name, absent)) for name in schema.names]
                yield pa.record_batch(texts, schema)

    rows = 0
    with parquet_writer(path, schema) as writer:
        for group in row_groups(batches()):
            writer.write_table(group)
            rows += len(group)
    if not rows:
        raise InvalidInputError(
            "no_rows",
            "No kept row is as asked. Rows are kept once the monitor has 'keep_rows', "
            "until they are 'keep_days' old.",
        )


def _columns(
    payload: TrafficPayload, version: KeptVersion, reader: Reader
) -> Iterator[dict[str, pa.Array]]:
    """Of the rows that one version kept whole, a piece at a time."""
    model = load_model(reader.store, version.artifact)
    known = outcomes.current(reader.read(version.outcomes))
    known_keys = kept_files.keys_of(known["id"], known["predicted_at"])
    whole = (p.filter(p["sent"].is_valid()) for p in reader.read(version.predictions))
    for piece in kept_files.gathered(whole, len(known)):
        if payload.since is not None:
            since = pa.scalar(payload.since, kept_files.TIME)
            piece = piece.filter(pc.field("predicted_at") >= since)
        keys = kept_files.keys_of(piece["id"], piece["predicted_at"])
        labels = known["label"].take(pc.index_in(keys, known_keys))
        if payload.with_outcomes_only:
            piece, labels = piece.filter(labels.is_valid()), labels.drop_null()
        if not len(piece):
            continue
        columns = decode_rows(model, piece, list(payload.other_columns))
        for name, role in payload.other_columns.items():
            columns[name] = pc.coalesce(columns[name], _if_not_sent(role, piece))
        if payload.id_column is not None:
            columns[payload.id_column] = piece["id"].combine_chunks()
        yield columns | {payload.target: labels.combine_chunks()}


def _if_not_sent(role: ColumnRole, piece: pa.Table) -> pa.Array:
    """Live rows weigh the same, happen when scored, and are grouped by their ids."""
    if role == "weight":
        return pa.repeat("1", len(piece))
    return text_of(piece["id" if role == "group" else "predicted_at"].combine_chunks())


def _with_spellings(profile: Profile, fields: list[Field]) -> Profile:
    """So that a model trained on this reads what callers send as this one does."""
    spellings = {field.name: field.spelling for field in fields}
    columns = [
        column.model_copy(
            update={"spelling": spellings.get(column.name, column.spelling)}
        )
        for column in profile.columns
    ]
    return profile.model_copy(update={"columns": columns})
