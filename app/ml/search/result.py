"""What every search ends with."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import Notice
from app.ml.recipe.summary import ValidationUsed
from app.ml.search.record import SearchRecord
from app.ml.validation.out_of_fold import Unseen
from app.spec.nodes import AnyNode


@dataclass(frozen=True)
class Found:
    """A resolved spec, fitted on all rows and scored on rows that it never saw."""

    spec: AnyNode
    unseen: Unseen
    validation: ValidationUsed
    record: SearchRecord | None = None
    warnings: Sequence[Notice] = ()
