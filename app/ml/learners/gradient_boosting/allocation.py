"""From a spec and its sample to the settings and arrays that the kernel needs."""

from math import gcd
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from app.ml.arrays import Floats
from app.ml.data.sample import Sample
from app.ml.kernels.boosting import state
from app.ml.kernels.boosting.losses import GIVEN, LOG_LOSS
from app.ml.kernels.fork_join import SPACING
from app.ml.kernels.tree_layout import CODES
from app.ml.objectives.base import Objective
from app.spec.learners import MOST_BOOSTED_LEAVES, GradientBoostingSpec
from app.spec.values import count_of, rows_of

# A rare class has almost no curvature, so an unbounded Newton step would diverge.
_LARGEST_CLASS_STEP = 5.0
# A leaf needs this much curvature, in units of a typical row's weight.
_LEAST_HESSIAN = 0.01
_FEWEST_SAMPLED_ROWS = 30
_HISTOGRAM_BYTES = 128 * 2**20
_CACHE_LINE = 64


def settings_for(
    spec: GradientBoostingSpec,
    objective: Objective,
    sample: Sample,
    scores: int,
    seed: int,
) -> state.FitSettings:
    rows, depth = len(sample), spec.max_depth or len(sample)
    min_leaf = rows_of(spec.min_samples_leaf, rows)
    possible = min(2 ** min(depth, 32), max(rows // min_leaf, 1))
    allowed = spec.max_leaf_nodes or MOST_BOOSTED_LEAVES
    subsample = max(spec.subsample, min(_FEWEST_SAMPLED_ROWS / rows, 1.0))
    some_weights = np.sort(sample.weights[:: rows // 1000 + 1])
    has_vector_leaves = (
        spec.multi_strategy == "multi_output_tree"
        and objective.compiled_as == LOG_LOSS
        and scores > 1
    )
    return state.FitSettings(
        loss=objective.compiled_as,
        leaf_quantile=objective.leaf_quantile or 0.0,
        learning_rate=float(spec.learning_rate),
        largest_step=_LARGEST_CLASS_STEP if sample.table.classes else np.inf,
        max_leaves=min(allowed, possible),
        is_best_first=allowed < possible,
        max_depth=depth,
        min_split=max(rows_of(spec.min_samples_split, rows), 2 * min_leaf),
        min_leaf=min_leaf,
        min_hessian=_LEAST_HESSIAN * float(some_weights[len(some_weights) // 2]),
        l2=float(spec.l2_regularization),
        features_per_split=count_of(spec.max_features, len(sample.features)),
        random_cuts=spec.splitter == "random",
        random_strength=float(spec.random_strength),
        subsample=float(subsample),
        samples_by_gradient=spec.sampling_method == "gradient_based" and subsample < 1,
        count_bits=rows.bit_length(),
        total_weight=float(sample.weights.sum()),
        has_vector_leaves=has_vector_leaves,
        first_leaf=sample.table.classes if has_vector_leaves else 0,
        seed=seed,
    )


def new_fit(
    settings: state.FitSettings,
    table: state.BinnedTable,
    targets: Floats,
    weights: Floats,
    baseline: Floats,
    threads: int,
) -> state.FitState:
    """Ready for its first round, on up to `threads` threads."""
    nodes = 2 * settings.max_leaves - 1
    return state.FitState(
        settings,
        table,
        _new_rows(settings, targets, weights, baseline, threads),
        _new_sums(settings, table, threads),
        _new_search(settings, table, threads),
        _new_classes(settings, len(targets), len(baseline), threads),
        _aligned_zeros(1, 1, state.TREE)[0],
        np.zeros(nodes, state.NODE),
        np.zeros(nodes, state.SPLIT),
        np.empty(settings.max_leaves, np.int64),
        _aligned_zeros(1, threads * SPACING)[0],
    )


def _new_rows(
    settings: state.FitSettings,
    targets: Floats,
    weights: Floats,
    baseline: Floats,
    threads: int,
) -> state.Rows:
    rows, scores = len(targets), len(baseline)
    start = np.exp(baseline) if settings.loss == LOG_LOSS else baseline
    return state.Rows(
        np.require(targets, float, ["C", "W"]),
        np.require(weights, float, ["C", "W"]),
        np.repeat(start[:, None], rows, axis=1),
        np.empty(rows if scores > 1 else 0),
        np.empty((2 * scores if settings.loss == GIVEN else 0, rows)),
        np.empty((threads, 2, state.CHUNK_ROWS)),
        np.ones((scores, 2)),
        np.empty((-(-rows // state.CHUNK_ROWS), 3)),
        _aligned_zeros(1, 2 * rows)[0],
        np.empty((threads, 2), np.int64),
        np.zeros((2, rows + state.AHEAD), np.uint32),
        np.empty((threads, 2 * settings.max_leaves, 4), np.int64),
        np.empty((2, CODES), np.uint8),
        np.empty((2, rows if settings.leaf_quantile else 0)),
    )


def _new_sums(
    settings: state.FitSettings, table: state.BinnedTable, threads: int
) -> state.Sums:
    size = 2 * len(table.codes)
    # Growing depth first, a node waits at each depth.
    waiting = settings.max_leaves if settings.is_best_first else settings.max_depth + 1
    slots = max(min(waiting, settings.max_leaves, _HISTOGRAM_BYTES // (8 * size)), 2)
    return state.Sums(
        _aligned_zeros(threads, size + 2 * int(table.columns["size"].sum())),
        _aligned_zeros(slots, size),
        np.empty(slots, np.int64),
        np.empty(slots, np.int64),
    )


def _new_search(
    settings: state.FitSettings, table: state.BinnedTable, threads: int
) -> state.SplitSearch:
    features, levels = len(table.features), int(table.features["bins"].max())
    noise = np.zeros(state.NOISE_OFFSETS + levels)
    if settings.random_strength:
        np.random.default_rng(settings.seed).standard_exponential(out=noise)
    return state.SplitSearch(
        np.empty(features, np.int64),
        np.ones((2, features), np.uint8),
        noise,
        _aligned_zeros(threads, levels, np.float64),
        _aligned_zeros(threads, levels),
        _aligned_zeros(threads, 2 * levels),
        _aligned_zeros(threads, 2, state.SPLIT),
    )


def _new_classes(
    settings: state.FitSettings, rows: int, scores: int, threads: int
) -> state.Classes:
    if not settings.has_vector_leaves:
        rows = scores = 0
    return state.Classes(
        np.zeros(scores),
        np.empty(rows, np.uint32),
        np.empty((threads, scores, 2 * settings.max_leaves), np.int64),
        np.empty((scores, settings.max_leaves)),
    )


def _aligned_zeros(
    rows: int, columns: int, dtype: DTypeLike = np.int64
) -> NDArray[Any]:
    """Rows are padded to whole cache lines, so that threads do not contend for one."""
    size = np.dtype(dtype).itemsize
    columns += -columns % (_CACHE_LINE // gcd(size, _CACHE_LINE))
    flat = np.zeros(rows * columns * size + _CACHE_LINE, np.uint8)
    start = -flat.ctypes.data % _CACHE_LINE
    return flat[start : start - _CACHE_LINE].view(dtype).reshape(rows, columns)
