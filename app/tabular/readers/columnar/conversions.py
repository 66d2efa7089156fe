"""From an Arrow array of any type to one of the few that columns have."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tabular.parsing.arrow_types import ARROW_TYPES, to_supported_type
from app.tabular.parsing.dates import EARLIEST, LATEST
from app.tabular.parsing.errors import BadCellError

_READY = (pa.float64(), pa.int64(), ARROW_TYPES["category"], pa.string(), pa.bool_())
_VIEWS = (pa.string_view(), pa.binary_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_VARIABLE = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_HEX = np.array([list(b"%02x" % byte) for byte in range(256)], np.uint8)
_RAW_BYTES = "it holds raw bytes, or text that is not UTF-8"
_OUT_OF_RANGE = "it has dates that are not within the years 1 to 9999"


class UnreadableColumnError(Exception):
    """Its message ends the sentence "The column cannot be read:"."""


def reason_of(error: Exception) -> str:
    """Why a column failed, in a user's words where there are some."""
    reason = str(error).partition("\n")[0][:200].rstrip(".")
    return _RAW_BYTES if "UTF8" in reason else reason


def value_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values, however they are encoded."""
    if isinstance(kind, pa.BaseExtensionType):
        return value_type(kind.storage_type)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return value_type(kind.value_type)
    return kind


def unpacked_size(array: pa.Array) -> int:
    """The least that an array would take as CSV, found without unpacking it."""
    if pa.types.is_primitive(array.type):
        return len(array)
    if isinstance(array, pa.ExtensionArray):
        return unpacked_size(array.storage)
    if pa.types.is_run_end_encoded(array.type):
        runs = np.diff(array.run_ends.to_numpy(), prepend=0).astype(np.float64)
        return len(array) + int(runs @ _lengths(array.values)[: len(runs)])
    if pa.types.is_dictionary(array.type):
        lengths = pa.array(_lengths(array.dictionary)).take(array.indices)
        return len(array) + int(pc.sum(lengths, min_count=0).as_py())
    if array.type in _VIEWS or pa.types.is_fixed_size_binary(array.type):
        return len(array) + int(_lengths(array).sum())
    return len(array)


def _lengths(array: pa.Array) -> np.ndarray:
    """The bytes of text in each cell."""
    array = getattr(array, "storage", array)
    if array.type in _VIEWS and len(array):
        # Many views can share their text. Each starts with its length.
        views = np.frombuffer(
            array.buffers()[1], "<u4", 4 * len(array), 16 * array.offset
        )
        return np.where(array.is_valid(), views[::4], 0)
    if array.type in _VARIABLE or pa.types.is_fixed_size_binary(array.type):
        lengths = pc.binary_length(array)
        return np.asarray(lengths.fill_null(0) if array.null_count else lengths)
    return np.zeros(len(array), np.int32)


def convert(
    array: pa.Array, decode: Callable[[pa.Array], pa.Array] | None = None
) -> pa.Array:
    """The array as text, or as one of `ARROW_TYPES`. Raises `UnreadableColumnError`.

    `decode` gives the values that the stored ones stand for.
    """
    kind = array.type
    if pa.types.is_dictionary(kind) and len(array.dictionary) > len(array):
        array = _without_unused_values(array)
    if array.type in _READY and not decode:
        return array
    if kind == pa.uuid():
        return _uuid_text(array.storage)
    if kind == pa.bool8():
        return array.storage.cast(pa.bool_())
    if isinstance(kind, pa.BaseExtensionType):
        return convert(array.storage, decode)
    if pa.types.is_run_end_encoded(kind):
        rows = np.arange(array.offset, array.offset + len(array))
        runs = np.searchsorted(array.run_ends.to_numpy(), rows, side="right")
        return convert(array.values, decode).take(runs)
    if pa.types.is_dictionary(kind):
        values = convert(array.dictionary, decode)
        if values.type == pa.string():
            values = values.dictionary_encode()
        return values.take(array.indices)
    if decode:
        return convert(decode(array))
    if kind in _BYTES or pa.types.is_fixed_size_binary(kind):
        return _text(array)
    if kind == pa.month_day_nano_interval():
        return _interval_seconds(array, np.dtype("<i4,<i4,<i8"), 1e9)
    return _supported(array)


def _without_unused_values(array: pa.Array) -> pa.Array:
    """A batch comes with the dictionary of its whole row group."""
    used = array.indices.dictionary_encode()
    values = array.dictionary.take(used.dictionary)
    return pa.DictionaryArray.from_arrays(used.indices, values)


def parquet_interval_seconds(array: pa.Array) -> pa.Array:
    """Parquet's INTERVAL, which is how DuckDB writes durations."""
    return _interval_seconds(array, np.dtype("<u4,<u4,<u4"), 1e3)


def as_duration(array: pa.Array) -> pa.Array:
    """Durations that were stored as times of day, or as a number of microseconds."""
    return array.view(pa.duration(getattr(array.type, "unit", "us")))


def _interval_seconds(array: pa.Array, layout: np.dtype, per_second: float) -> pa.Array:
    """Calendar intervals, each of which `layout` splits into months, days and ticks."""
    if array.type not in (pa.binary(layout.itemsize), pa.month_day_nano_interval()):
        raise UnreadableColumnError(f"its cells are of type {array.type}")
    parts = _fixed_cells(array).view(layout)[:, 0]
    valid = np.asarray(array.is_valid())
    if parts["f0"][valid].any():
        raise UnreadableColumnError("it counts months, which have no fixed length")
    return pa.array(parts["f1"] * 86400.0 + parts["f2"] / per_second, mask=~valid)


def _supported(array: pa.Array) -> pa.Array:
    try:
        values = to_supported_type(array)
    except BadCellError as error:
        is_date = pa.types.is_timestamp(array.type) or pa.types.is_date(array.type)
        raise UnreadableColumnError(
            _OUT_OF_RANGE if is_date else error.problem
        ) from None
    if values.type == ARROW_TYPES["datetime"] and values.null_count < len(values):
        ends = pc.min_max(values.view(pa.int64())).as_py()
        if ends["min"] < EARLIEST or ends["max"] > LATEST:
            raise UnreadableColumnError(_OUT_OF_RANGE)
    return values


def _text(array: pa.Array) -> pa.Array:
    """Bytes that are text, which zeros may pad to a fixed width."""
    text = array.cast(pa.binary()).cast(pa.string())
    if pc.match_substring_regex(text, r"[\x01-\x08\x0e-\x1f]|\x00[^\x00]").true_count:
        raise UnreadableColumnError(_RAW_BYTES)
    return text


def _uuid_text(array: pa.Array) -> pa.Array:
    digits = _HEX[_fixed_cells(array)].reshape(-1, 32)
    dashed = np.ascontiguousarray(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))
    missing = np.asarray(array.is_null())
    return pa.array(dashed.view("S36")[:, 0], mask=missing).cast(pa.string())


def _fixed_cells(array: pa.Array) -> np.ndarray:
    """The bytes of an array of a fixed width, in the shape (rows, width)."""
    width = array.type.byte_width
    data = array.buffers()[1] or b""
    cells = np.frombuffer(data, np.uint8, width * len(array), width * array.offset)
    return cells.reshape(-1, width)
