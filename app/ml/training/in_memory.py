"""Fitting a plain spec on a table that is held in memory, and validating it."""

import numpy as np

from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.splits import at_most
from app.ml.ensembles.bagging import fit_out_of_bag
from app.ml.fitting import fit
from app.ml.recipe.summary import ValidationUsed
from app.ml.validation.methods import most_scored_rows, require_scores, splits_for
from app.ml.validation.out_of_fold import OutOfFold, out_of_fold
from app.spec.bags import as_bagging
from app.spec.node import Node


def fit_in_memory(
    spec: Node, sample: Sample, validation: ValidationUsed, context: Context
) -> OutOfFold:
    """The fitted plan is the same whatever the method, `none` included."""
    rng = context.rng()
    if validation.method == "oob" and (bagging := as_bagging(spec)):
        positions = at_most(most_scored_rows(sample), np.arange(len(sample)), rng)
        result = fit_out_of_bag(fit, bagging, sample, positions, context)
    else:
        splits = splits_for(sample, validation, rng)
        result = out_of_fold(fit, spec, sample, splits, context, staged=True)
    return require_scores(result, validation)
