"""Samples of free text as histograms, so that they can be compared as columns are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.ml.arrays import Floats
from app.ml.features.vocabulary import Vocabulary
from app.ml.kernels.text import WORDS

_BUCKETS = 48
_NEW_WORD, _NO_WORD = _BUCKETS, _BUCKETS + 1
_MOST_TEXTS = 10_000


def word_histograms(
    vocabulary: Vocabulary, before: Sequence[str], after: Sequence[str]
) -> list[Floats]:
    """Each sample's words, in buckets by hash. A text weighs as much as one row.

    Common words rule their buckets, so another subject moves them. A word that no other
    text of `before` has is new, and has a bucket of its own.
    """
    samples = [_thinned(before), _thinned(after)]
    hashed = [replace(vocabulary, kinds=WORDS).all_hashed(each) for each in samples]
    words, counts = np.unique(hashed[0][1], return_counts=True)
    histograms = []
    for texts, (text, hashes), known in zip(
        samples, hashed, (words[counts > 1], words), strict=True
    ):
        buckets = np.where(np.isin(hashes, known), hashes % _BUCKETS, _NEW_WORD)
        histogram = np.bincount(buckets, 1 / np.bincount(text)[text], _NO_WORD + 1)
        histogram[_NO_WORD] = len(texts) - len(np.unique(text))
        histograms.append(histogram.astype(float))
    return histograms


def unknown_share(vocabulary: Vocabulary, texts: Sequence[str]) -> float:
    """The share of these texts that have no word which the model knows."""
    texts, words = _thinned(texts), replace(vocabulary, kinds=WORDS)
    documents = words.documents(np.arange(len(texts), dtype=float), texts)
    return float((np.diff(documents.starts) == 0).sum() / max(len(texts), 1))


def _thinned(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: len(texts) // _MOST_TEXTS + 1]
