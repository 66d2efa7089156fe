"""Joins outcomes to kept predictions.

An outcome goes to each version's latest prediction of its id. A prediction keeps its
first outcome once the id has been scored again; until then, a later one corrects it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInputError, Notice
from app.ml.arrays import Floats, Floats2D
from app.ml.inspection.labelled_rows import read_targets, target_field
from app.ml.plan.model import Model
from app.monitoring import kept_files
from app.monitoring.kept_files import PREDICTION_COLUMNS, SCHEMAS, TIME
from app.monitoring.kept_rows import decode_column
from app.storage.store import Store
from app.tabular.parsing.text import quote
from app.tabular.rows.reader import RowReader, Rows
from app.tabular.rows.sent_columns import text_of


@dataclass(frozen=True)
class SentOutcomes:
    rows: int
    # `id`, and `label` as in an outcomes file, of the rows that have both.
    table: pa.Table
    warnings: list[Notice]


def outcome_reader(model: Model) -> RowReader:
    return RowReader([target_field(model)])


def read_outcomes(
    model: Model, id_column: str, batches: Iterable[Rows]
) -> SentOutcomes:
    """From the rows that `outcome_reader` gave."""
    field, parts = target_field(model), []
    for rows in batches:
        rows.keep_sent([id_column, field.name])
        parts.append(rows)
    rows = Rows.joined(parts)
    if (ids := rows.sent(id_column)) is None:
        detail = f"The outcomes lack the column {quote(id_column)}, which joins them."
        raise InvalidInputError("missing_id", detail)
    cells = rows.values[:, 0]
    _, warnings = read_targets(model, cells)
    labels = text_of(decode_column(field, cells, text_of(rows.sent(field.name))))
    table = pa.table({"id": kept_files.ids_of(ids), "label": labels})
    return SentOutcomes(len(table), table.drop_null(), warnings)


def find_predictions(
    store: Store, folders: Mapping[str, Sequence[str]], ids: pa.ChunkedArray
) -> dict[str, pa.Table]:
    """Each version's latest prediction of each id, with `last_scored_at`.

    `folders` has each version's files of predictions, by its id.
    """
    wanted, found = pc.unique(ids), {}
    for model_id, own in folders.items():
        parts: list[pa.Table] = []
        for piece in kept_files.read(store, own, PREDICTION_COLUMNS):
            parts.append(piece.filter(pc.is_in(piece["id"], wanted)))
            if sum(map(len, parts)) > 4 * len(wanted):  # Ids that are scored often.
                parts = [_latest_predictions(parts)]
        if any(map(len, parts)):
            found[model_id] = _latest_predictions(parts)
    if not found:
        return {}
    latest = _latest_predictions([t.drop_columns("outputs") for t in found.values()])
    return {
        model_id: table.append_column(
            "last_scored_at",
            latest["predicted_at"].take(pc.index_in(table["id"], latest["id"])),
        )
        for model_id, table in found.items()
    }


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
