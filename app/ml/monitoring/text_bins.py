"""Free text as two columns that can be counted: its lengths, and a word of each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.ml.arrays import Floats, Floats2D, Int32s, Ints, Ints2D
from app.ml.features.vocabulary import FEWEST_ROWS_OF_TERM, Vocabulary
from app.ml.kernels.counting import BELOW
from app.ml.kernels.hashing import PRIME
from app.ml.kernels.text import WORDS
from app.ml.monitoring.bins import Bins, sample_bins, untrained_levels
from app.tabular.rows.levels import UNSEEN
from app.tabular.rows.texts import Texts

LENGTHS, WORD = range(2)

_CHARACTERS_READ = 1_000


class TextBins:
    """A text's word is that with the least hash (MinHash), binned as a level is.

    So texts that share words tend to share a bin, and each is one independent row.
    A text in which the model knows no word counts as a new level.
    """

    def __init__(self, vocabulary: Vocabulary, cells: Floats, texts: Texts) -> None:
        """`cells` are keys of `texts`, from a sample of training's rows."""
        self.feature = vocabulary.feature
        self._vocabulary = replace(vocabulary, kinds=WORDS)
        self._known = np.append(vocabulary.hashes, np.int32(PRIME))
        self._sample = _texts_at(cells, texts)
        lengths = sample_bins(np.array([len(text) for text in self._sample], float))
        self._bins = Bins.joined([lengths, untrained_levels()])

    def count(self, cells: Floats, texts: Texts, most: int) -> Ints2D:
        """Of shape (2, BINS), for at most so many of the cells, evenly spaced."""
        step = max(-(-len(cells) // most), 1)
        return self._bins.count(self._columns(_texts_at(cells[::step], texts)))

    @cached_property
    def bins(self) -> Bins:
        trained = self._bins.count(self._columns(self._sample)).astype(float)
        # Had a text not been in training, only words that others have would be known.
        text, hashes = self._hashed(self._sample)
        _, word, rows = np.unique(hashes, return_inverse=True, return_counts=True)
        shared = np.unique(text[rows[word] > FEWEST_ROWS_OF_TERM])
        unshared = max(len(self._sample) - len(shared) - trained[WORD, BELOW], 0)
        novelty = np.array([0, unshared / max(len(self._sample), 1)])
        return replace(self._bins, trained=trained, novelty=novelty)

    def _columns(self, texts: Sequence[str]) -> Floats2D:
        columns = np.full((len(texts), 2), float(UNSEEN))
        columns[:, LENGTHS] = [len(text) for text in texts]
        text, hashes = self._hashed(texts)
        has_known = text[self._known[self._known.searchsorted(hashes)] == hashes]
        # Each text's hashes ascend.
        columns[has_known, WORD] = hashes[text.searchsorted(has_known)]
        return columns

    def _hashed(self, texts: Sequence[str]) -> tuple[Ints, Int32s]:
        return self._vocabulary.all_hashed([text[:_CHARACTERS_READ] for text in texts])


def _texts_at(cells: Floats, texts: Texts) -> list[str]:
    return [texts[key] for key in cells.tolist() if key in texts]
