"""Texts as features: the scores of a linear model on their terms' TF-IDF.

One model reads all text columns. Training rows get out-of-fold scores, so that the
learner sees scores as uncertain as those of new rows.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.ml.arrays import Floats, Floats2D, Ints, Singles, Singles2D
from app.ml.data.documents import Documents, DocumentsByFeature
from app.ml.data.sample import Sample
from app.ml.data.splits import inner_blocks
from app.ml.features.base import FeatureRequest, FittedTransform, PerFitTransform
from app.ml.features.target_columns import target_columns
from app.ml.features.vocabulary import FEWEST_ROWS_OF_TERM
from app.ml.kernels.sparse_linear import MODELS, descend
from app.ml.kernels.text import HIGHEST, LOWEST, WITHOUT_TERMS, score_texts
from app.ml.onnx_graph import DOUBLE, Name, OnnxDocumentsByFeature, OnnxGraph

# What a row's error costs against the size of the weights: the inverse of a penalty.
_COST_FOR_CLASSES, _COST_FOR_NUMBERS = 0.6, 1.0
_PASSES = 5


@dataclass(frozen=True, eq=False)
class TextScores(PerFitTransform):
    """Appends each text's scores and its norm, then the total of several texts."""

    name = "text_scores"

    features: Ints
    # By text, of shape (terms, scores + 1): weight times IDF, and last the squared IDF.
    weights: tuple[Singles2D, ...]
    # By text, as in `score_texts`: a value far from training's throws a linear model.
    usual: tuple[Floats2D, ...]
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
        texts = [_TfIdf.of(batch.documents[j], values[:, j]) for j in features]
        weights, out_of_fold = _fit_model(sample, texts)
        usual = tuple(map(_usual, out_of_fold))
        for scores, own in zip(out_of_fold, usual, strict=True):
            scores[scores[:, -1] == 0] = own[WITHOUT_TERMS]
        transform = cls(features, tuple(weights), usual, values.shape[1])
        return FittedTransform.appending(
            transform,
            _joined(values, out_of_fold),
            # Free text has no levels for a learner to read.
            dropped=features[batch.binning.levels[features] == 0],
        )

    @property
    def outputs(self) -> Ints:
        texts, width = len(self.weights), self.weights[0].shape[1]
        return self.first_output + np.arange(texts * width + (texts > 1) * (width - 1))

    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        texts = zip(self.features.tolist(), self.weights, self.usual, strict=True)
        return _joined(
            values,
            [_scores(documents[j], values[:, j], w, usual) for j, w, usual in texts],
        )

    def transform_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name:
        op, parts, total = graph.op, [], None
        texts = zip(self.features, self.weights, self.usual, strict=True)
        for feature, weights, usual in texts:
            (rows, terms), last = documents[feature], weights.shape[1] - 1
            shape = op("Concat", op("Shape", values, end=1), [last + 1], axis=0)
            added = op("Cast", op("Gather", weights, terms), to=DOUBLE)
            places = op("Expand", op("Unsqueeze", rows, [1]), op("Shape", added))
            zeros = op("Expand", 0.0, shape)
            sums = op("ScatterElements", zeros, places, added, reduction="add")
            norms = op("Sqrt", graph.columns(sums, [last]))
            scores = op(
                "Div", graph.columns(sums, np.arange(last)), op("Max", norms, 1.0)
            )
            own = op(
                "Min",
                op("Max", graph.hstack(scores, norms), usual[LOWEST]),
                usual[HIGHEST],
            )
            parts.append(
                op("Where", op("Equal", norms, 0.0), usual[WITHOUT_TERMS], own)
            )
            scores = graph.columns(parts[-1], np.arange(last))
            total = scores if total is None else op("Add", total, scores)
        return graph.hstack(values, *parts, *([total] if total and parts[1:] else []))


def _scores(
    documents: Documents, cells: Floats, weights: Singles2D, usual: Floats2D
) -> Floats2D:
    arrays = (documents.keys, documents.starts, documents.terms, weights, usual)
    if len(cells) <= 2 * len(documents.keys) + 2:
        return score_texts(np.ascontiguousarray(cells), *arrays)
    each_once = score_texts(np.append(documents.keys, np.nan), *arrays)
    return each_once[documents.keys.searchsorted(cells)]


def _usual(scores: Floats2D) -> Floats2D:
    """A text without a known term gets the mean scores, and the lowest norm."""
    has_terms = scores[:, -1] > 0
    means = scores[has_terms].sum(axis=0) / max(int(has_terms.sum()), 1)
    means[-1] = scores[:, -1].min()
    return np.array([scores.min(axis=0), scores.max(axis=0), means])


def _joined(values: Floats2D, by_text: list[Floats2D]) -> Floats2D:
    total = [sum(each[:, :-1] for each in by_text)] if by_text[1:] else []
    return np.concatenate([values, *by_text, *total], axis=1)


@dataclass(frozen=True)
class _TfIdf:
    """A sample's texts. A term counts once in a text, and each text has length 1."""

    matrix: sparse.csr_array
    idf: Singles  # 0 for a term that too few of these rows have
    norms: Floats

    @classmethod
    def of(cls, documents: Documents, cells: Floats) -> _TfIdf:
        starts = np.append(documents.starts, documents.starts[-1])  # for a missing text
        if starts[-1] < 2**31:  # Or SciPy would copy the terms to 64 bits as well.
            starts = starts.astype(np.int32)
        shape = (len(starts) - 1, documents.vocabulary_size)
        ones = np.ones(len(documents.terms), np.float32)
        matrix = sparse.csr_array((ones, documents.terms, starts), shape)
        matrix = matrix[documents.keys.searchsorted(cells)]
        rows = np.bincount(matrix.indices, minlength=shape[1])
        idf = (1 + np.log((1 + len(cells)) / (1 + rows))).astype(np.float32)
        idf[rows < FEWEST_ROWS_OF_TERM] = 0
        norms = np.sqrt(matrix @ idf**2)
        lengths = np.repeat(np.maximum(norms, 1), np.diff(matrix.indptr))
        matrix.data = idf[matrix.indices] / lengths
        return cls(matrix, idf, norms.astype(float))


def _fit_model(
    sample: Sample, texts: list[_TfIdf]
) -> tuple[list[Singles2D], list[Floats2D]]:
    """By text: its stored weights, and its out-of-fold scores with its norms."""
    matrix = sparse.hstack([text.matrix for text in texts], "csr")
    arrays = (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data,
    )
    bounds = np.cumsum([0, *(len(text.idf) for text in texts)])
    # One model leaves out each fold, and the last leaves out nothing.
    folds = inner_blocks(sample, MODELS - 1, by_time=False).of_row
    is_used = (folds[:, None] != np.arange(MODELS)).astype(np.float32)
    rng, has_classes = (
        np.random.default_rng(sample.table.seed),
        sample.table.classes > 0,
    )
    costs = sample.weights / sample.weights.mean()
    costs *= _COST_FOR_CLASSES if has_classes else _COST_FOR_NUMBERS
    columns = target_columns(sample)
    stored = [np.empty((len(t.idf), len(columns) + 1), np.float32) for t in texts]
    scores = [np.empty((len(sample), len(columns) + 1)) for _ in texts]
    for k, targets in enumerate(columns):
        sides = (2 * targets - 1) * has_classes
        centred = targets - np.average(targets, weights=costs)
        duals = np.zeros((len(sample), MODELS), np.float32)
        weights = np.zeros((bounds[-1], MODELS), np.float32)
        for _ in range(_PASSES):
            order = rng.permutation(len(sample))
            descend(*arrays, order, centred, sides, costs, is_used, duals, weights)
        for place, own in enumerate(np.split(weights, bounds[1:-1])):
            text = texts[place]
            stored[place][:, k] = own[:, -1] * text.idf
            scores[place][:, k] = (text.matrix @ own)[np.arange(len(sample)), folds]
    for text, weights, own_scores in zip(texts, stored, scores, strict=True):
        weights[:, -1], own_scores[:, -1] = text.idf**2, text.norms
    return stored, scores
