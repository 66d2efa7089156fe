"""The loss that guides a search."""

import numpy as np

from app.ml.metrics.scoring import Scored, loss
from app.ml.recipe.options import Metric

# Counts of right answers move in steps, and tie often. A little log loss tells apart
# the models that they cannot.
_SMOOTHING = 0.1
SMOOTH_METRICS = ("log_loss", "rmse", "mae", "r2")


def search_loss(metric: Metric, scored: Scored) -> float:
    """Lower is better, and 0 is perfect."""
    if metric in SMOOTH_METRICS:
        return loss("rmse" if metric == "r2" else metric, scored)
    shortfall = 1 + loss(metric, scored)
    defined = shortfall if np.isfinite(shortfall) else 0.0
    return defined + _SMOOTHING * loss("log_loss", scored)
