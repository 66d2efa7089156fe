"""From scored rows to counts, and to the predictions and rows that are kept."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np
import orjson
import pyarrow as pa

from app.errors import Notice
from app.limits import MAX_KEPT_BYTES
from app.ml.arrays import Floats2D, Ints
from app.ml.monitoring.histograms import Histograms
from app.ml.plan.model import Model
from app.monitoring.keeping import Keeping
from app.monitoring.kept_files import SCHEMAS, TIME, as_lists, ids_of
from app.tabular.parsing.cells import RawColumn
from app.tabular.parsing.text import quote
from app.tabular.rows.reader import Rows
from app.tabular.rows.sent_columns import text_of
from app.tabular.rows.texts import Texts

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Observation:
    """One request. Making this costs next to nothing, and `summarise` does the work."""

    values: Floats2D
    texts: Texts
    outputs: Floats2D
    predicted_at: int  # microseconds since 1970
    ids: RawColumn | None = None
    # For each row that is kept whole: its place, and its `sent` cell.
    whole: dict[int, bytes] | None = None


@dataclass(frozen=True)
class Tally:
    """The histograms of some rows."""

    rows: int
    counts: Ints

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.rows + other.rows, self.counts + other.counts)


@dataclass(frozen=True)
class Traffic:
    """Of any number of one version's predictions."""

    tally: Tally
    kept: pa.Table | None
    dropped_rows: int = 0  # that were too large to keep


def observe(
    model: Model,
    rows: Rows,
    outputs: Floats2D,
    keeping: Keeping | None,
    predicted_at: int,
) -> Observation:
    """If the rows lack the id column, this adds a warning to theirs."""
    seen = Observation(rows.values, rows.texts, outputs, predicted_at)
    if keeping is None:
        return seen
    if keeping.id_column is not None:
        seen.ids = rows.sent(keeping.id_column)
        if seen.ids is None:
            rows.warnings.append(_missing_id(keeping.id_column))
    if keeping.row_share:
        # Unlike NumPy's, this generator is seeded anew in a forked process.
        count = random.binomialvariate(len(outputs), keeping.row_share)
        if count:
            drawn = np.array(random.sample(range(len(outputs)), count))
            seen.whole = _sent_cells(model, rows, drawn, keeping.other_columns)
    return seen


def try_summarise(
    histograms: Histograms, observations: Sequence[Observation]
) -> Traffic | None:
    """A fault in monitoring is logged, and the caller still gets an answer."""
    try:
        return summarise(histograms, observations)
    except Exception:
        log.exception("Could not count some predictions")
        return None


def summarise(histograms: Histograms, observations: Sequence[Observation]) -> Traffic:
    values = _joined([seen.values for seen in observations])
    outputs = _joined([seen.outputs for seen in observations])
    texts = {key: text for seen in observations for key, text in seen.texts.items()}
    counts = histograms.count(values, texts, outputs)
    kept = None
    if any(seen.ids is not None or seen.whole for seen in observations):
        kept = _kept(observations, values, outputs)
    tally = Tally(len(values), counts)
    if kept is not None and kept.nbytes > MAX_KEPT_BYTES:
        return Traffic(tally, None, len(kept))
    return Traffic(tally, kept)


def _joined(matrices: list[Floats2D]) -> Floats2D:
    return matrices[0] if len(matrices) == 1 else np.concatenate(matrices)


def _kept(
    observations: Sequence[Observation], values: Floats2D, outputs: Floats2D
) -> pa.Table | None:
    sizes = [len(seen.outputs) for seen in observations]
    # A request's rows are a microsecond apart, so that an id's last row is its latest.
    firsts = np.array([seen.predicted_at for seen in observations])
    times = np.repeat(firsts - np.cumsum(sizes) + sizes, sizes) + np.arange(len(values))
    places: list[int] = []
    sent: list[bytes] = []
    start = 0
    for seen, size in zip(observations, sizes, strict=True):
        if seen.whole:
            places += [start + place for place in seen.whole]
            sent += seen.whole.values()
        start += size
    # Each row's place among those that are kept whole, or null.
    order = np.full(len(values), -1)
    order[places] = range(len(places))
    among_whole = pa.array(order, mask=order < 0)
    ids = _ids(observations)
    columns = [
        ids,
        pa.array(times, TIME),
        as_lists(outputs),
        as_lists(values[places]).take(among_whole),
        pa.array(sent, pa.string()).take(among_whole),
    ]
    table = pa.Table.from_arrays(columns, schema=SCHEMAS["predictions"])
    if ids.null_count:
        table = table.filter(np.asarray(ids.is_valid()) | (order >= 0))
    return table if len(table) else None


def _ids(observations: Sequence[Observation]) -> pa.Array:
    """Small requests' ids are converted together, which is far quicker."""
    columns = (
        [None] * len(seen.outputs) if seen.ids is None else seen.ids
        for seen in observations
    )
    parts: list[pa.Array] = []
    for is_arrow, run in groupby(columns, lambda ids: isinstance(ids, pa.Array)):
        alike = list(run)
        parts += map(ids_of, alike if is_arrow else [list(chain.from_iterable(alike))])
    return pa.concat_arrays(parts)


def _sent_cells(
    model: Model, rows: Rows, places: Ints, other_columns: Sequence[str]
) -> dict[int, bytes]:
    """The texts, the levels that training never saw, and the other columns."""
    cells: dict[int, dict[str, str]] = {place: {} for place in places.tolist()}
    wanted = dict.fromkeys(other_columns, places)
    is_negative = rows.values[places] < 0
    for index in np.flatnonzero(is_negative.any(axis=0)).tolist():
        if (field := model.fields[index]).is_categorical:
            wanted[field.name] = places[is_negative[:, index]]
    for name, among in wanted.items():
        if (column := rows.sent(name)) is not None:
            texts = text_of(column).take(among).to_pylist()
            for place, text in zip(among.tolist(), texts, strict=True):
                cells[place][name] = text
    return {place: orjson.dumps(sent) for place, sent in cells.items()}


def _missing_id(column: str) -> Notice:
    message = (
        f"This model's predictions are kept by {quote(column)}, which these rows lack. "
        "No outcome can be joined to them."
    )
    return Notice(code="missing_id", message=message, column=column)
