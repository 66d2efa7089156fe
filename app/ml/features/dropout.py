"""Training rows that are shown a column's derived features as if its value were new.

Where every training level is common, a learner never meets what an unseen one gets, and
would score it as whichever level has the nearest statistics.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from app.ml.arrays import Floats2D, Ints
from app.ml.data.sample import Sample
from app.ml.features.keyed_tables import Grouping

_ROWS, _SHARES = 30, (0.003, 0.05)
# Of fewer levels, a new one is seldom met.
_FEWEST_LEVELS = 10


def rows_to_hide(sample: Sample, values: Floats2D) -> Callable[[Sequence[int]], Ints]:
    """Gives the rows to hide in what is derived from some features."""
    table = sample.table
    count = int(np.clip(_ROWS / len(sample), *_SHARES) * len(sample))

    @cache
    def of_feature(feature: int) -> Ints:
        if (
            feature not in table.nominal
            or table.batch.binning.levels[feature] < _FEWEST_LEVELS
        ):
            return np.empty(0, np.int64)
        # Every level is as likely as another, since a new one is like the rare ones.
        levels = Grouping.of(values, (feature,)).of_row
        draws = np.random.default_rng([table.seed, feature]).exponential(
            size=len(levels)
        )
        return np.argpartition(draws * np.bincount(levels)[levels], count)[:count]

    return lambda features: np.concatenate([of_feature(each) for each in features])
