"""Joining members into one plan. Lone trees share their features and one forest."""

from collections.abc import Sequence

import numpy as np

from app.ml.arrays import Floats
from app.ml.data.sample import Sample
from app.ml.features.fitting import FittedFeatures, fit_transforms
from app.ml.kernels.tree_layout import leaf_word
from app.ml.plan.combining import Blend, Constant, Median
from app.ml.plan.forest import Forest
from app.ml.plan.node import Plan
from app.spec.node import Node


def shared_features(member: Node, sample: Sample) -> FittedFeatures:
    """The transforms that copies of this member share. Other learners fit their own.

    One encoding lets trees join into one forest, and a row be encoded once for all.
    """
    inputs = member.inputs if member.is_tree else None
    return fit_transforms(sample, inputs, member.derived)


def combine(members: Sequence[Plan], weights: Floats, hard: bool, classes: int) -> Plan:
    """The members' weighted mean or, if `hard`, their vote or median."""
    weights = weights / weights.sum()
    trees = [tree for member in members if (tree := _as_tree(member))]
    all_trees = len(trees) == len(members)
    if hard and not classes:
        if all_trees:
            return Median((Forest.sum_of(trees, np.ones(len(trees))).apart(),), weights)
        return Median(tuple(members), weights)
    if all_trees:
        forest = Forest.sum_of(trees, weights)
        return forest.voting() if hard else forest
    return Blend(tuple(members), weights, hard)


def _as_tree(plan: Plan) -> Forest | None:
    if isinstance(plan, Constant):
        classes = len(plan.outputs) if len(plan.outputs) > 1 else 0
        leaf = np.array([leaf_word(classes)])
        return Forest.of_tree(leaf, plan.outputs[None, :], has_sets=False)
    return plan if isinstance(plan, Forest) and plan.is_one_tree else None
