"""Dividing a sample into rows to fit on and rows to score, honouring group and time.

Every split in a job is made here, at any depth: validation, stacking, early stopping
and calibration. scikit-learn's splitters refuse rare classes, cut through rows that
share a time, and cannot honour a group and a time together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Bools2D, Floats, Ints
from app.ml.data.sample import Sample

# Forward folds score only the latest rows, so that their fits are nearly as large and
# as fresh as the model that they stand for. A small table gives a larger share.
_LATEST_SHARES, _ENOUGH_LATEST_ROWS = (0.3, 0.5), 1_000
_INNER_PERIODS, _FOLDS_OF_PERIOD = 16, 3
_INNER_SHUFFLE = 2**32  # beyond those of `shared_fold`


class Split(NamedTuple):
    """Positions in a sample, ascending."""

    train: Ints
    test: Ints


def folds(sample: Sample, count: int, rng: np.random.Generator) -> list[Split]:
    """Up to `count` splits: fewer if there are too few rows, groups or times.

    With a time they are forward folds: each scores one of the latest periods, and is
    fitted on all rows before it.
    """
    if sample.table.times is not None:
        share = np.clip(_ENOUGH_LATEST_ROWS / len(sample), *_LATEST_SHARES)
        starts = _times_at(sample, 1 - share * np.arange(count, 0, -1) / count)
        blocks = zip(starts, [*starts[1:], np.inf], strict=False)
        splits = [_forward(sample, start, end, rng) for start, end in blocks]
    else:
        fold = _stratified_order(sample, rng) % count
        splits = [_split(fold != k, fold == k) for k in range(count)]
    return [split for split in splits if split]


def shared_fold(sample: Sample, count: int, number: int) -> Split:
    """One of `count` random folds, which are the same wherever a job asks for them.

    Numbers from `count` on belong to further shuffles. Time plays no part. If there are
    too few rows or groups, nothing is left out.
    """
    shuffle, turn = divmod(number, count)
    rng = np.random.default_rng([sample.table.seed, shuffle])
    left_out = _stratified_order(sample, rng) % count == turn
    everyone = np.arange(len(sample))
    return _split(~left_out, left_out) or Split(everyone, everyone[:0])


def holdout(sample: Sample, share: float, rng: np.random.Generator) -> Split | None:
    """One split that scores about `share` of the rows; with a time, the latest."""
    if sample.table.times is not None:
        starts = _times_at(sample, np.array([1 - share]))
        return _forward(sample, starts[0], np.inf, rng) if len(starts) else None
    order = _stratified_order(sample, rng)
    units = int(order.max()) + 1
    wanted = min(max(round(share * units), 1), units - 1)
    # Evenly spaced along the order, so that each class gives its share.
    chosen = np.zeros(units, bool)
    chosen[((np.arange(wanted) + 0.5) * units / max(wanted, 1)).astype(np.int64)] = True
    return _split(~chosen[order], chosen[order])


class Blocks(NamedTuple):
    """A sample's rows in blocks, each of which may learn from some of the others."""

    of_row: Ints
    learns_from: Bools2D  # (blocks, blocks)


def inner_blocks(sample: Sample, count: int, *, by_time: bool = True) -> Blocks:
    """For a transform's out-of-fold values: `count` folds that keep groups whole.

    With a time they are periods, which learn only from earlier ones. With groups as
    well, each period has a few folds.
    """
    rng = np.random.default_rng([sample.table.seed, _INNER_SHUFFLE])
    if not by_time or sample.table.times is None:
        return Blocks(
            _stratified_order(sample, rng) % count, ~np.eye(count, dtype=bool)
        )
    starts = _times_at(sample, np.arange(1, _INNER_PERIODS) / _INNER_PERIODS)
    periods = np.searchsorted(starts, sample.times, side="right")
    earlier = np.tri(len(starts) + 1, k=-1, dtype=bool)
    if sample.table.groups is None:
        return Blocks(periods, earlier)
    of_groups = inner_blocks(sample, _FOLDS_OF_PERIOD, by_time=False)
    return Blocks(
        periods * _FOLDS_OF_PERIOD + of_groups.of_row,
        np.kron(earlier, of_groups.learns_from),
    )


def at_most(count: int, positions: Ints, rng: np.random.Generator) -> Ints:
    """All of the positions, or a random `count` of them, still ascending."""
    if len(positions) <= count:
        return positions
    return np.sort(rng.choice(positions, count, replace=False, shuffle=False))


def _split(train: NDArray[np.bool_], test: NDArray[np.bool_]) -> Split | None:
    if train.any() and test.any():
        return Split(np.flatnonzero(train), np.flatnonzero(test))
    return None


def _stratified_order(sample: Sample, rng: np.random.Generator) -> Ints:
    """The rank of each row, or of its group, in a shuffle that is sorted by stratum.

    So rank modulo k gives k folds that balance classes and group sizes. The rarest
    class comes first, and so is in the first folds.
    """
    classes = sample.labels if sample.table.classes else np.zeros(len(sample), np.int64)
    if sample.table.groups is None:
        rarity = np.bincount(classes).argsort(kind="stable").argsort()
        unit, kind = np.arange(len(sample)), rarity.astype(np.uint16)[classes]
    else:
        groups = sample.table.groups[sample.rows]
        _, unit, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        typical = np.rint(np.bincount(unit, classes) / sizes)
        kind = (np.log2(sizes).astype(np.int64) * 1024 + typical).astype(np.uint16)
    shuffled = rng.permutation(len(kind))
    turn = np.empty(len(kind), np.int64)
    turn[shuffled[np.argsort(kind[shuffled], kind="stable")]] = np.arange(len(kind))
    return turn[unit]


def _times_at(sample: Sample, shares: Floats) -> Floats:
    """The different times at which these shares of the rows have passed."""
    ordered = np.sort(sample.times)
    first_later = np.searchsorted(ordered, ordered[0], side="right")
    if first_later == len(ordered):
        return ordered[:0]
    places = (shares * len(ordered) + 1e-9).astype(np.int64)
    return np.unique(ordered[np.clip(places, first_later, len(ordered) - 1)])


def _forward(
    sample: Sample, start: float, end: float, rng: np.random.Generator
) -> Split | None:
    train, test = sample.times < start, (sample.times >= start) & (sample.times < end)
    if sample.table.groups is not None:
        # A group that has rows on both sides gives up one side's. In a panel all do.
        groups = sample.table.groups[sample.rows]
        both = rng.permutation(np.intersect1d(groups[train], groups[test]))
        scored, fitted = np.split(both, [-(-len(both) // 3)])
        train &= ~np.isin(groups, scored)
        test &= ~np.isin(groups, fitted)
    return _split(train, test)
