"""Choosing the pairs and triples of categories that get target statistics."""

from itertools import combinations

import numpy as np

from app.ml.arrays import Ints, Singles, Singles2D
from app.ml.data.sample import Sample
from app.ml.features.keyed_tables import Grouping
from app.ml.features.level_statistics import LevelStatistics
from app.ml.features.screening import Screening

type Cross = tuple[int, ...]

_MOST_CROSSED, _MOST_SCREENED_ROWS = 12, 40_000
_PAIRS_EXTENDED = 4
# The least t-statistic of a cross, beside those before it.
_SIGNIFICANT = 2.5


def choose_crosses(sample: Sample, features: Ints, most: int) -> list[Cross]:
    """Those whose out-of-fold means best predict what single columns leave."""
    if not most or len(features) < 2:
        return []
    screening = Screening.of(sample, _MOST_SCREENED_ROWS)
    statistics = LevelStatistics.of(screening.sample, screening.residuals)
    crossed, scale = (
        screening.strongest(features, _MOST_CROSSED),
        screening.weights**0.5,
    )
    residuals = (statistics.targets * scale).astype(np.float32).ravel()

    def means(crosses: list[Cross]) -> list[Singles]:
        groupings = (Grouping.of(screening.values, each) for each in crosses)
        found = (statistics.out_of_fold_means(each) * scale for each in groupings)
        return [each.astype(np.float32).ravel() for each in found]

    singles: list[Cross] = [(j,) for j in crossed]
    candidates: list[Cross] = singles + list(combinations(crossed, 2))
    columns = means(candidates)
    pairs = _select(np.array([*columns, residuals]), len(singles), _PAIRS_EXTENDED)
    triples = {tuple(sorted({*candidates[k], j})) for k in pairs for j in crossed}
    more = sorted(triples - set(candidates))
    columns += means(more)
    chosen = _select(np.array([*columns, residuals]), len(singles), most)
    return [(candidates + more)[k] for k in chosen]


def _select(columns: Singles2D, given: int, most: int) -> list[int]:
    """Forward stepwise regression of the last of `columns` on the others.

    The first `given` are in from the start. Only a positive slope counts, since
    out-of-fold means of noise lean away from their targets.
    """
    gram, chosen = (columns @ columns.T).astype(float), list[int]()
    least = 1e-3 * gram.diagonal()[:-1] + 1e-12

    def include(k: int) -> None:
        if gram[k, k] > least[k]:
            gram[:] -= np.outer(gram[k], gram[k]) / gram[k, k]

    for k in range(given):
        include(k)
    while len(chosen) < most and gram[-1, -1] > 0:
        left = gram.diagonal()[:-1]
        spread = np.sqrt(np.maximum(left, least) * gram[-1, -1] / columns.shape[1])
        t_statistics = np.where(left > least, gram[-1, :-1] / spread, 0)
        if t_statistics.max() < _SIGNIFICANT:
            break
        chosen.append(int(t_statistics.argmax()))
        include(chosen[-1])
    return chosen
