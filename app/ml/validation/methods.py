"""The splits that each validation method asks for, and the limit on scored rows."""

import numpy as np

from app.errors import InvalidInputError
from app.ml.data.sample import Sample
from app.ml.data.splits import Split, at_most, folds, holdout
from app.ml.recipe.summary import ValidationUsed
from app.ml.validation.out_of_fold import OutOfFold

# More scored rows than this no longer narrow an interval enough to be worth the time.
_MOST_SCORED_ROWS = 50_000
_MOST_SCORED_CELLS = 5_000_000


def require_scores(result: OutOfFold, validation: ValidationUsed) -> OutOfFold:
    if validation.method != "none" and not len(result.positions):
        raise InvalidInputError(
            "too_few_rows",
            f"No rows can be held out for validation by '{validation.method}': there "
            "are too few rows, groups or times. Set 'validation.method' to 'none'.",
            ("validation",),
        )
    return result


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
