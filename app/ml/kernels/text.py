"""Hashing the terms of texts, and summing the weights of a text's terms.

A text is a row of symbols, one for each character. 0 separates words, and an odd symbol
is a word on its own, as a Chinese character or an emoji is.
"""

import numpy as np

from app.ml.arrays import (
    Codes2D,
    Floats,
    Floats2D,
    Int32s,
    Ints,
    OutFloats2D,
    OutInts,
    Singles2D,
)
from app.ml.kernels.compiling import ix, kernel
from app.ml.kernels.hashing import FACTORS, HASH_BITS, PRIME

# Stored models depend on these. A word's n-th symbol is multiplied by FACTORS[n % 16].
WORD_PLACES = 16
PAIR_FACTOR = 16
FIRST_GRAM_FACTOR = 17
WORDS, PAIRS, GRAMS = range(3)  # Each kind of term includes those before it.
LOWEST, HIGHEST, WITHOUT_TERMS = range(3)


@kernel
def hash_terms(symbols: Int32s, starts: Ints, kinds: int, out: OutInts) -> int:
    """Write the terms as `text << HASH_BITS | hash`, and give how many there are.

    Terms are WORDS, PAIRS of words too, or GRAMS too: runs of 3 and 4 characters.
    Each text starts and ends with a separator, and `out` has 4 places for a symbol.
    """
    count = 0
    for text in range(len(starts) - 1):
        word, place, previous, tag = 0, 0, -1, text << HASH_BITS
        for i in range(starts[text] + 1, starts[text + 1]):
            symbol = symbols[ix(i)]
            if place and (symbol == 0 or (symbol | symbols[ix(i - 1)]) & 1):
                out[ix(count)] = tag | word
                count += 1
                if previous >= 0 and kinds >= PAIRS:
                    pair = (previous * FACTORS[PAIR_FACTOR] + word) % PRIME
                    out[ix(count)] = tag | pair
                    count += 1
                word, place, previous = 0, 0, word
            if symbol:
                word = (word + symbol * FACTORS[ix(place % WORD_PLACES)]) % PRIME
                place += 1
            gram = 0
            for back in range(min(i - starts[text] + 1, 4) if kinds == GRAMS else 0):
                gram += symbols[ix(i - back)] * FACTORS[ix(FIRST_GRAM_FACTOR + back)]
                if back >= 2:
                    out[ix(count)] = tag | (gram + back) % PRIME
                    count += 1
    return count


@kernel
def score_texts(
    cells: Floats,
    keys: Floats,
    starts: Ints,
    terms: Int32s,
    weights: Singles2D,
    columns: Codes2D,
    usual: Floats2D,
) -> OutFloats2D:
    """For each cell's text: the sums of its terms' weights, over the last sum's root.

    That root, the text's norm, stands in the last column. `usual` has each column's
    LOWEST and HIGHEST value, and that for a text WITHOUT_TERMS. `columns` has the
    column that each weight adds to; one row serves all terms. See also `Documents`.
    """
    out, last = np.zeros((len(cells), usual.shape[1])), usual.shape[1] - 1
    for row in range(len(cells)):
        text, end = 0, len(keys) - 1
        while text < end:
            middle = (text + end) >> 1
            text, end = (
                (middle + 1, end) if keys[middle] < cells[row] else (text, middle)
            )
        if not np.isnan(cells[row]):
            for i in range(starts[text], starts[text + 1]):
                term = terms[ix(i)]
                own = ix(min(term, len(columns) - 1))
                for k in range(weights.shape[1]):
                    out[row, columns[own, ix(k)]] += weights[ix(term), ix(k)]
        norm = np.sqrt(out[row, last])
        for k in range(last + 1):
            value = out[row, k] / max(norm, 1.0) if k < last else norm
            value = min(max(value, usual[LOWEST, k]), usual[HIGHEST, k])
            out[row, k] = value if norm else usual[WITHOUT_TERMS, k]
    return out
