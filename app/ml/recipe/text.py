"""Which columns a job reads the words of."""

from typing import NamedTuple

import pyarrow.compute as pc

from app.ml.data.source import DataSource
from app.tabular.columns import Column
from app.tabular.profiling.words import FEWEST_VALUES, Strings, spread_sample


class Wording(NamedTuple):
    columns: dict[str, Column]  # all of them, by name, with the types that jobs use
    lengths: dict[str, float]  # the mean number of characters, of texts and phrases


def find_words(source: DataSource) -> Wording:
    """A category that holds free text becomes a text, unless the user chose its type.

    Datasets that were stored before texts had a type have such columns.
    """
    found = Wording({column.name: column for column in source.columns}, {})
    chosen = source.chosen_types
    candidates = [
        column
        for column in source.columns
        if column.holds_strings
        and column.distinct >= (1 if column.type == "text" else FEWEST_VALUES)
        and (column.type == "text" or column.name not in chosen)
    ]
    if not candidates:
        return found
    rows = next(source.batches([column.name for column in candidates]))
    for column in candidates:
        cells = rows[column.name].cast("string")
        sample = spread_sample(pc.unique(cells).drop_null())
        kind = Strings(sample, column.distinct, source.rows - column.missing).kind
        if kind == "text":
            found.columns[column.name] = column.model_copy(update={"type": "text"})
        if kind != "labels" or column.type == "text":
            characters = pc.sum(pc.utf8_length(cells), min_count=0).as_py()
            found.lengths[column.name] = characters / max(len(cells), 1)
    return found
