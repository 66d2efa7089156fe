"""Turns rows that were kept as a model read them back into a table's columns."""

from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from app.ml.arrays import Floats
from app.ml.plan.model import Model
from app.monitoring.kept_files import as_matrix
from app.tabular.fields import Field
from app.tabular.parsing.arrow_types import ARROW_TYPES


def decode_rows(
    model: Model, kept: pa.Table, other_columns: Sequence[str]
) -> dict[str, pa.Array]:
    """The model's inputs and the other columns, of rows that were kept whole."""
    values = as_matrix(kept["values"], len(model.fields))
    sent = list(map(orjson.loads, kept["sent"].to_pylist()))
    named = set().union(*sent)

    def texts(name: str) -> pa.Array:
        if name not in named:
            return pa.nulls(len(sent), pa.string())
        return pa.array([cells.get(name) for cells in sent], pa.string())

    return {name: texts(name) for name in other_columns} | {
        field.name: decode_column(field, values[:, index], texts(field.name))
        for index, field in enumerate(model.fields)
    }


def decode_column(field: Field, cells: Floats, sent: pa.Array) -> pa.Array:
    """From a column of `Rows.values`. `sent` has the text of the negative codes."""
    is_missing = np.isnan(cells)
    if field.is_categorical:
        is_known = cells >= 0
        codes = pa.array(np.where(is_known, cells, 0).astype(np.int64), mask=~is_known)
        known = pa.array(field.categories, pa.string()).take(codes)
        return pc.if_else(is_known | is_missing, known, sent)
    if field.type == "boolean":
        return pa.array(cells == 1, mask=is_missing)
    if field.type == "datetime":
        instants = np.where(is_missing, 0, cells).astype(np.int64)
        return pa.array(instants, ARROW_TYPES["datetime"], mask=is_missing)
    return pa.array(cells, mask=is_missing)
