"""Each row's gradient and hessian, sampled and rounded to integers.

The integers' scale follows from the sum of all rows' sizes, so no sum overflows. That
sum takes about 48 bits, so a row keeps two digits even beside one that is a trillion
times its size. To round rows as they are computed, the sum is taken to be about what it
was a round ago. If it turns out otherwise, they are computed again.
"""

from app.ml.arrays import Floats, OutFloats2D, OutInts
from app.ml.kernels.boosting.losses import (
    LOG_LOSS,
    derive_class,
    derive_half,
    derive_one,
    normalise,
)
from app.ml.kernels.boosting.numbers import mixed, rounded, uniform
from app.ml.kernels.boosting.state import (
    CHUNK_ROWS,
    SAMPLED,
    UNSAMPLED,
    FitSettings,
    Record,
    Rows,
)
from app.ml.kernels.compiling import ix, step, summing_step

SUM_BITS = 50
_LEEWAY = 4  # how many times larger or smaller a sum may be than was expected
_SMALLEST_SUM, _LARGEST_SUM = 1e-100, 1e100
# Sampling by gradient draws this share of its rows uniformly, to bound their weights.
_UNIFORM_SHARE = 0.25


@step
def part_of(rows: Rows, part: int, parts: int) -> tuple[int, int]:
    """The first row of a thread's part, and its end."""
    chunks, size = len(rows.chunk_sums), len(rows.targets)
    start, end = chunks * part // parts, chunks * (part + 1) // parts
    return min(start * CHUNK_ROWS, size), min(end * CHUNK_ROWS, size)


@step
def hessian_bits(count_bits: int) -> int:
    return min(SUM_BITS, 62 - count_bits)


@step
def choose_scales(rows: Rows, settings: FitSettings, tree: Record) -> None:
    """Set the tree's units, and its limits in them."""
    gradients, hessians = rows.expected_sums[tree.score]
    share = 1 / _LEEWAY
    if settings.samples_by_gradient:
        share *= settings.subsample * _UNIFORM_SHARE
    tree.gradient_scale = (1 << SUM_BITS) * share / gradients
    tree.hessian_scale = (1 << hessian_bits(settings.count_bits)) * share / hessians
    tree.mean_gradient = gradients / len(rows.targets)
    tree.l2 = min(settings.l2 * tree.hessian_scale, 1e100)  # It will be squared.
    tree.min_hessian = min(settings.min_hessian * tree.hessian_scale, 2.0**60)


@step
def check_scales(rows: Rows, tree: Record) -> tuple[bool, bool]:
    """Whether the scales suited the rows, and whether boosting has diverged."""
    gradients, squares, hessians = _SMALLEST_SUM, 0.0, _SMALLEST_SUM
    for chunk in range(len(rows.chunk_sums)):
        gradients += rows.chunk_sums[chunk, 0]
        squares += rows.chunk_sums[chunk, 1]
        hessians += rows.chunk_sums[chunk, 2]
    # What one degree of freedom gains by chance.
    tree.noise = squares / hessians * (tree.gradient_scale**2 / tree.hessian_scale)
    expected = rows.expected_sums[tree.score]
    ratios = gradients / expected[0], hessians / expected[1]
    expected[0], expected[1] = gradients, hessians
    suited = min(ratios) > 1 / _LEEWAY and max(ratios) < _LEEWAY
    return suited, not squares + hessians < _LARGEST_SUM


@summing_step
def _sizes(derivatives: OutFloats2D, count: int) -> tuple[float, float, float]:
    gradients, hessians = derivatives[0], derivatives[1]
    size = squares = curvature = 0.0
    for i in range(count):
        size, squares = size + abs(gradients[i]), squares + gradients[i] * gradients[i]
        curvature += hessians[i]
    return size, squares, curvature


@step
def _sample(
    derivatives: OutFloats2D, start: int, end: int, settings: FitSettings, tree: Record
) -> None:
    """Give the rows that are left out a negative hessian.

    By gradient, a row's chance grows with its size, and its weight makes up for that,
    as in minimal variance sampling (Ibragimov and Gusev 2019).
    """
    gradients, hessians = derivatives[0], derivatives[1]
    seed, least, rise = mixed(settings.seed, -1 - tree.round), settings.subsample, 0.0
    if settings.samples_by_gradient:
        rise = least * (1 - _UNIFORM_SHARE) / tree.mean_gradient
        least *= _UNIFORM_SHARE
    for i in range(end - start):
        chance = min(least + rise * abs(gradients[i]), 1.0)
        weight = 1 / chance if settings.samples_by_gradient else 1.0
        gradients[i] *= weight
        hessians[i] = (
            hessians[i] * weight if uniform(seed, start + i) < chance else -1.0
        )


@step
def round_rows(
    derivatives: OutFloats2D,
    scales: tuple[float, float],
    count_bits: int,
    sums: OutInts,
) -> tuple[int, int]:
    """Also gives their totals. Hessians are rounded up, so that no step is too long."""
    gradients, hessians, total, packed_total = derivatives[0], derivatives[1], 0, 0
    for i in range(len(sums) // 2):
        kept = -int(hessians[i] >= 0)
        gradient = rounded(gradients[i] * scales[0]) & kept
        packed = (rounded(hessians[i] * scales[1]) + 1 << count_bits) + 1 & kept
        sums[ix(2 * i)], sums[ix(2 * i + 1)] = gradient, packed
        total, packed_total = total + gradient, packed_total + packed
    return total, packed_total


@step
def _fill_root(rows: Rows, part: int, start: int, end: int, is_sampled: bool) -> None:
    order, sums = rows.order[0, start:end], rows.sums[2 * start : 2 * end]
    sampled, other = 0, len(order) - 1
    if is_sampled:
        for i in range(len(order)):
            order[ix(sampled)] = order[ix(other)] = start + i
            is_kept = sums[ix(2 * i + 1)] & 1
            sampled, other = sampled + is_kept, other + is_kept - 1
    else:
        sampled = len(order)
        for i in range(len(order)):
            order[i] = start + i
    root = rows.ranges[part, 0]
    root[SAMPLED], root[UNSAMPLED + 1] = start, end
    root[SAMPLED + 1] = root[UNSAMPLED] = start + sampled


@step
def compute_gradients(
    rows: Rows, settings: FitSettings, halves: Floats, tree: Record, part: int
) -> None:
    """For a thread's part of the rows."""
    start, end = part_of(rows, part, tree.parts)
    out, scales = rows.derivatives[part], (tree.gradient_scale, tree.hessian_scale)
    gradient = packed = 0
    for first in range(start, end, CHUNK_ROWS):
        last = min(first + CHUNK_ROWS, end)
        if settings.loss != LOG_LOSS or len(rows.scores) == 1:
            derive_one(rows, settings.loss, tree.score, first, last, out)
        else:
            if not tree.score:
                normalise(rows, first, last)
            if settings.has_vector_leaves:
                derive_half(rows, halves, first, last, out)
            else:
                derive_class(rows, tree.score, first, last, out)
        sizes = rows.chunk_sums[first // CHUNK_ROWS]
        sizes[0], sizes[1], sizes[2] = _sizes(out, last - first)
        if settings.subsample < 1:
            _sample(out, first, last, settings, tree)
        sums = rows.sums[2 * first : 2 * last]
        totals = round_rows(out, scales, settings.count_bits, sums)
        gradient, packed = gradient + totals[0], packed + totals[1]
    rows.totals[part, 0], rows.totals[part, 1] = gradient, packed
    _fill_root(rows, part, start, end, settings.subsample < 1)
