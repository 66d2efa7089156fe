"""A sample's codes as our booster reads them: in bins, bundled columns and blocks.

Features with few bins are bundled into one column, with a value for each combination
that occurs. A row then costs one addition for them all. That changes no sum.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.ml.arrays import Bools, Codes, Codes2D, Ints
from app.ml.data.binning import BINS
from app.ml.data.sample import Sample
from app.ml.kernels.boosting import columns as loops
from app.ml.kernels.boosting.state import BLOCK, COLUMN, FEATURE, BinnedTable
from app.ml.kernels.tree_layout import CODES, MISSING_CODE, set_length

_MOST_BUNDLE_VALUES = 1024
_MOST_BUNDLED_BINS = CODES
# A block's cells must be numbered in 15 bits, and one column has under 2 * CODES.
_BLOCK_COLUMNS, _BLOCK_CELLS = 32, 2**15 - 2 * CODES
# Of adding a row to a cell, relative to adding a bundle's cell to a bin.
_ROW_COST = 0.4


class _Bins(NamedTuple):
    """The bins of a sample's features, end to end. Only codes that occur have one."""

    of_code: Codes  # at `code_starts[feature] + code`
    code_starts: Ints
    codes: Codes  # as in `BinnedTable`
    counts: Ints  # by feature
    has_gaps: Bools


@dataclass
class _Bundle:
    values: Codes  # by row
    bins: Codes2D  # by value and feature
    bin_count: int  # of all its features


def lay_out(sample: Sample, is_set: Bools, node_rows: float) -> BinnedTable:
    """`node_rows` is about how many rows a histogram will be filled with."""
    codes, bins = sample.batch().codes, _find_bins(sample, is_set)
    is_set = is_set & (bins.counts > 2)  # A threshold parts two levels more quickly.
    order = np.argsort(bins.counts, kind="stable")
    ids, counts = sample.features[order], bins.counts[order]
    by_column = np.empty((len(ids), len(sample)), np.uint16)
    loops.to_columns(codes, ids, bins.code_starts[order], bins.of_code, by_column)
    bundles = _bundle(by_column, counts, node_rows)

    features = np.zeros(len(ids), FEATURE)
    features["id"], features["bins"] = ids, counts
    features["first_bin"] = _starts(counts)
    features["is_set"] = is_set[order]
    features["has_gaps"] = (bins.has_gaps & ~is_set)[order]
    features["set_words"] = set_length(sample.table.batch.binning.bins[ids])
    features["monotone"] = sample.table.monotone_signs[ids]
    columns, blocks = _place_cells(features, bundles)
    shifts = np.repeat(_starts(bins.counts)[order] - features["first_bin"], counts)
    by_column = by_column[: len(bundles)]
    return BinnedTable(
        by_column,
        _by_row(by_column, columns, blocks),
        np.concatenate([bundle.bins.ravel() for bundle in bundles]),
        bins.codes[np.arange(len(shifts)) + shifts],
        features,
        columns,
        blocks,
    )


def _starts(sizes: Ints) -> Ints:
    return sizes.cumsum() - sizes


def _find_bins(sample: Sample, is_set: Bools) -> _Bins:
    """A code has its own bin, except in a large category that is split by count."""
    sizes = sample.table.batch.binning.bins[sample.features]
    starts, rows = _starts(sizes), np.zeros(sizes.sum(), np.int64)
    loops.count_codes(sample.batch().codes, sample.features, starts, rows)
    present = np.flatnonzero(rows)
    owners = np.repeat(np.arange(len(sizes)), sizes)[present]
    codes = present - starts[owners]
    is_merged = sample.is_categorical & (sizes > BINS) & ~is_set
    # By the root of their rows, so that the commonest levels stay apart and yet do not
    # use up the bins. The running total rises to 1 within each feature.
    roots = np.sqrt(rows[present])
    shares = (roots / np.bincount(owners, roots)[owners]).cumsum() - owners
    keys = np.where(is_merged[owners], np.ceil(shares * BINS), codes)
    is_last = np.append((np.diff(keys) != 0) | (np.diff(owners) != 0), True)
    is_last |= codes == MISSING_CODE
    counts = np.bincount(owners[is_last], minlength=len(sizes))
    of_code = np.zeros(len(rows), np.uint16)
    of_code[present] = is_last.cumsum() - is_last - _starts(counts)[owners]
    # A threshold lies midway to the next code that occurs.
    midway = np.maximum((codes + np.roll(codes, -1) - 1) // 2, codes)
    is_exact = is_set[owners] | (codes == MISSING_CODE)
    tested = np.where(is_exact, codes, midway)[is_last].astype(np.uint16)
    return _Bins(of_code, starts, tested, counts, rows[starts] > 0)


def _bundle(by_column: Codes2D, bins: Ints, node_rows: float) -> list[_Bundle]:
    """Join neighbours while that saves time. Bundles overwrite the first columns."""
    bundles: list[_Bundle] = []
    joined = np.empty(by_column.shape[1], np.uint16)
    for column, count in zip(by_column, bins.tolist(), strict=True):
        if not (bundles and _join(bundles[-1], column, count, node_rows, joined)):
            by_column[len(bundles)] = column
            alone = np.arange(count, dtype=np.uint16)[:, None]
            bundles.append(_Bundle(by_column[len(bundles)], alone, count))
    return bundles


def _join(
    bundle: _Bundle, column: Codes, bins: int, node_rows: float, joined: Codes
) -> bool:
    """A node pays an addition for each value and feature, and saves one a row."""
    size, width = bundle.bins.shape
    paid = size * width if width > 1 else 0
    most = min(int((_ROW_COST * node_rows + paid) / (width + 1)), _MOST_BUNDLE_VALUES)
    if max(size, bins) > most or bundle.bin_count + bins > _MOST_BUNDLED_BINS:
        return False
    numbers, pairs = np.zeros((size, bins), np.uint16), np.empty((most, 2), np.uint16)
    if found := loops.number_pairs(bundle.values, column, numbers, pairs, joined):
        old, new = pairs[:found].T
        bundle.bins = np.column_stack([bundle.bins[old], new + bundle.bin_count])
        bundle.values[:], bundle.bin_count = joined, bundle.bin_count + bins
    return found > 0


def _place_cells(
    features: np.ndarray, bundles: list[_Bundle]
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and blocks. A bundle's cells are followed by its features' own."""
    columns = np.zeros(len(bundles), COLUMN)
    sizes, widths = np.array([bundle.bins.shape for bundle in bundles]).T
    columns["size"], columns["width"] = sizes, widths
    columns["first_feature"], columns["table"] = (
        _starts(widths),
        _starts(sizes * widths),
    )
    features["column"] = np.repeat(np.arange(len(bundles)), widths)
    cells = np.where(widths > 1, sizes, 0) + [bundle.bin_count for bundle in bundles]
    starts = columns["first_cell"] = _starts(cells)
    columns["position"] = (starts + cells / 2) / cells.sum()
    even = np.arange(len(columns)) * -(-len(columns) // _BLOCK_COLUMNS) // len(columns)
    firsts = np.flatnonzero(np.diff(even + starts // _BLOCK_CELLS, prepend=-1))
    blocks = np.zeros(len(firsts), BLOCK)
    blocks["first_column"], blocks["first_cell"] = firsts, starts[firsts]
    blocks["width"] = np.diff(firsts, append=len(columns))
    return columns, blocks


def _by_row(by_column: Codes2D, columns: np.ndarray, blocks: np.ndarray) -> Codes:
    by_row, rows = np.empty(by_column.size, np.uint16), by_column.shape[1]
    for start, end in pairwise([*blocks["first_column"], len(columns)]):
        cells = columns["first_cell"][start:end]
        block = by_row[start * rows : end * rows].reshape(rows, -1)
        loops.to_rows(by_column[start:end], cells - cells[0], block)
    return by_row
