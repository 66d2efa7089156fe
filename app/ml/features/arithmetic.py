"""Sums, differences, products and ratios of two numbers, as features."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.data.batch import NUMERIC
from app.ml.data.documents import DocumentsByFeature
from app.ml.data.sample import Sample
from app.ml.features.base import FeatureRequest, FittedTransform, PerFitTransform
from app.ml.features.screening import Screening, usable_features
from app.ml.kernels.arithmetic import OPERATIONS, combine_pairs, with_pairs
from app.ml.onnx_graph import Name, OnnxDocumentsByFeature, OnnxGraph

_MOST_OPERANDS, _MOST_SCREENED_ROWS = 10, 10_000
_FEWEST_BINS = 6
# A ratio's extremes would rule a linear model, so each end is cut off at this share.
_TAIL = 0.001


@dataclass(frozen=True, eq=False)
class Arithmetic(PerFitTransform):
    name = "arithmetic"

    terms: Ints2D  # for each output: its place in OPERATIONS, and two features
    limits: Floats2D  # for each output: its lowest and highest value
    first_output: int

    @classmethod
    def options_of(cls, request: FeatureRequest) -> Hashable:
        return request.derived.arithmetic

    @classmethod
    def fit(cls, sample: Sample, request: FeatureRequest) -> FittedTransform | None:
        if not request.derived.arithmetic or len(numbers := quantities(sample)) < 2:
            return None
        screening = Screening.of(sample, _MOST_SCREENED_ROWS)
        pairs = combinations(screening.strongest(numbers, _MOST_OPERANDS), 2)
        candidates = [(k, *pair) for pair in pairs for k in range(len(OPERATIONS))]
        by_feature = np.ascontiguousarray(screening.values.T)

        def values_of(term: tuple[int, int, int]) -> Floats:
            return combine_pairs(term[0], by_feature[term[1]], by_feature[term[2]])

        terms = screening.choose(candidates, values_of, request.derived.arithmetic)
        if not terms:
            return None
        limits = np.array([limits_of(values_of(term)) for term in terms])
        return FittedTransform.appending(cls(np.array(terms), limits, len(by_feature)))

    @property
    def outputs(self) -> Ints:
        return self.first_output + np.arange(len(self.terms))

    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        return with_pairs(values, self.terms, self.limits)

    def transform_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name:
        results = [
            graph.op(OPERATIONS[k], *(graph.columns(values, [j]) for j in pair))
            for k, *pair in self.terms.tolist()
        ]
        return graph.hstack(
            values, within_onnx(graph, graph.hstack(*results), self.limits)
        )


def quantities(sample: Sample) -> Ints:
    """The usable numeric features that have more than a few values.

    The day of the year is none. It falls back to 0 once a year, and a sum or a ratio
    would jump with it, on a date that validation may never have crossed.
    """
    features, binning = usable_features(sample), sample.table.batch.binning
    is_quantity = (binning.levels == NUMERIC) & (binning.bins >= _FEWEST_BINS)
    is_quantity[list(sample.table.days_of_year)] = False
    return features.compress(is_quantity[features])


def limits_of(values: Floats) -> Floats:
    known = values[np.isfinite(values)]
    return np.quantile(
        known if len(known) else 0.0, [_TAIL, 1 - _TAIL], method="nearest"
    )


def within_onnx(graph: OnnxGraph, values: Name, limits: Floats2D) -> Name:
    lows, highs = limits.T
    values = graph.op("Where", graph.op("Less", values, lows), lows, values)
    return graph.op("Where", graph.op("Greater", values, highs), highs, values)
