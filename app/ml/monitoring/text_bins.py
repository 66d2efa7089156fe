"""Free text as columns that can be counted: its length, and two of its words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.ml.arrays import Floats, Int32s, Ints, Ints2D
from app.ml.features.vocabulary import FEWEST_ROWS_OF_TERM, Vocabulary
from app.ml.kernels.counting import BELOW
from app.ml.kernels.text import WORDS
from app.ml.monitoring.bins import Bins, sample_bins, untrained_levels
from app.tabular.rows.levels import UNSEEN
from app.tabular.rows.texts import Texts

TEXT_PARTS = 3
LENGTH, LEAST_WORD, RANDOM_WORD = range(TEXT_PARTS)

_CHARACTERS_READ = 1_000


class TextBins:
    """Words are binned as levels are, by their hashes. Each text is one row.

    Texts on one subject tend to share the word with the least hash (MinHash), so that
    shows a new subject. It counts as a new level if no word of the text is known. The
    random word does if it is unknown itself, which shows new words among the old.
    """

    def __init__(self, vocabulary: Vocabulary, cells: Floats, texts: Texts) -> None:
        """`cells` are keys of `texts`, from a sample of training's rows."""
        self.feature = vocabulary.feature
        self._vocabulary = replace(vocabulary, kinds=WORDS)
        self._sample = _texts_at(cells, texts)
        lengths = sample_bins(np.array([len(text) for text in self._sample], float))
        self._bins = Bins.joined([lengths, untrained_levels(), untrained_levels()])

    def count(self, cells: Floats, texts: Texts, most: int) -> Ints2D:
        """(TEXT_PARTS, BINS), for at most so many of the cells, evenly spaced."""
        step = max(-(-len(cells) // most), 1)
        return self._count(_texts_at(cells[::step], texts), self._vocabulary.hashes)

    @cached_property
    def bins(self) -> Bins:
        trained = self._count(self._sample, self._vocabulary.hashes).astype(float)
        # Had a text not been in training, only words that others have would be known.
        words, rows = np.unique(self._hashed(self._sample)[1], return_counts=True)
        left_out = self._count(self._sample, words[rows > FEWEST_ROWS_OF_TERM])
        novelty = (left_out - trained)[:, BELOW].clip(0) / max(len(self._sample), 1)
        return replace(self._bins, trained=trained, novelty=novelty)

    def _count(self, texts: Sequence[str], known: Int32s) -> Ints2D:
        columns = np.full((len(texts), TEXT_PARTS), float(UNSEEN))
        columns[:, LENGTH] = [len(text) for text in texts]
        text, hashes = self._hashed(texts)  # ascending by text, then by hash
        is_known = known.searchsorted(hashes, "right") > known.searchsorted(hashes)
        columns[text[is_known], LEAST_WORD] = hashes[text.searchsorted(text[is_known])]
        worded, firsts, sizes = np.unique(text, return_index=True, return_counts=True)
        # A text's own hashes choose, so that it is counted alike in any batch.
        sums: Ints = np.add.reduceat(hashes.astype(np.int64), firsts)
        drawn = firsts + sums % sizes
        columns[worded, RANDOM_WORD] = np.where(is_known[drawn], hashes[drawn], UNSEEN)
        return self._bins.count(columns)

    def _hashed(self, texts: Sequence[str]) -> tuple[Ints, Int32s]:
        return self._vocabulary.all_hashed([text[:_CHARACTERS_READ] for text in texts])


def _texts_at(cells: Floats, texts: Texts) -> list[str]:
    return [texts[key] for key in cells.tolist() if key in texts]
