"""Which specs are bags of like members, and how many of them miss each row."""

from typing import overload

from app.spec.learners import ExtraTreesSpec, GrowsForest, GrowsTrees, TreeSpec
from app.spec.node import Node
from app.spec.nodes import BaggingSpec
from app.spec.values import count_of

# With fewer members than this to a row, out-of-bag scores understate the ensemble,
# unless the draws are so small that a row is scored by nearly all of it.
_ENOUGH_OUT_OF_BAG, _NEARLY_ALL = 25, 0.95


@overload
def as_bagging(spec: BaggingSpec | GrowsForest) -> BaggingSpec: ...
@overload
def as_bagging(spec: Node) -> BaggingSpec | None: ...
def as_bagging(spec: Node) -> BaggingSpec | None:
    """The spec as plain bagging, if it is that or a forest."""
    if not isinstance(spec, GrowsForest):
        return spec if isinstance(spec, BaggingSpec) else None
    tree = TreeSpec(
        type="tree",
        splitter="random" if isinstance(spec, ExtraTreesSpec) else "best",
        **{name: getattr(spec, name) for name in GrowsTrees.model_fields},
    )
    return BaggingSpec(
        type="bagging",
        estimator=tree,
        n_estimators=spec.n_estimators,
        max_samples=spec.max_samples,
        bootstrap=spec.bootstrap,
        voting=spec.voting,
    )


def shares_learnt_features(
    spec: Node, has_text: bool, *, out_of_core: bool = False
) -> bool:
    """Whether a bag's members share features that were learnt from all rows' targets.

    Trees share their features, and so do any members that are fitted out of core. No
    row is then truly out of bag.
    """
    bagging = as_bagging(spec)
    if bagging is None or not (bagging.estimator.is_tree or out_of_core):
        return False
    return has_text or bagging.estimator.derived is not None


def enough_out_of_bag(spec: Node, rows: int) -> bool:
    if (bagging := as_bagging(spec)) is None:
        return False
    enough = min(_ENOUGH_OUT_OF_BAG, _NEARLY_ALL * bagging.n_estimators)
    return members_out_of_bag(spec, rows) >= enough


def members_out_of_bag(spec: Node, rows: int) -> float:
    """How many members a row can expect to be left out of."""
    if (bagging := as_bagging(spec)) is None:
        return 0.0
    if bagging.folds:
        return bagging.n_estimators / bagging.folds
    size = count_of(bagging.max_samples, rows)
    chance: float = (1 - 1 / rows) ** size if bagging.bootstrap else 1 - size / rows
    return bagging.n_estimators * chance
