"""Cells as text: normalizing them, and grouping them by shape for the parsers.

A cell's shape is its text with every digit replaced by 9. A column of a million dates
or prices has only a few shapes, so Python reads each shape once, and NumPy then takes
the digits of all its cells from the same offsets.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Bytes = NDArray[np.uint8]

_TO_SHAPE = bytes.maketrans(b"012345678", b"999999999")

_PADDING = " \t\r\n\v\f\0\ufeff\u200b"
_SPACES = str.maketrans("\u00a0\u2009\u202f\u3000", "    ")
_MAX_SHAPE_BYTES = 80
_MANY_CELLS = 256
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")


def normalize(cell: str) -> str:
    """Remove differences that nobody can see: padding, and how accents are stored."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_SPACES)
    return cell.strip(_PADDING)


def normalize_array(text: pa.Array) -> pa.Array:
    """`normalize` each cell of a string array, and make the empty ones null."""
    data, offsets = buffers(text)
    if data.size and data.max() > 127:
        encoded = text.dictionary_encode()
        values = encoded.dictionary
        non_ascii = pc.invert(pc.string_is_ascii(values))
        normalized = [normalize(cell) for cell in values.filter(non_ascii).to_pylist()]
        values = pc.replace_with_mask(
            values, non_ascii, pa.array(normalized, pa.string())
        )
        text = values.take(encoded.indices)
        data, offsets = buffers(text)
    if data.size and data.min() <= ord(" "):
        text = pc.ascii_trim(text, _PADDING[:7])
        data, offsets = buffers(text)
    return null_unless(text, offsets[1:] > offsets[:-1])


def buffers(text: pa.Array) -> tuple[Bytes, NDArray[np.int32]]:
    """A string array's bytes, and the `len(text) + 1` offsets of its cells in them."""
    _, offset_buffer, data_buffer = text.buffers()
    if not len(text) or data_buffer is None:
        return np.empty(0, np.uint8), np.zeros(len(text) + 1, np.int32)
    offsets = np.frombuffer(offset_buffer, np.int32, len(text) + 1, text.offset * 4)
    data = np.frombuffer(data_buffer, np.uint8)[offsets[0] : offsets[-1]]
    return data, offsets - offsets[0] if offsets[0] else offsets


def present(array: pa.Array) -> Mask:
    """Which cells are not null."""
    if not array.null_count:
        return np.ones(len(array), np.bool_)
    return np.asarray(array.is_valid().to_numpy(zero_copy_only=False))


def null_unless(text: pa.Array, keep: Mask) -> pa.Array:
    """A string array with nulls wherever `keep` is false. The text is not copied."""
    if keep.all():
        return text
    valid = np.concatenate([np.zeros(text.offset, np.bool_), keep & present(text)])
    bitmap = pa.py_buffer(np.packbits(valid, bitorder="little"))
    parts = [bitmap, *text.buffers()[1:]]
    return pa.Array.from_buffers(pa.string(), len(text), parts, offset=text.offset)


def without(text: pa.Array, words: Sequence[str]) -> pa.Array:
    """A string array with nulls in place of these words."""
    if not words:
        return text
    is_listed = pc.is_in(text, as_array(tuple(words)))
    return null_unless(text, ~is_listed.to_numpy(zero_copy_only=False))


def from_matrix(matrix: Bytes) -> pa.Array:
    """A string array with one cell for each row of ASCII bytes."""
    rows, width = matrix.shape
    offsets = np.arange(0, (rows + 1) * width, width, dtype=np.int32)
    parts = [None, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(matrix))]
    return pa.Array.from_buffers(pa.string(), rows, parts)


def shape_of(cell: str) -> bytes:
    return cell.encode().translate(_TO_SHAPE)


def group_by_shape(text: pa.Array, wanted: Mask) -> Iterator[tuple[bytes, Indices]]:
    """Each shape among the wanted cells, with the rows that have it."""
    data, offsets = buffers(text)
    rows = np.flatnonzero(wanted & (np.diff(offsets) <= _MAX_SHAPE_BYTES))
    if not rows.size:
        return
    nines = pa.py_buffer(data.tobytes().translate(_TO_SHAPE))
    parts = [None, pa.py_buffer(offsets), nines]
    shapes = pa.Array.from_buffers(pa.binary(), len(text), parts)
    if len(rows) < len(text):
        shapes = shapes.take(rows)
    encoded = shapes.dictionary_encode()
    # The narrowest type, since NumPy sorts those by radix.
    codes = encoded.indices.to_numpy().astype(
        np.min_scalar_type(len(encoded.dictionary))
    )
    ordered = rows[np.argsort(codes, kind="stable")]
    start = 0
    for shape, end in zip(
        encoded.dictionary.to_pylist(),
        np.bincount(codes).cumsum().tolist(),
        strict=True,
    ):
        yield shape, ordered[start:end]
        start = end


def bytes_at(text: pa.Array, rows: Indices, width: int) -> Bytes:
    """The bytes of cells that are all `width` long, as a (rows, width) matrix."""
    return buffers(text.take(rows))[0].reshape(len(rows), width)


def digits_at(cells: Bytes, start: int, end: int) -> NDArray[np.int64]:
    """The whole number at these offsets in each row of `bytes_at`."""
    value = np.zeros(len(cells), np.int64)
    for index in range(start, end):
        value = value * 10 + (cells[:, index] - ord("0"))
    return value


def is_digit(characters: Bytes) -> Mask:
    return characters - np.uint8(ord("0")) < 10


def is_in_words(text: pa.Array, words: frozenset[str], wanted: Mask) -> Mask:
    """Which of the wanted cells are one of these lower-case words, in any case."""
    found = np.zeros(len(text), np.bool_)
    if np.count_nonzero(wanted) > _MANY_CELLS:
        wanted = wanted & _may_be_in(text, words)
    if wanted.any():
        lowered = pc.utf8_lower(text.filter(wanted))
        hits = pc.is_in(lowered, as_array(words))
        found[wanted] = hits.to_numpy(zero_copy_only=False)
    return found


def _may_be_in(text: pa.Array, words: frozenset[str]) -> Mask:
    """By a cell's length and first byte, which is quicker than changing its case."""
    data, offsets = buffers(text)
    if not data.size:
        return np.ones(len(text), np.bool_)
    starts = _lengths_and_starts(words)
    lengths = np.minimum(np.diff(offsets), len(starts) - 1)
    return np.asarray(starts[lengths, data.take(offsets[:-1], mode="clip")])


@cache
def _lengths_and_starts(words: frozenset[str]) -> Mask:
    written = [case(w).encode() for w in words if w for case in (str.lower, str.upper)]
    starts = np.zeros((max(map(len, written)) + 2, 256), np.bool_)
    starts[list(map(len, written)), [word[0] for word in written]] = True
    return starts


@lru_cache(maxsize=64)
def as_array(words: frozenset[str] | tuple[str, ...]) -> pa.Array:
    return pa.array(list(words), pa.string())


def quote(cell: object) -> str:
    """A user's value, short enough to stand in a message."""
    text = str(cell)
    return repr(text if len(text) <= 80 else f"{text[:77]}...")


def fold_case(cell: str) -> str:
    # Turkish İ folds to an i with a second dot.
    return cell.casefold().replace("i\N{COMBINING DOT ABOVE}", "i")


def fold_text(cell: str) -> str:
    """What is left of text when case, character width and a full stop are ignored."""
    return unicodedata.normalize("NFKC", cell).casefold().rstrip(".")


def words_of(name: str) -> list[str]:
    """A column name's words in lower case, from `orderDate` or `ORDER_DATE`."""
    return [word.lower() for word in _WORD.findall(name)]
