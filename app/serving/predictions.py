"""The one path from a request's rows to a model's outputs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInputError, Notice, TooLargeError
from app.limits import MAX_ANSWER_BYTES, MAX_PREDICT_CELLS, MAX_PREDICT_ROWS
from app.ml.arrays import Floats2D
from app.ml.plan.model import Model
from app.ml.uncertainty.conformal_intervals import intervals
from app.monitoring.keeping import Keeping
from app.serving.cache import LoadedModel
from app.serving.file_options import options_for_scoring
from app.serving.scoring import distinct_warnings
from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.rows.file_rows import read_file
from app.tabular.rows.reader import RowReader, Rows


@dataclass(slots=True)
class Predictions:
    outputs: NDArray[np.float64]
    warnings: list[Notice]
    intervals: dict[str, Any] | None


def read_json(reader: RowReader, body: Any) -> Rows:
    """The rows of either JSON form."""
    if type(body) is dict:
        if len(body) == 1 and "rows" in body:
            return reader.from_records(body["rows"])
        if len(body) == 2 and "columns" in body and "data" in body:
            return reader.from_lists(body["columns"], body["data"])
    raise InvalidInputError("invalid_request", _describe_wrong_shape(body))


def read_table(
    reader: RowReader,
    earlier: EarlierFile,
    content: bytes,
    name: str,
    options: ReadOptions,
    max_bytes: int,
) -> Iterable[Rows]:
    """`name` is the file's name, or its media type."""
    options = options_for_scoring(reader.fields, options)
    return read_file(reader, content, name, options, earlier, max_bytes=max_bytes)


def check_size(loaded: LoadedModel, rows: int) -> None:
    width = max(loaded.model.output_count, len(loaded.model.fields))
    fitting = MAX_ANSWER_BYTES // loaded.row_bytes
    if rows > (limit := min(MAX_PREDICT_ROWS, MAX_PREDICT_CELLS // width, fitting)):
        raise TooLargeError(
            "too_many_rows",
            f"One request to this model may hold {limit:,} rows. Send fewer, or "
            "upload them as a dataset and start a batch prediction.",
        )


def concatenate_rows(
    loaded: LoadedModel, batches: Rows | Iterable[Rows], keeping: Keeping | None = None
) -> Rows:
    """All of a request's rows. Reading stops as soon as they are too many."""
    parts, count = [], 0
    sent_names = keeping.sent_names(loaded.model) if keeping else []
    for rows in [batches] if isinstance(batches, Rows) else batches:
        count += len(rows.values)
        check_size(loaded, count)
        rows.keep_sent(sent_names)
        parts.append(rows)
    joined = Rows.joined(parts)
    return replace(joined, warnings=distinct_warnings(joined.warnings))


def predict(model: Model, rows: Rows) -> Floats2D:
    model.check_exposure(rows.values)
    return model.predict(rows.values, rows.texts)


def predictions_of(
    model: Model, rows: Rows, outputs: Floats2D, level: float | None
) -> Predictions:
    if level is None:
        return Predictions(outputs, rows.warnings, None)
    return Predictions(
        outputs, rows.warnings, intervals(model, level, rows.values, outputs)
    )


def _describe_wrong_shape(body: Any) -> str:
    forms = (
        'The body must be {"rows": [{"column": value}]}, or {"columns": ["column"], '
        '"data": [[value]]}.'
    )
    if not isinstance(body, dict) or not body:
        return forms
    fields = ", ".join(f"'{name[:50]}'" for name in list(body)[:10])
    return f"{forms} This one has the fields {fields}."
