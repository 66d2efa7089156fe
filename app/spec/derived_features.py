"""The features that a learner may derive from its table's columns."""

from typing import Annotated

from pydantic import ConfigDict, Field

from app.spec.base import Strict
from app.spec.values import Whole

Most = Annotated[Whole, Field(le=100)]


class DerivedFeatures(Strict):
    """Features that each fit derives from its own training rows.

    A number is the most to add. Those that explain the most of what single columns
    leave are chosen.
    """

    model_config = ConfigDict(frozen=True)

    target_statistics: bool = Field(
        default=False,
        description="For each category: its level's mean target, out of fold, and its "
        "number of rows.",
    )
    crosses: Most = Field(
        default=0, description="The same for pairs and triples of categories."
    )
    arithmetic: Most = Field(
        default=0, description="Sums, differences, products and ratios of two numbers."
    )
    group_ratios: Most = Field(
        default=0, description="A number over its mean in the row's category."
    )
