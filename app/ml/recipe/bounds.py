"""The bounds on a regression's predictions: as asked, or as its target suggests."""

from app.errors import InvalidInputError
from app.ml.recipe.options import Bounds
from app.ml.task import Task
from app.tabular.columns import Column


def choose_bounds(asked: Bounds | None, target: Column, task: Task) -> Bounds | None:
    """A `low` that is left out is 0 if no target is negative. A null one stays null."""
    if task == "classification":
        if asked is not None and asked != Bounds():
            raise _invalid(f"needs a quantity, and '{target.name}' holds classes")
        return None
    bounds = asked or Bounds()
    # A boolean column's profile has no range.
    least, most = (0, 1) if target.type == "boolean" else (target.min, target.max)
    assert isinstance(least, int | float)
    assert isinstance(most, int | float)
    low, high = bounds.low, bounds.high
    if low is not None and high is not None and low > high:
        raise _invalid(f"has a 'low' of {low:g}, above its 'high' of {high:g}")
    if (low is not None and low >= most) or (high is not None and high <= least):
        span = f"runs from {least:g} to {most:g}"
        raise _invalid(f"leaves nothing to predict: '{target.name}' {span}")
    if "low" not in bounds.model_fields_set and least >= 0:
        low = 0.0
    return Bounds(low=low, high=high)


def _invalid(fault: str) -> InvalidInputError:
    return InvalidInputError("invalid_option", f"'bounds' {fault}.", ("bounds",))
