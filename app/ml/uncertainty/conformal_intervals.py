"""Conformal prediction intervals and sets."""

from itertools import compress
from math import ceil
from typing import Any

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D
from app.ml.metrics.decisions import choose_classes
from app.ml.plan.clipping import clipped
from app.ml.plan.diagnostics import Conformal
from app.ml.plan.model import Model
from app.ml.uncertainty.tail_cutoffs import has_rows_for, is_zero_likely, tail_cutoffs

# Rounding must not drop a class that ties with the cut-off, nor add to a whole rank.
_ROUNDING = 1e-9


def intervals(
    model: Model, level: float, values: Floats2D, outputs: Floats2D
) -> dict[str, Any]:
    """`lower` and `upper`, or `sets`, that hold the truth for `level` of all rows.

    `outputs` are the model's for `values`. The answer always holds the prediction.
    """
    conformal, cutoff = _cutoff(model, level)
    if model.classes is not None:
        within = 1 - outputs <= cutoff + _ROUNDING
        chosen = choose_classes(outputs, model.positive, model.threshold)
        within[np.arange(len(within)), chosen] = True
        return {"sets": [list(compress(model.classes, row)) for row in within.tolist()]}
    features = model.pipeline.batch(values).values
    lower, upper = _ends(conformal, level, cutoff, features, outputs)
    if model.has_exposure:  # Without any, nothing can happen.
        upper = np.where(values[:, -1] == 0, outputs[:, 0], upper)
    if model.tweedie_power is not None:
        lower = np.maximum(lower, 0.0)
    return {
        "lower": clipped(lower, model.bounds),
        "upper": clipped(upper, model.bounds),
    }


def check_level(model: Model, level: float) -> None:
    """Raise what `intervals` would for this level."""
    _cutoff(model, level)


def _ends(
    conformal: Conformal,
    level: float,
    cutoff: float,
    features: Floats2D,
    outputs: Floats2D,
) -> tuple[Floats, Floats]:
    """`cutoff` is for a symmetric interval, where the tails have too few rows."""
    predictions, tails = outputs[:, 0], conformal.tails
    if (error_scale := conformal.error_scale) is None:
        return predictions - cutoff, predictions + cutoff
    starts_at_zero = np.zeros(len(outputs), bool)
    if tails is not None and tails.zero_plan is not None:
        chances = tails.zero_plan.predict(error_scale.batch(outputs, features))
        starts_at_zero = is_zero_likely(chances[:, 0], level)
    cutoffs = np.array([[-cutoff, cutoff]])
    if tails is not None and has_rows_for(len(tails.scores), level):
        cutoffs = tail_cutoffs(tails, level, predictions, starts_at_zero)
    scales = error_scale.predict(outputs, features)
    lower = predictions + np.minimum(cutoffs[:, 0], 0) * scales
    upper = predictions + np.maximum(cutoffs[:, 1], 0) * scales
    # A model without bounds may predict less than 0, which the interval must hold.
    lower = np.where(starts_at_zero, np.minimum(predictions, 0), lower)
    return lower, np.where(starts_at_zero, np.maximum(upper, 0), upper)


def _cutoff(model: Model, level: float) -> tuple[Conformal, float]:
    """The score that a new row stays within, with a chance of at least `level`."""
    if not 0 < level < 1:
        detail = f"'interval' is {level}, but must lie between 0 and 1, such as 0.9."
        raise InvalidInputError("invalid_request", detail, ("interval",))
    conformal = model.diagnostics.conformal if model.diagnostics else None
    if conformal is None:
        raise InvalidInputError(
            "no_validation",
            "Intervals come from the predictions that validation makes, and this model "
            "was trained without. Train it again with 'from_model' and another "
            "'validation.method'.",
            ("interval",),
        )
    rows = len(conformal.scores)
    rank = max(ceil((rows + 1) * level - _ROUNDING), 1)
    if rank > rows:
        raise InvalidInputError(
            "too_few_rows",
            f"This model was calibrated on {rows:,} rows, too few to vouch for "
            f"{level} of new ones. Lower 'interval' to {rows}/{rows + 1} or less.",
            ("interval",),
        )
    return conformal, float(conformal.scores[rank - 1])
