"""Which columns a job reads the words of."""

import pyarrow.compute as pc

from app.ml.data.source import DataSource
from app.tabular.columns import Column
from app.tabular.inference.words import FEWEST_VALUES, Strings, spread_sample


def find_words(source: DataSource) -> tuple[dict[str, Column], set[str]]:
    """The columns by name, and the names of those that are texts or phrases.

    A category that holds free text becomes a text, unless the user chose its type.
    Datasets that were stored before texts had a type have such columns.
    """
    columns = {column.name: column for column in source.columns}
    worded = {name for name, column in columns.items() if column.type == "text"}
    undecided = [
        name
        for name, column in columns.items()
        if column.type == "category"
        and name not in source.chosen_types
        and column.distinct >= FEWEST_VALUES
    ]
    if not undecided:
        return columns, worded
    rows = next(source.batches(undecided))
    for name in undecided:
        column, values = columns[name], pc.unique(rows[name]).drop_null()
        known = source.rows - column.missing
        kind = Strings(spread_sample(values), column.distinct, known).kind
        if kind == "text":
            columns[name] = column.model_copy(update={"type": "text"})
        if kind != "labels":
            worded.add(name)
    return columns, worded
