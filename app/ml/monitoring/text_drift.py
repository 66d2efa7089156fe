"""Samples of free text as histograms, so that they can be compared as columns are."""

from collections.abc import Sequence

import numpy as np

from app.ml.arrays import Floats
from app.ml.features.vocabulary import Vocabulary

_BUCKETS = 48
_MOST_TEXTS = 10_000


def word_histogram(vocabulary: Vocabulary, texts: Sequence[str]) -> Floats:
    """The texts' terms in buckets by hash. Each text weighs as much as one row.

    Common words rule their buckets, so another language or subject moves them. The
    last bucket is for texts without a word.
    """
    texts = texts[:: len(texts) // _MOST_TEXTS + 1]
    histogram = np.zeros(_BUCKETS + 1)
    for text, hashes in vocabulary.hashed(texts):
        shares = 1 / np.bincount(text)[text]
        histogram += np.bincount(hashes % _BUCKETS, shares, _BUCKETS + 1)
    histogram[-1] = max(round(len(texts) - histogram.sum()), 0)
    return histogram


def unknown_share(vocabulary: Vocabulary, texts: Sequence[str]) -> float:
    """The share of these texts that have no term which the model knows."""
    texts = texts[:: len(texts) // _MOST_TEXTS + 1]
    documents = vocabulary.documents(np.arange(len(texts), dtype=float), texts)
    return float((np.diff(documents.starts) == 0).sum() / max(len(texts), 1))
