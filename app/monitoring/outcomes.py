"""Joins outcomes to kept predictions.

An outcome goes to its id's latest prediction, and to what other versions predicted of
that id at about the same time. A prediction keeps its first outcome once the id has
been scored again; until then, a later one corrects it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInputError, Notice
from app.ml.arrays import Floats, Floats2D
from app.ml.inspection.labelled_rows import read_targets, target_field
from app.ml.plan.model import Model
from app.monitoring import kept_files
from app.monitoring.kept_files import PREDICTION_COLUMNS, SCHEMAS, TIME, Reader
from app.monitoring.kept_rows import decode_column
from app.tabular.parsing.text import quote
from app.tabular.rows.reader import RowReader, Rows
from app.tabular.rows.sent_columns import text_of

# Reads a request's body. It must pickle.
type BodyReader = Callable[[RowReader], Iterable[Rows]]

# An older prediction was made from other facts, and awaits another outcome.
_SAME_OCCASION = timedelta(hours=1)
_FIRST_ROUND_FILES = 64


@dataclass(frozen=True)
class SentOutcomes:
    rows: int
    # `id`, and `label` as in an outcomes file, of the rows that have both.
    table: pa.Table
    warnings: list[Notice]


def read_outcomes(model: Model, id_column: str, read: BodyReader) -> SentOutcomes:
    field, parts = target_field(model), []
    try:
        for rows in read(RowReader([field])):
            rows.keep_sent([id_column, field.name])
            parts.append(rows)
    except InvalidInputError as error:
        if error.code != "missing_feature":
            raise
        detail = (
            f"Every outcome needs the column {quote(field.name)}, the model's target."
        )
        raise InvalidInputError("missing_target", detail, error.loc) from None
    rows = Rows.joined(parts)
    if (ids := rows.sent(id_column)) is None:
        detail = f"The outcomes lack the column {quote(id_column)}, which joins them."
        raise InvalidInputError("missing_id", detail)
    cells = rows.values[:, 0]
    _, warnings = read_targets(model, cells)
    labels = text_of(decode_column(field, cells, text_of(rows.sent(field.name))))
    table = pa.table({"id": kept_files.ids_of(ids), "label": labels})
    whole = table.drop_null()
    if blank := len(table) - len(whole):
        message = f"{blank:,} rows have no id or no outcome, and were left out."
        warnings.append(Notice(code="blank_outcomes", message=message))
    if repeats := len(whole) - len(pc.unique(whole["id"])):
        message = f"{repeats:,} rows repeat an id. Only an id's last row counts."
        warnings.append(Notice(code="repeated_ids", message=message, column=id_column))
    return SentOutcomes(len(table), whole, warnings)


class PredictionsFile(NamedTuple):
    model_id: str
    folder: str
    last_at: datetime  # No prediction in it is later.


def find_predictions(
    reader: Reader,
    files: Iterable[PredictionsFile],
    ids: pa.ChunkedArray,
    before: datetime | None,
) -> dict[str, pa.Table]:
    """By version, the predictions from `before` that these ids' outcomes go to."""
    wanted, found = pc.unique(ids), dict[str, pa.Table]()
    latest = SCHEMAS["predictions"].empty_table().select(["id", "predicted_at"])
    waiting = sorted(files, key=lambda file: file.last_at)
    # The newest first, in growing rounds, until no older file can matter.
    count = _FIRST_ROUND_FILES
    while waiting and not _is_complete(latest, len(wanted), waiting[-1].last_at):
        waiting, now, count = waiting[:-count], waiting[-count:], 2 * count
        for model_id in {file.model_id for file in now}:
            folders = [file.folder for file in now[::-1] if file.model_id == model_id]
            parts = [found[model_id]] if model_id in found else []
            pieces = reader.read(folders, PREDICTION_COLUMNS)
            for piece in kept_files.gathered(pieces, 4 * len(wanted)):
                if before is not None:
                    piece = piece.filter(
                        pc.field("predicted_at") < pa.scalar(before, TIME)
                    )
                parts.append(piece.filter(pc.is_in(piece["id"], wanted)))
                if sum(map(len, parts)) > 4 * len(wanted):  # Ids that are scored often.
                    parts = [_latest_predictions(parts)]
            if any(map(len, parts)):
                found[model_id] = _latest_predictions(parts)
        if found:
            latest = _latest_predictions(
                [t.drop_columns("outputs") for t in found.values()]
            )
    each = {id: _of_last_occasion(table, latest) for id, table in found.items()}
    return {id: table for id, table in each.items() if len(table)}


def _is_complete(latest: pa.Table, wanted: int, unread_until: datetime) -> bool:
    if len(latest) < wanted:
        return False
    oldest = pc.min(latest["predicted_at"]).as_py()
    return oldest is None or oldest.replace(tzinfo=UTC) - _SAME_OCCASION > unread_until


def _of_last_occasion(predictions: pa.Table, latest: pa.Table) -> pa.Table:
    last = latest["predicted_at"].take(pc.index_in(predictions["id"], latest["id"]))
    age = pc.subtract(last, predictions["predicted_at"])
    table = predictions.append_column("last_scored_at", last)
    return table.filter(pc.less_equal(age, pa.scalar(_SAME_OCCASION)))


def join(
    model: Model, predictions: pa.Table, sent: pa.Table, received_at: int
) -> pa.Table:
    """The rows of an outcomes file. Where `sent` repeats an id, its last row counts."""
    last_first = sent[::-1]
    labels = last_first["label"].take(pc.index_in(predictions["id"], last_first["id"]))
    field = target_field(model).as_stored()
    cells = RowReader([field]).from_arrow(pa.table({field.name: labels})).values[:, 0]
    columns = {
        **{name: predictions[name] for name in predictions.column_names},
        "target": _targets(model, cells),
        "label": labels,
        "received_at": pa.array(np.full(len(labels), received_at), TIME),
    }
    table = pa.Table.from_pydict(columns, SCHEMAS["outcomes"])
    return table.filter(pc.is_finite(table["target"]))


def current(pieces: Iterable[pa.Table]) -> pa.Table:
    """From one version's outcomes files: one outcome for each prediction."""
    table = pa.concat_tables([SCHEMAS["outcomes"].empty_table(), *pieces])
    order = [("last_scored_at", "ascending"), ("received_at", "descending")]
    return _first_of_each(table, ["predicted_at", "id"], order)


def targets_and_outputs(model: Model, outcomes: pa.Table) -> tuple[Floats, Floats2D]:
    outputs = kept_files.as_matrix(outcomes["outputs"], model.output_count)
    return np.array(outcomes["target"]), outputs


def _targets(model: Model, cells: Floats) -> Floats:
    try:
        return read_targets(model, cells)[0]
    except InvalidInputError:  # This version knows none of these classes.
        return np.full(len(cells), float(len(model.classes or ())))


def _latest_predictions(parts: list[pa.Table]) -> pa.Table:
    order = [("predicted_at", "descending")]
    return _first_of_each(pa.concat_tables(parts), ["id"], order)


def _first_of_each(
    table: pa.Table, keys: list[str], order: list[tuple[str, str]]
) -> pa.Table:
    """Sorted by `keys`: for each of their values, the row that is first in `order`."""
    table = table.sort_by([*((key, "ascending") for key in keys), *order])
    is_first = np.arange(len(table)) == 0
    for key in keys:
        is_first[1:] |= np.asarray(pc.not_equal(table[key][1:], table[key][:-1]), bool)
    return table.filter(is_first)
