"""Pickles that name a job's large values instead of holding them."""

import dataclasses
import io
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from app.ml.data.batch import Batch
from app.ml.data.sample import Sample, Table

# A shared value's number, then the fields that lead from it to one of its parts.
ValuePath = tuple[int | str, ...]


class References:
    """The values that both ends of a connection have, under the same numbers."""

    def __init__(self) -> None:
        self._values: dict[ValuePath, object] = {}
        self._paths: dict[int, ValuePath] = {}

    def add(self, number: int, value: object) -> None:
        for path, part in _parts((number,), value):
            self._values[path] = part
            self._paths.setdefault(id(part), path)

    def dumps(self, value: object) -> bytes:
        file = io.BytesIO()
        _Pickler(file, self._paths).dump(value)
        return file.getvalue()

    def loads(self, data: bytes, fetch: Callable[[int], None] | None = None) -> Any:
        """`fetch` is given the number of a value that is lacking, and must `add` it."""

        def find(path: ValuePath) -> object:
            if fetch and path not in self._values:
                fetch(int(path[0]))
            return self._values[path]

        return _Unpickler(io.BytesIO(data), find).load()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, paths: dict[int, ValuePath]) -> None:
        super().__init__(file, protocol=5)
        self._paths = paths

    def persistent_id(self, value: object) -> ValuePath | None:
        return self._paths.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        if type(value) not in (Sample, Table):
            return NotImplemented
        # Without what it has cached, which is larger than itself.
        fields = dataclasses.fields(value)
        return type(value), tuple(getattr(value, f.name) for f in fields)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, find: Callable[[ValuePath], object]) -> None:
        super().__init__(file)
        self._find = find

    def persistent_load(self, path: ValuePath) -> object:
        return self._find(path)


def _parts(path: ValuePath, value: Any) -> Iterator[tuple[ValuePath, object]]:
    yield path, value
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            part = getattr(value, field.name)
            if dataclasses.is_dataclass(part) or isinstance(part, np.ndarray | Batch):
                yield from _parts((*path, field.name), part)
