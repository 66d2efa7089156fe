"""Numbers such as 15 and 1.5, whose text shows nothing that their values do not.

A column of them needs no parsing but Arrow's, straight from the file.
"""

import re
from collections.abc import Sequence

import pyarrow as pa

# In `RawTable.numeric_types`: the reader may choose a type by its first cells.
UNDECIDED = pa.null()

_INTEGER = r"-?(?:0|[1-9][0-9]{0,17})"
_NUMBER = rf"{_INTEGER}(?:\.[0-9]+)?(?:e[-+]?[0-9]{{1,2}})?"
# Cells are matched together, with a line end after each. An empty one is missing.
_COLUMNS = {
    pa.int64(): re.compile(rf"(?:(?:{_INTEGER})?\n)*+"),
    pa.float64(): re.compile(rf"(?:(?:{_NUMBER})?\n)*+"),
}
# A fraction that is not like 1.234, whose point may mark thousands.
_PROVES_POINT = re.compile(r"(?m)^-?(?![1-9]\d?\d?\.\d{3}$)\d+\.0*[1-9]\d*$")


def plain_type(cells: Sequence[str]) -> pa.DataType | None:
    """The type of some cells, if all are plain numbers."""
    text = "\n".join([*cells, ""])
    if not any(cells) or text.count("\n") != len(cells):
        return None
    if _COLUMNS[pa.int64()].fullmatch(text):
        return pa.int64()
    is_number = _COLUMNS[pa.float64()].fullmatch(text) and _PROVES_POINT.search(text)
    return pa.float64() if is_number else None


def read_plain(cells: Sequence[str | None], kind: pa.DataType) -> pa.Array | None:
    """None, unless all cells are plain numbers of this type."""
    texts = [cell or "" for cell in cells]
    text = "\n".join([*texts, ""])
    if text.count("\n") != len(cells) or not _COLUMNS[kind].fullmatch(text):
        return None
    parse = int if kind == pa.int64() else float
    return pa.array([parse(cell) if cell else None for cell in texts], kind)
