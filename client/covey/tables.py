"""From whatever holds rows in memory to Arrow, and from Arrow to a DataFrame."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from covey import schemas
from covey.files import File

_BATCH_ROWS = 2**16
# A target with more texts than this is left for the server to read, perhaps as numbers.
_MOST_LABELS = 100
_UNFIT = (pa.ArrowException, TypeError, ValueError, OverflowError)


def to_arrow(rows: Any) -> tuple[pa.Table, pd.Index[Any]]:
    """The table, and the index that its rows have."""
    if not isinstance(rows, pd.DataFrame | pd.Series) and (
        hasattr(rows, "__arrow_c_stream__")
    ):
        # Polars would hand over views, each slice of which holds all of the text.
        table = pa.table(rows.to_arrow() if hasattr(rows, "to_arrow") else rows)
        return table.replace_schema_metadata(), pd.RangeIndex(len(table))
    frame = _as_frame(rows)
    names = [str(name) for name in frame.columns]
    arrays = [_array(column) for _, column in frame.items()]
    for place, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(place)
        if name is None and isinstance(level, pd.DatetimeIndex | pd.PeriodIndex):
            name = "index"  # The rows' order in time matters to validation.
        if name is not None and str(name) not in names:
            names.append(str(name))
            arrays.append(_array(level))
    if len(frame) and not names:
        raise ValueError("The rows have no columns.")
    return pa.table(arrays, names=names), frame.index


def with_labels(table: pa.Table, target: str) -> tuple[pa.Table, bool]:
    """The table with a target whose values keep their type, and if it was categorical.

    The server reads the texts `1` and `2` as numbers, and a category's levels as text.
    """
    if (place := table.schema.get_field_index(target)) < 0:
        return table, False
    column = table.column(place)
    if is_categorical := pa.types.is_dictionary(column.type):
        if not pa.types.is_primitive(column.type.value_type):
            return table, True
        column = column.cast(column.type.value_type)
    elif _is_text(column.type) and len(column.unique()) <= _MOST_LABELS:
        column = column.dictionary_encode()
    return table.set_column(place, target, column), is_categorical


def write(table: pa.Table, into: IO[bytes], compression: str | None = None) -> None:
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_stream(into, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=_BATCH_ROWS)


@contextmanager
def as_file(table: pa.Table) -> Iterator[File]:
    with tempfile.TemporaryFile() as content:
        write(table, content, "zstd")  # The server keeps it as the original.
        yield File("table.arrow", content)


def sliceable(table: pa.Table) -> pa.Table:
    """Without the encodings by which a slice carries the text of all rows."""
    for place, field in enumerate(table.schema):
        column, kind = table.column(place), field.type
        if pa.types.is_dictionary(kind):
            if pa.types.is_string_view(kind.value_type):
                column = column.cast(pa.dictionary(kind.index_type, pa.large_string()))
            if sum(chunk.dictionary.nbytes for chunk in column.chunks) > 2**18:
                column = column.cast(column.type.value_type)
        elif pa.types.is_string_view(kind):
            column = column.cast(pa.large_string())
        if column.type != kind:
            table = table.set_column(place, field.name, column)
    return table


def to_columns(table: pa.Table) -> dict[str, Any] | None:
    """The body with `columns` and `data`, if JSON can say all that the table does."""
    if not all(_is_plain(kind) for kind in table.schema.types):
        return None
    with suppress(ValueError, OverflowError):  # A date that Python cannot hold.
        columns = [column.to_pylist() for column in table.columns]
        return {"columns": table.column_names, "data": list(zip(*columns, strict=True))}
    return None


def with_plain_predictions(table: pa.Table) -> pa.Table:
    """A batch job's labels as a request gives them, and not as categories."""
    place = table.schema.get_field_index("prediction")
    if not pa.types.is_dictionary(table.schema.types[place]):
        return table
    return table.set_column(place, "prediction", table.column(place).cast(pa.string()))


def no_predictions(model: schemas.Model, has_interval: bool) -> pa.Table:
    """What the server would answer for no rows, which it refuses."""
    if classes := model["classes"]:
        labels = [str(c).lower() if isinstance(c, bool) else c for c in classes]
        types = {"prediction": pa.array(classes).type}
        types |= {f"probability_{label}": pa.float64() for label in labels}
        types |= {f"in_set_{label}": pa.bool_() for label in labels if has_interval}
        return pa.schema(types).empty_table()
    names = ["prediction", *(f"quantile_{q}" for q in model.get("quantiles") or ())]
    names += ["lower", "upper"] if has_interval else []
    return pa.schema(dict.fromkeys(names, pa.float64())).empty_table()


def to_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(use_threads=len(table) > _BATCH_ROWS)
    return frame


def _as_frame(rows: Any) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, pd.Series):  # One row, as `frame.loc[label]` gives it.
        return rows.to_frame().T
    if isinstance(rows, Mapping) and not any(
        map(pd.api.types.is_list_like, rows.values())
    ):
        rows = [rows]
    if not pd.api.types.is_list_like(rows):
        raise TypeError(
            f"Cannot take rows from a {type(rows).__name__}. Give a DataFrame, an "
            "Arrow table, a list of dicts, a path or an open file."
        )
    # As objects, or one gap would turn a column of long ids into rounded floats.
    return pd.DataFrame(rows, dtype=object if isinstance(rows, list) else None)


def _array(column: pd.Series[Any] | pd.Index[Any]) -> pa.Array:
    with suppress(*_UNFIT):
        return pa.array(column, from_pandas=True)
    cells = column.astype(object)
    with suppress(*_UNFIT):
        return pa.array(cells, from_pandas=True)
    gaps = cells.isna().tolist()
    texts = [
        None if gap else _text(cell) for cell, gap in zip(cells, gaps, strict=True)
    ]
    return pa.array(texts, pa.large_string())


def _text(cell: object) -> str:
    """A cell of a mixed column, as the server writes it in a column of its kind."""
    if pd.api.types.is_bool(cell):
        return str(cell).lower()
    text = str(cell).encode(errors="replace").decode()
    return text.removesuffix(".0") if pd.api.types.is_float(cell) else text


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def _is_plain(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_plain(kind.value_type)
    return _is_text(kind) or any(
        getattr(pa.types, f"is_{name}")(kind)
        for name in ("integer", "floating", "boolean", "null", "timestamp", "date")
    )
