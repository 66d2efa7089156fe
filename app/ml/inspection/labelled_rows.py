"""A dataset's rows as one model reads them, with their targets if it has them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.errors import InvalidInputError, Notice
from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.metrics.scored import Scored
from app.ml.plan.model import Model
from app.tabular.fields import Field
from app.tabular.rows.texts import Texts


@dataclass(frozen=True, eq=False)
class LabelledRows:
    values: Floats2D
    # NaN if there is none. A class that the model lacks comes after those that it has.
    targets: Floats
    weights: Floats
    groups: Ints | None
    warnings: list[Notice]
    texts: Texts

    def scorable(self) -> Self:
        """The rows that have a target and a weight."""
        kept = ~np.isnan(self.targets) & (self.weights > 0)
        return replace(
            self,
            values=self.values[kept],
            targets=self.targets[kept],
            weights=self.weights[kept],
            groups=None if self.groups is None else self.groups[kept],
        )

    def scored(self, model: Model, outputs: Floats2D) -> Scored:
        scored = model.scored(self.targets, outputs, self.weights)
        return replace(scored, groups=self.groups)


def target_field(model: Model) -> Field:
    """What reads the target's cells as training did, whatever a new file suggests."""
    assert model.diagnostics is not None
    field = model.diagnostics.target
    if field.type != "category":
        return field
    return field.model_copy(update={"categories": model.classes})


def read_targets(model: Model, cells: Floats) -> tuple[Floats, list[Notice]]:
    """`LabelledRows.targets`, from what `target_field` read."""
    if model.classes is None:
        return cells, []
    field, count = target_field(model), len(model.classes)
    known = np.array(range(count) if field.categories else model.classes, float)
    places = np.searchsorted(known, cells).clip(max=count - 1)
    given = ~np.isnan(cells)
    unknown = given & (known[places] != cells)
    targets = np.where(given, np.where(unknown, count, places), np.nan)
    if not unknown.any():
        return targets, []
    if unknown.sum() == given.sum():
        raise InvalidInputError(
            "unknown_class",
            f"Column '{field.name}' holds none of the model's classes, such as "
            f"{model.classes[0]!r}. Spell them as the training data does.",
        )
    message = (
        f"In {unknown.sum():,} of {given.sum():,} rows, '{field.name}' is a class that "
        "the model never saw. Such a row counts as wrongly predicted."
    )
    return targets, [Notice(code="unknown_class", message=message, column=field.name)]
