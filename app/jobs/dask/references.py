"""Pickles that name a job's large values instead of holding them."""

import dataclasses
import io
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from app.ml.data.batch import Batch
from app.ml.data.sample import Sample

# A shared value's number, then the fields that lead from it to one of its parts.
Place = tuple[int | str, ...]


class References:
    """The values that both ends of a connection have, under the same numbers."""

    def __init__(self) -> None:
        self._values: dict[Place, object] = {}
        self._places: dict[int, Place] = {}

    def add(self, number: int, value: object) -> None:
        for place, part in _parts((number,), value):
            self._values[place] = part
            self._places.setdefault(id(part), place)

    def dumps(self, value: object) -> bytes:
        file = io.BytesIO()
        _Pickler(file, self._places).dump(value)
        return file.getvalue()

    def loads(self, data: bytes, fetch: Callable[[int], None] | None = None) -> Any:
        """`fetch` is given the number of a value that is lacking, and must `add` it."""

        def find(place: Place) -> object:
            if fetch and place not in self._values:
                fetch(int(place[0]))
            return self._values[place]

        return _Unpickler(io.BytesIO(data), find).load()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, places: dict[int, Place]) -> None:
        super().__init__(file, protocol=5)
        self._places = places

    def persistent_id(self, value: object) -> Place | None:
        return self._places.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not Sample:
            return NotImplemented
        # Without what it has cached, which is larger than itself.
        return Sample, tuple(getattr(value, f.name) for f in dataclasses.fields(value))


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, find: Callable[[Place], object]) -> None:
        super().__init__(file)
        self._find = find

    def persistent_load(self, place: Place) -> object:
        return self._find(place)


def _parts(place: Place, value: Any) -> Iterator[tuple[Place, object]]:
    yield place, value
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            part = getattr(value, field.name)
            if dataclasses.is_dataclass(part) or isinstance(part, np.ndarray | Batch):
                yield from _parts((*place, field.name), part)
