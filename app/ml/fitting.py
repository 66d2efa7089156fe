"""The one way in to every learner and ensemble: a spec and a sample give a plan."""

from functools import singledispatch

import numpy as np

from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.plan.combining import Constant
from app.ml.plan.node import Plan
from app.spec.node import Node


@singledispatch
def fitter(spec: Node, sample: Sample, context: Context) -> Plan:
    """Each spec type registers its fitting function here."""
    raise NotImplementedError(f"Nothing fits a {type(spec).__name__}")


def fit(spec: Node, sample: Sample, context: Context) -> Plan:
    """Fit a resolved spec."""
    plan = constant_plan(sample) or fitter(spec, sample, context)
    context.finish()
    return plan


def constant_plan(sample: Sample) -> Constant | None:
    """The answer to a sample with one target, which a small draw or fold can be."""
    targets, rows, classes = sample.table.targets, sample.rows, sample.table.classes
    target = targets[rows[0]]
    # Looking at a few rows first nearly always spares gathering them all.
    if (targets[rows[:: len(rows) // 16 + 1]] != target).any():
        return None
    if (sample.targets != target).any():
        return None
    return Constant(
        (np.arange(classes) == target) * 1.0 if classes else np.array([target])
    )
