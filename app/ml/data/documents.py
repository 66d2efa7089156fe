"""The distinct texts of a column, each as the set of its terms."""

from collections.abc import Mapping
from dataclasses import dataclass

from app.ml.arrays import Floats, Int32s, Ints


@dataclass(frozen=True, eq=False)
class Documents:
    """The text with `keys[i]` has the terms `terms[starts[i] : starts[i + 1]]`."""

    keys: Floats  # ascending; what the column's cells hold, as in `tabular.rows.texts`
    starts: Ints
    terms: Int32s  # places in the column's vocabulary, ascending within a text
    vocabulary_size: int


# For each feature whose words are read.
type DocumentsByFeature = Mapping[int, Documents]

NO_DOCUMENTS: DocumentsByFeature = {}
