"""Training rows with rare levels, which show trees where to send an unseen level."""

from typing import NamedTuple

import numpy as np

from app.ml.arrays import Bools2D, Codes2D, Ints
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE
from app.ml.kernels.unseen_levels import rows_with_codes_from

# Every tree predicts these rows, so they are a small share of its training rows.
_SHARE, _FEWEST, _MOST = 1 / 32, 64, 2048
_FEWEST_PER_FEATURE = 8


class RareRows(NamedTuple):
    """The arguments of `kernels.unseen_levels.follow_rare_levels`."""

    codes: Codes2D
    is_rare: Bools2D  # shaped like `codes`


def rare_rows(codes: Codes2D, first_rare_levels: Ints | None) -> RareRows:
    """An even sample of the rows with a rare level, for each feature that has some."""
    if first_rare_levels is None or not first_rare_levels.any():
        return RareRows(codes[:0], np.empty((0, codes.shape[1]), bool))
    features = np.flatnonzero(first_rare_levels)
    wanted = min(max(int(len(codes) * _SHARE), _FEWEST), _MOST)
    each = max(wanted // len(features), _FEWEST_PER_FEATURE)
    first_codes = first_rare_levels[features] + FIRST_LEVEL_CODE
    codes = codes[rows_with_codes_from(codes, features, first_codes, each)]
    is_rare = np.zeros(codes.shape, bool)
    is_rare[:, features] = codes[:, features] >= first_codes
    return RareRows(codes, is_rare)
