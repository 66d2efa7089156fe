"""The base of the transforms that look a row up by its levels, and append the entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from app.ml.arrays import Floats, Floats2D, Int32s, Ints, Ints2D, Singles2D
from app.ml.data.documents import DocumentsByFeature
from app.ml.features.base import PerFitTransform
from app.ml.kernels.hashing import FACTORS, PRIME
from app.ml.kernels.lookup import LARGEST, MISSING, row_keys, with_entries
from app.ml.onnx_graph import DOUBLE, INT64, Name, OnnxDocumentsByFeature, OnnxGraph

MOST_KEY_FEATURES = 3


class Grouping(NamedTuple):
    """Rows grouped by the levels of some features. A missing value is a level."""

    features: tuple[int, ...]
    keys: Int32s  # by group
    of_row: Ints

    @classmethod
    def of(cls, values: Floats2D, features: tuple[int, ...]) -> Grouping:
        encoded = pa.array(row_keys(values, np.array(features))).dictionary_encode()
        groups = encoded.indices.to_numpy().astype(np.int64)
        return cls(features, encoded.dictionary.to_numpy(), groups)


class KeyedTable(NamedTuple):
    grouping: Grouping
    entries: Floats2D  # by group
    default: Floats  # for any other row


@dataclass(frozen=True, eq=False)
class KeyedTables(PerFitTransform):
    """The layout is that of `kernels.lookup.with_entries`."""

    features: Ints2D
    starts: Ints
    keys: Int32s
    entries: Singles2D
    first_output: int

    @property
    def outputs(self) -> Ints:
        return self.first_output + np.arange(len(self.features) * self.entries.shape[1])

    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        return with_entries(values, self.features, self.starts, self.keys, self.entries)

    def transform_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name:
        return graph.hstack(values, self._entries_onnx(graph, values))

    def _entries_onnx(self, graph: OnnxGraph, values: Name) -> Name:
        """One lookup serves all tables, by keys that include their table's number."""
        op, tables = graph.op, np.arange(len(self.features))
        cells = graph.columns(values, self.features)
        cells = op("Where", op("IsNaN", cells), MISSING, cells)
        whole = op("Cast", op("Clip", cells, -LARGEST, LARGEST), to=INT64)
        factors = FACTORS[:MOST_KEY_FEATURES] * (self.features >= 0)
        terms = op("Mod", op("Mul", op("Mod", whole, PRIME), factors), PRIME)
        sums = op("Gather", op("CumSum", terms, 2), -1, axis=2)
        offsets = tables * (PRIME + 1)
        places = op(
            "LabelEncoder",
            op("Add", op("Mod", sums, PRIME), offsets),
            keys_tensor=self.keys + offsets.repeat(np.diff(self.starts)),
            values_tensor=np.arange(len(self.keys)),
            default_tensor=np.array([-1]),
        )
        places = op("Where", op("Less", places, 0), self.starts[1:] - 1, places)
        entries = op("Flatten", op("Gather", self.entries, places))
        return op("Cast", entries, to=DOUBLE)


def packed(tables: Sequence[KeyedTable]) -> tuple[Ints2D, Ints, Int32s, Singles2D]:
    """The first fields of `KeyedTables`."""
    features = np.full((len(tables), MOST_KEY_FEATURES), -1)
    keys, entries = [], []
    for own, (grouping, by_group, default) in zip(features, tables, strict=True):
        own[: len(grouping.features)] = grouping.features
        order = np.argsort(grouping.keys)
        keys.append(np.append(grouping.keys[order], np.int32(PRIME)))
        entries.append(np.vstack([by_group[order], default], dtype=np.float32))
    starts = np.cumsum([0, *map(len, keys)])
    return features, starts, np.concatenate(keys), np.concatenate(entries)
