"""Texts in a matrix of numbers: a cell holds a key, and the text travels beside it.

A key is the text's index in its field's `categories`, or else a negative hash of it.
So equal texts have equal cells, and rows can be shuffled or joined as plain numbers.
"""

import math
from collections.abc import Mapping
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from app.tabular.parsing.cells import Cells
from app.tabular.parsing.text import normalize
from app.tabular.rows.converters import Converter, Floats
from app.tabular.rows.findings import Findings
from app.tabular.rows.levels import UNSEEN

type Texts = Mapping[float, str]  # by negative key

NO_TEXTS: Texts = {}

_KEY_BYTES = 6  # A float holds these exactly.


def key_of(text: str) -> float:
    digest = blake2b(text.encode(), digest_size=_KEY_BYTES).digest()
    return UNSEEN - 1 - int.from_bytes(digest)


def texts_in(values: Floats, texts: Texts) -> dict[float, str]:
    """Those of the texts whose keys are among these cells."""
    keys = values[values < UNSEEN].tolist() if texts else []
    return {key: texts[key] for key in keys if key in texts}


def read_string(converter: Converter, cell: object, findings: Findings) -> float:
    """The fast path for a JSON value that is not just one of a field's categories."""
    field = converter.field
    if type(cell) is not str or not field.holds_strings:
        raise KeyError(cell)
    if (text := normalize(cell)) in field.spelling.missing:
        return math.nan
    key = _key(converter, text, findings)
    if key < 0 and field.type != "text":
        findings.unseen(field, cell)
    return key


def read_texts(converter: Converter, cells: Cells, findings: Findings) -> Floats:
    """The keys of a column's cells. New texts are added to the findings."""
    if pa.types.is_dictionary(cells.array.type):  # It may serve far more rows.
        cells = Cells(cells.array.cast(pa.string()), cells.missing)
    array = cells.labels
    keys = [_key(converter, text, findings) for text in array.dictionary.to_pylist()]
    return np.take([*keys, math.nan], np.asarray(array.indices.fill_null(-1)))


def _key(converter: Converter, text: str, findings: Findings) -> float:
    key = converter.code_of(text, findings)
    if key == UNSEEN and converter.field.reads_words:
        key = key_of(text)
        findings.texts[key] = text
    return key
