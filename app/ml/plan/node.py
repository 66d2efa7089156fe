"""What every node of a plan can do."""

from typing import Protocol

from app.ml.arrays import Floats2D
from app.ml.data.batch import Batch


class Plan(Protocol):
    """A fitted model, or a part of one."""

    def predict(self, batch: Batch) -> Floats2D:
        """A new array of shape (rows, outputs).

        A whole model has a probability for each class; or a regression's prediction,
        followed by its quantiles if it has several.
        """

    @property
    def cost(self) -> float:
        """Roughly how many microseconds one row takes."""
