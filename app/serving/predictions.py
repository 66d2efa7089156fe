"""The one path from a request's rows to a model's outputs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInputError, Notice, TooLargeError
from app.limits import MAX_PREDICT_CELLS, MAX_PREDICT_ROWS
from app.serving.cache import Loaded
from app.serving.scoring import distinct_warnings
from app.tabular.options import ReadOptions
from app.tabular.rows import Rows


@dataclass(slots=True)
class Scored:
    outputs: NDArray[np.float64]
    warnings: list[Notice]


def read_json(loaded: Loaded, body: Any) -> Rows:
    """The rows of either JSON form."""
    reader = loaded.model.reader
    if type(body) is dict:
        if len(body) == 1 and "rows" in body:
            return reader.from_records(body["rows"])
        if len(body) == 2 and "columns" in body and "data" in body:
            return reader.from_lists(body["columns"], body["data"])
    raise InvalidInputError("invalid_request", _describe_wrong_shape(body))


def read_table(
    loaded: Loaded, body: bytes, media_type: str, max_bytes: int
) -> Iterable[Rows]:
    reader = loaded.model.reader
    return reader.from_file(body, media_type, ReadOptions(), max_bytes=max_bytes)


def score(loaded: Loaded, batches: Iterable[Rows]) -> Scored:
    model = loaded.model
    classes = len(model.classes or (None,))
    outputs = [np.empty((0, classes))]
    warnings: list[Notice] = []
    count = 0
    for rows in batches:
        count += len(rows.values)
        width = max(classes, rows.values.shape[1])
        if count > (limit := min(MAX_PREDICT_ROWS, MAX_PREDICT_CELLS // width)):
            raise TooLargeError(
                "too_many_rows",
                f"One request to this model may hold {limit:,} rows. Send fewer, or "
                "upload them as a dataset and start a batch prediction.",
            )
        outputs.append(model.predict(rows.values))
        warnings += rows.warnings
    return Scored(np.concatenate(outputs), distinct_warnings(warnings))


def _describe_wrong_shape(body: Any) -> str:
    forms = (
        'The body must be {"rows": [{"column": value}]}, or {"columns": ["column"], '
        '"data": [[value]]}.'
    )
    if not isinstance(body, dict) or not body:
        return forms
    fields = ", ".join(f"'{name[:50]}'" for name in list(body)[:10])
    return f"{forms} This one has the fields {fields}."
