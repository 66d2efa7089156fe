"""What a file's schema says of each column: its name, and how to convert its cells."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from app.tabular.parsing.arrow_types import ARROW_TYPES
from app.tabular.readers.columnar import conversions
from app.tabular.readers.columnar.pandas_frames import (
    Frame,
    RangeIndex,
    interval_text,
    period_starts,
)

EXTENSION_NAME = b"ARROW:extension:name"
PARQUET_INTERVAL = b"parquet.interval"

# The extension types that Arrow leaves as their storage. Each takes its parameters.
_DECODERS: dict[bytes, Callable[[bytes, pa.Array], pa.Array]] = {
    b"pandas.period": period_starts,
    b"pandas.interval": interval_text,
    PARQUET_INTERVAL: lambda _, array: conversions.parquet_interval_seconds(array),
}
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_UNNAMED_INDEX = re.compile(r"__index_level_(\d+)__")


@dataclass(frozen=True, eq=False)
class FileColumn:
    """A column of data, at its `place` in the schema."""

    place: int
    name: str
    stored: pa.DataType
    declared: pa.DataType  # A dictionary, if its writer took it for categories.
    decode: Callable[[pa.Array], pa.Array] | None

    @property
    def is_nested(self) -> bool:
        kind = conversions.value_type(self.stored)
        return not self.decode and pa.types.is_nested(kind)

    @property
    def is_plain_number(self) -> bool:
        kind = self.stored
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        return not self.decode and is_number

    def convert(self, array: pa.Array) -> pa.Array:
        """Its cells as text, or as one of `ARROW_TYPES`."""
        return conversions.convert(array, self.decode)


def data_columns(schema: pa.Schema) -> tuple[list[FileColumn], list[RangeIndex]]:
    """All columns but a data frame's row numbers, and any that only metadata holds."""
    frame = Frame.of(schema)
    pandas_types = {column.field_name: column.pandas_type for column in frame.columns}
    spark_durations = _spark_durations(schema)
    columns = []
    for place, field in enumerate(schema):
        name, kind = field.name, field.type
        decode = _decoder(field)
        unnamed = _UNNAMED_INDEX.fullmatch(name)
        # fastparquet calls an unnamed index `index`.
        if unnamed or (name == "index" and name in frame.index_columns):
            is_number = pa.types.is_integer(kind) or pa.types.is_null(kind)
            if is_number and not decode:
                continue
            if unnamed:
                alone = len(frame.index_columns) < 2 and "index" not in schema.names
                name = "index" if alone else f"level_{unnamed[1]}"
        pandas_type = pandas_types.get(field.name, "")
        by_fastparquet = pandas_type.startswith("timedelta") and pa.types.is_time64(
            kind
        )
        if by_fastparquet or (name in spark_durations and kind == pa.int64()):
            decode = conversions.as_duration
        # Parquet restores only the categories that are strings.
        is_category = pandas_type == "categorical" and (
            pa.types.is_integer(kind) or pa.types.is_floating(kind)
        )
        declared = ARROW_TYPES["category"] if is_category else kind
        columns.append(FileColumn(place, name, kind, declared, decode))
    ranges = [index for index in frame.index_columns if isinstance(index, RangeIndex)]
    unusable = {None, "", *schema.names}
    return columns, [index for index in ranges[:1] if index.name not in unusable]


def _spark_durations(schema: pa.Schema) -> set[str]:
    """The columns that Spark's own schema calls intervals."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        fields = json.loads(schema.metadata[_SPARK_SCHEMA])["fields"]
        return {f["name"] for f in fields if str(f["type"]).startswith("interval")}
    return set()


def _decoder(field: pa.Field) -> Callable[[pa.Array], pa.Array] | None:
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if isinstance(kind, pa.ExtensionType):  # Once pandas has registered it.
        name, parameters = kind.extension_name.encode(), kind.__arrow_ext_serialize__()
    else:
        metadata = field.metadata or {}
        name = metadata.get(EXTENSION_NAME, b"")
        parameters = metadata.get(b"ARROW:extension:metadata", b"")
    return partial(_DECODERS[name], parameters) if name in _DECODERS else None
