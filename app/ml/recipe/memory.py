"""Whether a job fits its memory whole, a few members at a time, or not at all.

The figures lean low, so that a job that could run is seldom refused. Advice must be
safe instead, so it keeps a margin.
"""

from bisect import bisect_right

from app.errors import InvalidInputError
from app.spec.bags import as_bagging
from app.spec.learners import TreeSpec
from app.spec.node import Node, Shape
from app.spec.nodes import BaggingSpec
from app.spec.values import count_of

_IDLE_BYTES = 450 * 2**20  # a worker with its libraries, and buffers to read with
# The members' draws, and their rows as these are gathered, take this share of the room.
_DRAWN_ROWS_SHARE = 0.4
_FITS_AT_ONCE = 2
_MARGIN = 3


def rows_in_memory(spec: Node, shape: Shape, memory_bytes: int | None) -> int | None:
    """None if the whole table fits; otherwise how many drawn rows may be held."""
    if memory_bytes is None:
        return None
    room = max(memory_bytes - _IDLE_BYTES, memory_bytes // 8)
    needed = shape.rows * _bytes_per_row(shape)
    if needed <= room:
        return None
    given = as_bagging(spec)
    bag = given if given and not given.folds else BaggingSpec(type="bagging")
    most = bisect_right(
        range(1, shape.rows), room, key=lambda rows: _bag_bytes(bag, rows, shape)
    )
    if bag is given and count_of(bag.max_samples, shape.rows) <= most:
        per_cell = 10 if bag.reads_values() else 2
        return int(room * _DRAWN_ROWS_SHARE / (per_cell * shape.features + 70))
    advised = max(most // _MARGIN, 1)
    way_out = f"Set 'max_samples' to {advised:,} or less"
    if bag is not given:
        way_out = f"Use bagging with a 'max_samples' of {advised:,} or less"
    raise InvalidInputError(
        "table_too_large",
        f"Training on all {shape.rows:,} rows takes at least "
        f"{(needed + _IDLE_BYTES) >> 20:,} MB, and a job has {memory_bytes >> 20:,} MB "
        f"(COVEY_JOB_MEMORY_MB). {way_out}, so that only the members' rows are read.",
        ("spec", "max_samples") if bag is given else ("spec",),
    )


def _bytes_per_row(shape: Shape) -> int:
    """As read, as numbers and as codes; then targets, weights and a fit's arrays."""
    return 18 * shape.features + 10 * shape.text_length + 150


def _bag_bytes(bag: BaggingSpec, rows: int, shape: Shape) -> int:
    fitting = _FITS_AT_ONCE * 2 * rows * _bytes_per_row(shape)
    if not isinstance(tree := bag.estimator, TreeSpec):
        return fitting
    # A regression tree parts nearly all of its rows, and a classifier far fewer.
    leaf_rows = tree.for_rows(shape.rows).min_samples_leaf
    leaves = rows * (0.1 if shape.classes else 1) / leaf_rows
    model = bag.n_estimators * 24 * min(leaves, 2 ** min(tree.max_depth or 40, 40))
    return max(fitting, int(3 * model))  # Trees are copied as they are joined.
