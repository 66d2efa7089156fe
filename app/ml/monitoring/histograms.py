"""Counting rows and their predictions into histograms that can be added up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.ml.arrays import Bools, Floats, Floats2D, Ints, Ints2D
from app.ml.kernels.counting import ABOVE, BELOW
from app.ml.monitoring.bins import Bins, column_bins
from app.ml.monitoring.prediction_bins import PredictionBins, UsualPredictions
from app.ml.monitoring.text_bins import LEAST_WORD, TEXT_PARTS, TextBins
from app.ml.monitoring.turnover import gone_on, turning_over
from app.ml.plan.model import Model
from app.tabular.rows.texts import Texts

_TEXTS_OF_A_BATCH = 1_000


@dataclass(frozen=True, eq=False)
class Reference:
    """Training's histograms: one for each column, then three for each free text."""

    names: tuple[str, ...]
    texts: Ints  # the columns of free text
    trained: Floats2D
    is_ordered: Bools
    novelty: Floats

    def by_column(self, sizes: Floats, drifted: Bools) -> Ints:
        """Each column's histogram. Of a text's several, the one that moved most."""
        deciding = np.arange(width := len(self.names))
        for place, j in enumerate(self.texts.tolist()):
            own = (j, *(width + TEXT_PARTS * place + np.arange(TEXT_PARTS)))
            deciding[j] = max(own, key=lambda each: (drifted[each], sizes[each]))
        return deciding

    def unseen_shares(self, counts: Floats2D) -> Floats:
        """By column: rows with a new level, a number out of range, or no known word."""
        shares: Floats = (counts[:, BELOW] + counts[:, ABOVE]) / counts.sum(
            axis=1
        ).clip(1)
        width, texts = len(self.names), self.texts
        shares[texts] *= shares[width + TEXT_PARTS * np.arange(len(texts)) + LEAST_WORD]
        return shares[:width]


@dataclass(frozen=True, eq=False)
class Baseline:
    """All that is needed to judge a model's counts."""

    columns: Reference
    turns_over: Bools  # by column: whether its values are expected to be new
    predictions: UsualPredictions


class ColumnHistograms:
    def __init__(self, model: Model) -> None:
        assert model.diagnostics is not None
        known, fields = model.diagnostics, model.fields
        self._names = tuple(field.name for field in fields)
        self._bins = column_bins(model)
        self._texts = [
            TextBins(each, known.rows.values[:, each.feature], known.texts)
            for each in model.vocabularies
            if not fields[each.feature].categories
        ]

    def count(self, values: Floats2D, texts: Texts, most_texts: int) -> Ints2D:
        of_texts = (
            each.count(values[:, each.feature], texts, most_texts)
            for each in self._texts
        )
        return np.concatenate([self._bins.count(values), *of_texts])

    def reference(self) -> Reference:
        bins = Bins.joined([self._bins, *(each.bins for each in self._texts)])
        texts = np.array([each.feature for each in self._texts], np.int64)
        return Reference(
            self._names, texts, bins.trained, ~bins.has_levels, bins.novelty
        )


class Histograms:
    """Counts a model's traffic. Threads may share one.

    Counts are stored, so their layout must stay a fixed function of the stored model:
    16 bins (see `kernels.counting`) for each column, then for the three parts of each
    free text (see `TextBins`), then for the prediction; last, the predictions' sum.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._columns, self._predictions = (
            ColumnHistograms(model),
            PredictionBins(model),
        )

    def count(self, values: Floats2D, texts: Texts, outputs: Floats2D) -> Ints:
        """Of a large batch's texts, only 1,000 are counted by length and word."""
        columns = self._columns.count(values, texts, _TEXTS_OF_A_BATCH)
        return np.concatenate([columns.ravel(), self._predictions.count(outputs)])

    @cached_property
    def baseline(self) -> Baseline:
        """The first use predicts a sample of training's rows, for about 50 ms."""
        turns_over = turning_over(self._model)
        usual = self._predictions.usual(gone_on(self._model, turns_over))
        return Baseline(self._columns.reference(), turns_over, usual)
