"""Hashes of strings, the same in every process. Arrow has no kernel for them."""

import zlib

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.tabular.parsing.text import buffers

type Hashes = NDArray[np.uint64]

_LONGEST_BY_WORDS = 64  # Bytes. For longer strings, a call to zlib each is quicker.
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


def mixed(values: Hashes) -> Hashes:
    """A bijection that spreads any 64-bit values evenly, as in SplitMix64."""
    hashes: Hashes = values >> np.uint64(32)
    hashes ^= values
    hashes *= 0xBF58476D1CE4E5B9
    hashes ^= hashes >> 29
    hashes *= 0x94D049BB133111EB
    return hashes


def hash_strings(strings: pa.Array) -> Hashes:
    """Of an array without nulls. Short strings are taken eight bytes at a time."""
    data, offsets = buffers(strings)
    lengths = np.diff(offsets)
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    word_at: Hashes = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))
    hashes = lengths.astype(np.uint64) << np.uint64(56)
    rows = np.flatnonzero(lengths <= _LONGEST_BY_WORDS)
    for start in range(0, _LONGEST_BY_WORDS, 8):
        left = lengths[rows] - start
        words = word_at[offsets[rows] + start] & _FIRST_BYTES[np.minimum(left, 8)]
        hashes[rows] = mixed(hashes[rows] ^ words)
        if not (rows := rows[left > 8]).size:
            break
    if (rows := np.flatnonzero(lengths > _LONGEST_BY_WORDS)).size:
        view = memoryview(padded)
        ends = zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True)
        hashes[rows] ^= np.array([zlib.crc32(view[a:b]) for a, b in ends], np.uint64)
    return mixed(hashes)
