"""A number over its mean in the row's category, such as a price against its brand's."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import product

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.data.documents import DocumentsByFeature
from app.ml.data.sample import Sample
from app.ml.features.arithmetic import limits_of, quantities, within_onnx
from app.ml.features.base import FeatureRequest, FittedTransform
from app.ml.features.dropout import rows_to_hide
from app.ml.features.keyed_tables import Grouping, KeyedTable, KeyedTables, packed
from app.ml.features.screening import Screening, usable_features
from app.ml.kernels.arithmetic import DIVIDE, combine_pairs, with_pairs
from app.ml.onnx_graph import Name, OnnxDocumentsByFeature, OnnxGraph

_MOST_OF_A_KIND, _MOST_SCREENED_ROWS = 8, 10_000
_FEWEST_LEVELS = 4
# Rows at the overall mean, which each level starts with.
_SMOOTHING = 2
_LARGEST_MEAN = 1e30  # Means are stored as float32.


@dataclass(frozen=True, eq=False)
class GroupRatios(KeyedTables):
    """Appends the means, then the ratios."""

    name = "group_ratios"

    terms: Ints2D  # these two are as in `Arithmetic`
    limits: Floats2D

    @classmethod
    def options_of(cls, request: FeatureRequest) -> Hashable:
        return request.derived.group_ratios

    @classmethod
    def fit(cls, sample: Sample, request: FeatureRequest) -> FittedTransform | None:
        if not request.derived.group_ratios:
            return None
        usable, numbers = usable_features(sample), quantities(sample)
        categories = usable[sample.table.batch.binning.levels[usable] >= _FEWEST_LEVELS]
        if not len(numbers) or not len(categories):
            return None
        screening = Screening.of(sample, _MOST_SCREENED_ROWS)
        groupings = [
            Grouping.of(screening.values, (j,))
            for j in screening.strongest(categories, _MOST_OF_A_KIND)
        ]
        chosen = screening.choose(
            list(product(screening.strongest(numbers, _MOST_OF_A_KIND), groupings)),
            lambda pair: _ratios(screening.values[:, pair[0]], pair[1])[1],
            request.derived.group_ratios,
        )
        if not chosen:
            return None
        values = sample.batch().values
        tables, ratios = zip(
            *(
                _ratios(values[:, j], Grouping.of(values, g.features))
                for j, g in chosen
            ),
            strict=True,
        )
        width = values.shape[1]
        terms = np.array([(DIVIDE, j, width + k) for k, (j, _) in enumerate(chosen)])
        limits = np.array([limits_of(each) for each in ratios])
        transform = cls(*packed(tables), width, terms, limits)
        means = np.hstack(
            [t.entries[t.grouping.of_row] for t in tables], dtype=np.float32
        )
        hidden = rows_to_hide(sample, values)
        for k, table in enumerate(tables):
            means[hidden(table.grouping.features), k] = table.default[0]
        values = with_pairs(np.hstack([values, means]), terms, limits)
        return FittedTransform.appending(transform, values)

    @property
    def outputs(self) -> Ints:
        return self.first_output + np.arange(2 * len(self.terms))

    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        return with_pairs(super().transform(values, documents), self.terms, self.limits)

    def transform_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name:
        means = self._entries_onnx(graph, values)
        ratios = graph.op("Div", graph.columns(values, self.terms[:, 1]), means)
        return graph.hstack(values, means, within_onnx(graph, ratios, self.limits))


def _ratios(numbers: Floats, grouping: Grouping) -> tuple[KeyedTable, Floats]:
    known = ~np.isnan(numbers)
    terms = np.where(known, numbers, 0).clip(-_LARGEST_MEAN, _LARGEST_MEAN)
    overall = terms.sum() / max(known.sum(), 1)
    sums, counts = (np.bincount(grouping.of_row, each) for each in (terms, known))
    means = (sums + _SMOOTHING * overall) / (counts + _SMOOTHING)
    table = KeyedTable(grouping, means[:, None], np.array([overall]))
    return table, combine_pairs(DIVIDE, numbers.copy(), means[grouping.of_row])
