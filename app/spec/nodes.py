"""The spec nodes that have members, and the recursive union of all nodes."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from app.errors import Location
from app.spec import scikit_learn
from app.spec.learners import (
    ExtraTreesSpec,
    GradientBoostingSpec,
    KnnSpec,
    LinearSpec,
    MlpSpec,
    RandomForestSpec,
    TreeSpec,
    VotingRule,
    XGBoostSpec,
)
from app.spec.node import Node, Shape
from app.spec.values import Amount, Folds, Items, Members, Penalty, Rate

_MOST_LISTED_MEMBERS = 200


class BaggingSpec(Node):
    """Copies of one learner, each fitted on a random draw of rows and features."""

    foreign = scikit_learn.BAGGING
    steps_parameter = "n_estimators"
    has_parallel_members = keeps_monotone = True

    type: Literal["bagging"]
    estimator: Spec = Field(
        default_factory=lambda: TreeSpec(type="tree"), description="By default a tree."
    )
    n_estimators: Members = Field(default=10, description="The number of copies.")
    max_samples: Amount | None = Field(
        default=1.0, description="Rows drawn for each member: a share or a count."
    )
    max_features: Amount = Field(
        default=1.0, description="Features drawn for each member: a share or a count."
    )
    bootstrap: bool = Field(default=True, description="Draw rows with replacement.")
    bootstrap_features: bool = Field(
        default=False, description="Draw features with replacement."
    )
    voting: VotingRule = "soft"
    folds: Folds | None = Field(
        default=None,
        description="Deal the rows into this many folds, and let each member in turn "
        "draw from all folds but one.",
    )

    def fits_given(self, members: Counter[str]) -> int:
        return self.n_estimators * members["estimator"]

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        self._at_most("max_samples", shape.rows, "rows", loc)
        self._at_most("max_features", shape.features, "features", loc)
        return {}


class AdaBoostSpec(Node):
    """SAMME for classes and AdaBoost.R2 for regression."""

    is_sequential = True
    estimates = ()  # It weighs hard rows up, which moves any mean or quantile.

    type: Literal["adaboost"]
    estimator: Spec | None = Field(
        default=None,
        description="By default a tree of depth 1 for classes, and 3 for regression.",
    )
    n_estimators: Members = Field(default=50, description="The most members.")
    learning_rate: Rate = Field(default=1.0, description="Scales each member's say.")
    loss: Literal["linear", "square", "exponential"] = Field(
        default="linear", description="For regression only."
    )

    def fits_given(self, members: Counter[str]) -> int:
        return self.n_estimators * (members["estimator"] or 1)

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        classifies = shape.task == "classification"
        if classifies and self.loss != "linear":
            self._refuse("loss", loc, "AdaBoost takes a loss only for regression")
        default = TreeSpec(type="tree", max_depth=1 if classifies else 3)
        return {"estimator": self.estimator or default}


class VotingSpec(Node):
    """A weighted mean or vote of unlike members."""

    foreign = scikit_learn.VOTING
    has_parallel_members = keeps_monotone = True

    type: Literal["voting"]
    estimators: list[Spec] = Field(
        min_length=1, max_length=_MOST_LISTED_MEMBERS, fail_fast=True
    )
    weights: Items[Penalty] | None = Field(
        default=None, description="One for each member; by default equal."
    )
    voting: VotingRule = "soft"
    temperature: Annotated[float, Field(ge=1e-4, le=100)] = Field(
        default=1.0,
        description="For classes. Above 1 it softens the probabilities, and below 1 "
        "it sharpens them.",
    )

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights is not None:
            if len(self.weights) != len(self.estimators):
                raise ValueError(
                    f"'weights' has {len(self.weights)} values for "
                    f"{len(self.estimators)} 'estimators'; give one for each"
                )
            if not any(self.weights):
                raise ValueError("'weights' are all 0; at least one must be positive")
        return self

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        if self.temperature != 1 and shape.task != "classification":
            self._refuse("temperature", loc, "only probabilities have a temperature")
        return {}


class StackingSpec(Node):
    """A meta-model fitted on its members' out-of-fold predictions."""

    foreign = scikit_learn.STACKING
    has_parallel_members = True

    type: Literal["stacking"]
    estimators: list[Spec] = Field(
        min_length=1, max_length=_MOST_LISTED_MEMBERS, fail_fast=True
    )
    final_estimator: Spec = Field(
        default_factory=lambda: LinearSpec(type="linear"),
        description="By default a linear model.",
    )
    cv: Folds = Field(default=5, description="The number of folds.")
    passthrough: bool = Field(
        default=False, description="Give the meta-model the features too."
    )

    @field_validator("final_estimator", mode="before")
    @classmethod
    def _skip_after_a_wrong_member(cls, given: Any, info: ValidationInfo) -> Any:
        """Errors then lie along one path of a spec, and not in all of its branches."""
        return given if "estimators" in info.data else LinearSpec(type="linear")

    def fits_given(self, members: Counter[str]) -> int:
        return (self.cv + 1) * members["estimators"] + members["final_estimator"]

    def reads_values(self) -> bool:
        return self.passthrough or super().reads_values()

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        self._at_most("cv", shape.rows, "rows", loc)
        return {}

    def shape_of(self, member: str, shape: Shape) -> Shape:
        if member != "final_estimator":
            return shape
        each = shape.classes if shape.classes > 2 else 1
        each += len(shape.quantiles) if len(shape.quantiles) > 1 else 0
        outputs = len(self.estimators) * each
        return replace(
            shape,
            features=outputs + self.passthrough * shape.features,
            numeric_features=outputs + self.passthrough * shape.numeric_features,
        )


AnyNode = (
    TreeSpec
    | LinearSpec
    | MlpSpec
    | KnnSpec
    | BaggingSpec
    | RandomForestSpec
    | ExtraTreesSpec
    | AdaBoostSpec
    | GradientBoostingSpec
    | XGBoostSpec
    | VotingSpec
    | StackingSpec
)

# A named alias becomes one named schema, which client generators need for recursion.
type Spec = Annotated[AnyNode, Field(discriminator="type")]

for _ensemble in (BaggingSpec, AdaBoostSpec, VotingSpec, StackingSpec):
    _ensemble.model_rebuild()
