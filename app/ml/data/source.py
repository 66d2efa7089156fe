"""Where a job's rows come from."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from app.tabular.columns import Column


class DataSource(Protocol):
    """A typed table. Category columns may come dictionary-encoded."""

    @property
    def rows(self) -> int: ...

    @property
    def columns(self) -> Sequence[Column]: ...

    @property
    def chosen_types(self) -> Collection[str]:
        """The columns whose types the user named."""

    def read(self, names: Sequence[str]) -> pa.Table: ...

    def batches(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]: ...


def count_values(column: pa.Array | pa.ChunkedArray) -> Counter[Any]:
    """How often each value occurs; missing ones are not counted."""
    found = pc.value_counts(column)
    values, counts = found.field("values"), found.field("counts")
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    counted = Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))
    del counted[None]
    return counted
