"""Fitting a job's spec on all rows, and scoring rows by fits that never saw them."""

import numpy as np

from app.errors import InvalidInputError
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.recipe.summary import ValidationUsed
from app.ml.validation.out_of_fold import OutOfFold, out_of_bag, out_of_fold
from app.ml.validation.splits import Split, at_most, folds, holdout
from app.spec.bags import as_bagging
from app.spec.node import Node

# More scored rows than this no longer narrow an interval enough to be worth the time.
_MOST_SCORED_ROWS = 50_000
_MOST_SCORED_CELLS = 5_000_000


def fit_and_validate(
    spec: Node, sample: Sample, validation: ValidationUsed, context: Context
) -> OutOfFold:
    """The fitted plan is the same whatever the method, `none` included."""
    rng, most = context.rng(), most_scored_rows(sample)
    if validation.method == "oob" and (bagging := as_bagging(spec)):
        positions = at_most(most, np.arange(len(sample)), rng)
        unseen = out_of_bag(bagging, sample, positions, context)
    else:
        splits = splits_for(sample, validation, rng)
        unseen = out_of_fold(spec, sample, splits, context, staged_outputs=True)
    return require_scores(unseen, validation)


def require_scores(unseen: OutOfFold, validation: ValidationUsed) -> OutOfFold:
    if validation.method != "none" and not len(unseen.positions):
        raise InvalidInputError(
            "too_few_rows",
            f"No rows can be held out for validation by '{validation.method}': there "
            "are too few rows, groups or times. Set 'validation.method' to 'none'.",
            ("validation",),
        )
    return unseen


def most_scored_rows(sample: Sample) -> int:
    return min(_MOST_SCORED_ROWS, _MOST_SCORED_CELLS // sample.table.outputs)


def splits_for(
    sample: Sample, validation: ValidationUsed, rng: np.random.Generator
) -> list[Split]:
    """The method's splits, which together score at most `most_scored_rows`."""
    splits = []
    if validation.method == "kfold":
        splits = folds(sample, validation.folds, rng)
    elif validation.method == "holdout":
        splits = [s for s in [holdout(sample, validation.test_size, rng)] if s]
    most = most_scored_rows(sample)
    return [Split(a, at_most(most // len(splits), b, rng)) for a, b in splits]
