"""Training rows with rare levels, which show trees where to send an unseen level."""

from typing import NamedTuple

import numpy as np

from app.ml.arrays import Bools2D, Codes2D, Ints
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE
from app.ml.kernels.unseen_levels import follow_rare_levels

# Every tree predicts these rows, so they are a small share of its training rows.
_SHARE, _FEWEST, _MOST = 1 / 32, 128, 2048
_FEWEST_PER_FEATURE = 8


class RareRows(NamedTuple):
    codes: Codes2D
    is_rare: Bools2D  # shaped like `codes`

    def route_unseen_levels(self, words: Ints, roots: Ints) -> None:
        """Change these trees in place, so that unseen levels go where rare ones do."""
        follow_rare_levels(words, roots, self.codes, self.is_rare)


def rare_rows(codes: Codes2D, first_rare_levels: Ints) -> RareRows:
    """An even sample of the rows with a rare level, for each feature that has some."""
    features = np.flatnonzero(first_rare_levels)
    first_codes = first_rare_levels[features] + FIRST_LEVEL_CODE
    wanted = min(max(int(len(codes) * _SHARE), _FEWEST), _MOST)
    each = max(wanted // len(features), _FEWEST_PER_FEATURE)
    chosen = []
    for feature, first_code in zip(features, first_codes.tolist(), strict=True):
        rows = np.flatnonzero(codes[:, feature] >= first_code)
        chosen.append(rows[:: len(rows) // each + 1])
    codes = codes[np.unique(np.concatenate(chosen))]
    is_rare = np.zeros(codes.shape, bool)
    is_rare[:, features] = codes[:, features] >= first_codes
    return RareRows(codes, is_rare)
