"""What a job's fitting ends with, whether or not it searched."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import Notice
from app.ml.fitting import fit
from app.ml.learners.base import Fit
from app.ml.recipe.summary import ValidationUsed
from app.ml.search.record import SearchRecord
from app.ml.validation.out_of_fold import OutOfFold
from app.spec.nodes import AnyNode


@dataclass(frozen=True)
class FitResult:
    """A resolved spec, fitted on all rows and scored on rows that it never saw."""

    spec: AnyNode
    out_of_fold: OutOfFold
    validation: ValidationUsed
    record: SearchRecord | None = None
    warnings: Sequence[Notice] = ()
    refit: Fit = fit  # what fits `spec` on other rows, to score it in another way
    refit_speed_up: float = 1.0  # by how much that is hurried, and so worse
