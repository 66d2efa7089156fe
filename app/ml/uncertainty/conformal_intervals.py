"""Conformal prediction intervals and sets."""

from itertools import compress
from math import ceil
from typing import Any

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats2D
from app.ml.metrics.decisions import choose_classes
from app.ml.plan.clipping import clipped
from app.ml.plan.diagnostics import Conformal
from app.ml.plan.model import Model

# Rounding must not drop a class that ties with the cut-off, nor add to a whole rank.
_ROUNDING = 1e-9


def intervals(
    model: Model, level: float, values: Floats2D, outputs: Floats2D
) -> dict[str, Any]:
    """`lower` and `upper`, or `sets`, that hold the truth for `level` of all rows.

    `outputs` are the model's for `values`. A set always holds the predicted label.
    """
    conformal, cutoff = _cutoff(model, level)
    if model.classes is not None:
        within = 1 - outputs <= cutoff + _ROUNDING
        chosen = choose_classes(outputs, model.positive, model.threshold)
        within[np.arange(len(within)), chosen] = True
        return {"sets": [list(compress(model.classes, row)) for row in within.tolist()]}
    half_width = np.full(len(outputs), cutoff)
    if conformal.error_scale is not None:
        half_width *= conformal.error_scale.predict(
            outputs, model.pipeline.batch(values).values
        )
    return {
        "lower": clipped(outputs[:, 0] - half_width, model.bounds),
        "upper": clipped(outputs[:, 0] + half_width, model.bounds),
    }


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
