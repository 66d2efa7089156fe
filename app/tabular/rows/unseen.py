"""The warning that a request holds a level which training never saw."""

import numpy as np

from app.errors import Notice
from app.tabular.fields import Field
from app.tabular.parsing.text import quote
from app.tabular.rows.converters import Floats


def first_unseen(field: Field, cells: Floats) -> int | None:
    """The first such row, if any. Free text is expected to be new."""
    if not field.is_categorical or field.type == "text":
        return None
    return int(is_unseen.argmax()) if (is_unseen := cells < 0).any() else None


def unseen_category_notice(field: Field, example: object) -> Notice:
    if isinstance(example, np.generic):  # Show every digit that a float32 is read with.
        example = example.item()
    way = "by their words" if field.reads_words else "as unknown"
    return Notice(
        code="unseen_category",
        message=f"Column {quote(field.name)} has values that training never saw, such "
        f"as {quote(example)}. They are scored {way}.",
        column=field.name,
    )
