"""Fitting one linear model on the TF-IDF of all of a sample's texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from app.ml.arrays import Codes2D, Floats, Floats2D, Ints, Ints2D, Singles, Singles2D
from app.ml.data.documents import Documents
from app.ml.data.sample import Sample
from app.ml.data.splits import inner_blocks
from app.ml.features.target_columns import target_columns
from app.ml.features.vocabulary import FEWEST_ROWS_OF_TERM, MOST_WEIGHTS_OF_TERM
from app.ml.kernels.sparse_linear import MODELS, descend

# What a row's error costs against the size of the weights: the inverse of a penalty.
_COST_FOR_CLASSES, _COST_FOR_NUMBERS = 0.6, 1.0
_PASSES = 5


@dataclass(frozen=True)
class TfIdf:
    """A sample's texts. A term counts once in a text, and each text has length 1."""

    matrix: sparse.csr_array
    idf: Singles  # 0 for a term that too few of these rows have
    norms: Floats

    @classmethod
    def of(cls, documents: Documents, cells: Floats) -> TfIdf:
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


class FittedText(NamedTuple):
    """One text's part of the model. The first two are as in `score_texts`."""

    weights: Singles2D
    columns: Codes2D
    out_of_fold: Floats2D  # (rows, scores + 1): the sample's scores, then its norms


def fit_text_model(sample: Sample, texts: list[TfIdf]) -> list[FittedText]:
    # One model leaves out each fold, and the last leaves out nothing.
    folds = inner_blocks(sample, MODELS - 1, by_time=False).of_row
    targets = target_columns(sample)
    weights, columns = _strongest(_fit_each(sample, texts, targets, folds))
    bounds = np.cumsum([len(text.idf) for text in texts])[:-1]
    parts = zip(
        texts, np.split(weights, bounds), np.split(columns, bounds), strict=True
    )
    return [_part(*each, folds, len(targets)) for each in parts]


def _fit_each(
    sample: Sample, texts: list[TfIdf], columns: Floats2D, folds: Ints
) -> Iterator[Singles2D]:
    """For each column of targets, its weights, of shape (terms, MODELS)."""
    matrix = sparse.hstack([text.matrix for text in texts], "csr")
    indices = matrix.indices.astype(np.int32, copy=False)
    arrays = (matrix.indptr.astype(np.int64), indices, matrix.data)
    is_used = (folds[:, None] != np.arange(MODELS)).astype(np.float32)
    rng, has_classes = (
        np.random.default_rng(sample.table.seed),
        sample.table.classes > 0,
    )
    costs = sample.weights / sample.weights.mean()
    costs *= _COST_FOR_CLASSES if has_classes else _COST_FOR_NUMBERS
    for targets in columns:
        sides = (2 * targets - 1) * has_classes
        centred = targets - np.average(targets, weights=costs)
        duals = np.zeros((len(sample), MODELS), np.float32)
        weights = np.zeros((matrix.shape[1], MODELS), np.float32)
        for _ in range(_PASSES):
            order = rng.permutation(len(sample))
            descend(*arrays, order, centred, sides, costs, is_used, duals, weights)
        yield weights


def _strongest(by_column: Iterator[Singles2D]) -> tuple[NDArray[np.float32], Ints2D]:
    """Each term's largest weights, (terms, kept, MODELS), and the column of each."""
    kept = np.stack(list(islice(by_column, MOST_WEIGHTS_OF_TERM)), axis=1)
    columns = np.tile(np.arange(kept.shape[1]), (len(kept), 1))
    sizes, terms = np.abs(kept[:, :, -1]), np.arange(len(kept))
    for column, weights in enumerate(by_column, kept.shape[1]):
        places, new = sizes.argmin(axis=1), np.abs(weights[:, -1])
        is_larger = new > sizes[terms, places]
        at = terms[is_larger], places[is_larger]
        kept[at], columns[at], sizes[at] = weights[is_larger], column, new[is_larger]
    return kept, columns


def _part(
    text: TfIdf, weights: NDArray[np.float32], columns: Ints2D, folds: Ints, count: int
) -> FittedText:
    out_of_fold = np.empty((len(folds), count + 1))
    out_of_fold[:, count] = text.norms
    dense = np.zeros((len(weights), count), np.float32)
    for fold in range(MODELS - 1):
        np.put_along_axis(dense, columns, weights[:, :, fold], axis=1)
        rows = np.flatnonzero(folds == fold)
        out_of_fold[rows, :count] = text.matrix[rows] @ dense
    stored = np.column_stack([weights[:, :, -1], text.idf]) * text.idf[:, None]
    columns = np.column_stack([columns, np.full(len(columns), count)])
    if count <= MOST_WEIGHTS_OF_TERM or not len(columns):
        columns = np.arange(stored.shape[1])[None]
    return FittedText(
        np.ascontiguousarray(stored), columns.astype(np.uint16, "C"), out_of_fold
    )
