"""Texts as features: the scores of a linear model on their terms' TF-IDF.

One model reads all text columns. Training rows get out-of-fold scores, so that the
learner sees scores as uncertain as those of new rows.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from app.ml.arrays import Codes2D, Floats, Floats2D, Ints, Singles2D
from app.ml.data.documents import DocumentsByFeature
from app.ml.data.sample import Sample
from app.ml.features.base import FeatureRequest, FittedTransform, PerFitTransform
from app.ml.features.text_model import FittedText, TfIdf, fit_text_model
from app.ml.kernels.text import HIGHEST, LOWEST, WITHOUT_TERMS, score_texts
from app.ml.onnx_graph import DOUBLE, INT64, Name, OnnxDocumentsByFeature, OnnxGraph

_MANY_CLASSES, _LIKELIEST = 25, 3


@dataclass(frozen=True, eq=False)
class TextScorer:
    """One text column's part of the model. Its arrays are as in `score_texts`."""

    feature: int
    weights: Singles2D
    columns: Codes2D
    usual: Floats2D  # A value far from any in training would throw a linear learner.

    @classmethod
    def of(cls, feature: int, fitted: FittedText) -> TextScorer:
        weights, columns, out_of_fold = fitted
        last = out_of_fold.shape[1] - 1
        # A text without a known term gets the mean scores, and the lowest norm.
        has_terms = out_of_fold[:, last] > 0
        means = out_of_fold[has_terms].sum(axis=0) / max(int(has_terms.sum()), 1)
        lowest, highest = out_of_fold.min(axis=0), out_of_fold.max(axis=0)
        if last >= _MANY_CLASSES:
            lowest[:last] = _floors(out_of_fold[:, :last])
        usual = np.array(
            [lowest, highest, np.append(np.maximum(means, lowest)[:last], lowest[last])]
        )
        return cls(feature, weights, columns, usual)

    def scores(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        cells, own = values[:, self.feature], documents[self.feature]
        arrays = (
            own.keys,
            own.starts,
            own.terms,
            self.weights,
            self.columns,
            self.usual,
        )
        if len(cells) <= 2 * len(own.keys) + 2:
            return score_texts(np.ascontiguousarray(cells), *arrays)
        each_once = score_texts(np.append(own.keys, np.nan), *arrays)
        return each_once[own.keys.searchsorted(cells)]

    def scores_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name:
        op, (rows, terms), width = (
            graph.op,
            documents[self.feature],
            self.usual.shape[1],
        )
        columns = op("Gather", self.columns, op("Min", terms, len(self.columns) - 1))
        firsts = op("Unsqueeze", op("Mul", rows, width), [1])
        places = op("Reshape", op("Add", firsts, op("Cast", columns, to=INT64)), [-1])
        added = op(
            "Reshape", op("Cast", op("Gather", self.weights, terms), to=DOUBLE), [-1]
        )
        zeros = op("Expand", 0.0, op("Mul", op("Shape", values, end=1), width))
        sums = op("ScatterElements", zeros, places, added, reduction="add")
        sums = op("Reshape", sums, [-1, width])
        norms = op("Sqrt", graph.columns(sums, [width - 1]))
        scores = op(
            "Div", graph.columns(sums, np.arange(width - 1)), op("Max", norms, 1.0)
        )
        raised = op("Max", graph.hstack(scores, norms), self.usual[LOWEST])
        within = op("Min", raised, self.usual[HIGHEST])
        return op("Where", op("Equal", norms, 0.0), self.usual[WITHOUT_TERMS], within)


@dataclass(frozen=True, eq=False)
class TextScores(PerFitTransform):
    """Appends each text's scores and its norm, then the total of several texts."""

    name = "text_scores"

    scorers: tuple[TextScorer, ...]
    first_output: int

    @classmethod
    def options_of(cls, request: FeatureRequest) -> Hashable:
        return None

    @classmethod
    def fit(cls, sample: Sample, request: FeatureRequest) -> FittedTransform | None:
        batch = sample.batch()
        features = np.intersect1d(list(batch.documents), sample.features).astype(int)
        if not len(features):
            return None
        values = batch.values
        texts = [TfIdf.of(batch.documents[j], values[:, j]) for j in features]
        fitted = fit_text_model(sample, texts)
        scorers = tuple(map(TextScorer.of, features.tolist(), fitted, strict=True))
        out_of_fold = [each.out_of_fold for each in fitted]
        for scores, scorer in zip(out_of_fold, scorers, strict=True):
            np.maximum(scores, scorer.usual[LOWEST], out=scores)
            scores[scores[:, -1] == 0] = scorer.usual[WITHOUT_TERMS]
        free_texts = features[batch.binning.levels[features] == 0]
        return FittedTransform.appending(
            cls(scorers, values.shape[1]),
            _joined(values, out_of_fold),
            {"codes": free_texts, "values": free_texts},  # They have no levels to read.
        )

    @property
    def outputs(self) -> Ints:
        texts, width = len(self.scorers), self.scorers[0].usual.shape[1]
        return self.first_output + np.arange(texts * width + (texts > 1) * (width - 1))

    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        return _joined(
            values, [each.scores(values, documents) for each in self.scorers]
        )

    def transform_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name:
        parts = [each.scores_onnx(graph, values, documents) for each in self.scorers]
        if parts[1:]:
            scores = np.arange(self.scorers[0].usual.shape[1] - 1)
            total = reduce(partial(graph.op, "Add"), parts)
            parts.append(graph.columns(total, scores))
        return graph.hstack(values, *parts)


def _floors(scores: Floats2D) -> Floats:
    """By class, a score below which it is seldom among a row's likeliest.

    Lower scores are raised to it, or a learner would fit the noise of hundreds of them.
    """
    likeliest = np.argpartition(-scores, _LIKELIEST, axis=1)[:, :_LIKELIEST]
    rows = np.bincount(likeliest.ravel(), minlength=scores.shape[1])
    places = np.maximum(len(scores) - 1 - rows, 0)
    return np.sort(scores, axis=0)[places, np.arange(len(rows))]


def _joined(values: Floats2D, by_text: list[Floats2D]) -> Floats2D:
    total = [sum(each[:, :-1] for each in by_text)] if by_text[1:] else []
    return np.concatenate([values, *by_text, *total], axis=1)
