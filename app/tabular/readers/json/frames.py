"""Tables that are one JSON object, as pandas' `to_json` writes them."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from app.errors import InvalidInputError
from app.tabular.options import ReadOptions
from app.tabular.readers.source import (
    RawBatch,
    RawTable,
    check_width,
    no_rows_error,
    too_large_error,
)

JsonObject = dict[str, Any]
type _Columns = list[tuple[str, list[Any]]]

RECORDS_FORM = (
    'Send an array of objects, or one object to a line: {"age": 39, "city": "Oslo"}. '
    'In pandas, that is `to_json(orient="records")`.'
)


def open_frame(frame: JsonObject, options: ReadOptions, max_bytes: int) -> RawTable:
    """Read the orients `columns`, `index`, `split` and `table`, or lists by name."""
    labels: list[Any] = []
    match frame:
        case {"columns": list(names), "data": list(rows)} if _all(rows, list):
            if any(len(row) != len(names) for row in rows):
                raise _invalid("A row of `data` is not as long as `columns`.")
            cells = map(list, zip(*rows, strict=True))
            columns = list(zip(map(str, names), cells, strict=False))
            if isinstance(index := frame.get("index"), list) and len(index) == len(
                rows
            ):
                labels = index
        case {"schema": {"fields": _} as schema, "data": list(rows)} if _all(
            rows, dict
        ):
            columns = _by_key(rows, max_bytes)
            if schema.get("primaryKey") == ["index"]:
                labels = dict(columns).get("index", [])
                columns = [column for column in columns if column[0] != "index"]
        case _ if _all(frame.values(), dict):
            columns, labels = _from_objects(frame, max_bytes)
        case _ if _all(frame.values(), list) and len({*map(len, frame.values())}) == 1:
            columns = list(frame.items())
            if any(isinstance(cells[0], dict) for _, cells in columns if cells):
                raise _invalid("The file is one nested object, not a list of rows.")
        case _:
            raise _invalid("The file is one nested object, not a list of rows.")
    if not columns or not columns[0][1]:
        raise no_rows_error()
    if not _are_row_numbers(labels):
        columns.append(("index", labels))
    batch = RawBatch([cells for _, cells in columns], lambda row: f"record {row + 1}")
    return RawTable(
        [name for name, _ in columns], lambda: iter([batch]), options, has_nulls=True
    )


def _from_objects(frame: JsonObject, max_bytes: int) -> tuple[_Columns, list[str]]:
    """The columns and row labels, where either may be the outer keys."""
    outer, objects = list(frame), list(frame.values())
    inner = list(dict.fromkeys(chain.from_iterable(objects)))
    if len(outer) * len(inner) > max_bytes:
        raise too_large_error(max_bytes)
    by_outer = [(name, list(map(frame[name].get, inner))) for name in outer]
    # Rows are numbered, if anything is. Otherwise, a column's cells are of one type.
    if all(map(_is_integer, inner)):
        return by_outer, inner
    by_inner = [(name, [row.get(name) for row in objects]) for name in inner]
    if all(map(_is_integer, outer)):
        return by_inner, outer
    if _is_typed(by_outer) == _is_typed(by_inner):
        raise _invalid(
            "The file is an object of objects, and does not show which keys are rows."
        )
    return (by_outer, inner) if _is_typed(by_outer) else (by_inner, outer)


def _by_key(rows: list[JsonObject], max_bytes: int) -> _Columns:
    names = dict.fromkeys(chain.from_iterable(rows))
    check_width(len(names))
    if len(names) * len(rows) > max_bytes:
        raise too_large_error(max_bytes)
    return [(name, [row.get(name) for row in rows]) for name in names]


def _all(values: Iterable[Any], kind: type) -> bool:
    return all(type(value) is kind for value in values)


def _is_typed(columns: _Columns) -> bool:
    return all(len({*map(type, cells)} - {type(None)}) < 2 for _, cells in columns)


def _is_integer(label: object) -> bool:
    return str(label).removeprefix("-").isdecimal()


def _are_row_numbers(labels: list[Any]) -> bool:
    """Longer integers are data, such as dates in milliseconds."""
    return all(_is_integer(label) and len(str(label)) < 10 for label in labels)


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError("invalid_json", f"{detail} {RECORDS_FORM}")
