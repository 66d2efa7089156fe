"""The spec nodes that have no members."""

from collections import Counter
from math import comb
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from app.errors import Location
from app.limits import MAX_POLYNOMIAL_TERMS
from app.ml.objectives.registry import OBJECTIVES, ObjectiveName, default_objective
from app.spec import scikit_learn
from app.spec.derived_features import DerivedFeatures
from app.spec.node import EarlyStoppingRule, Node, Shape
from app.spec.values import (
    Amount,
    Count,
    FeatureAmount,
    Items,
    LeafRows,
    Members,
    Penalty,
    ProperShare,
    Rate,
    Several,
    Share,
    SplitRows,
    Whole,
    rows_of,
)

MOST_BOOSTED_LEAVES = 131_072

VotingRule = Annotated[
    Literal["soft", "hard"],
    Field(
        description="'soft' averages the members' outputs. 'hard' takes their "
        "majority vote, or for regression their median."
    ),
]

_DEPTH = "The most splits from a tree's root to a leaf."
_SPLIT_ROWS = "The fewest rows that a node needs to be split; below 1, a share."
_LEAF_ROWS = "The fewest rows in a leaf; below 1, a share."
_SPLITTER = "'random' tries one threshold for each feature."
_BOOTSTRAP = "Draw rows with replacement."
_SHRINKAGE = "How much of each round's correction is applied."
_LEAF_L2 = "The L2 penalty on leaves' values."
_FEATURES = (
    "How many features each split considers: a share, a count, 'sqrt' or 'log2'. "
    "'auto' is 'sqrt' for classes and all for regression."
)

_Width = Annotated[Count, Field(le=4096)]
_Widths = Annotated[Items[_Width], Field(min_length=1, max_length=8)]
_Layers = Annotated[
    _Widths,
    BeforeValidator(
        lambda given: [given] if isinstance(given, int | float) else given,
        json_schema_input_type=_Widths | _Width,
    ),
]


class ReadsFeatures(Node):
    derived_features: DerivedFeatures | None = None

    @property
    def derived(self) -> DerivedFeatures | None:
        return self.derived_features


class PicksFeatures(ReadsFeatures):
    max_features: FeatureAmount | None = Field(default=None, description=_FEATURES)

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        self._at_most("max_features", shape.features, "features", loc)
        if self.max_features != "auto":
            return {}
        return {"max_features": "sqrt" if shape.task == "classification" else 1.0}


class GrowsTrees(PicksFeatures):
    estimates = ("mean",)

    max_depth: Count | None = Field(default=None, description=_DEPTH)
    min_samples_split: SplitRows = Field(default=2, description=_SPLIT_ROWS)
    min_samples_leaf: LeafRows = Field(default=1, description=_LEAF_ROWS)


class TreeSpec(GrowsTrees):
    """One decision tree."""

    foreign = scikit_learn.TREE
    inputs = "codes"
    is_tree = True

    type: Literal["tree"]
    splitter: Literal["best", "random"] = Field(default="best", description=_SPLITTER)

    def for_rows(self, rows: int) -> Self:
        """As in scikit-learn, a share is of all rows, however few are drawn."""
        shares = {
            name: max(rows_of(getattr(self, name), rows), fewest)
            for name, fewest in (("min_samples_leaf", 1), ("min_samples_split", 2))
            if getattr(self, name) < 1
        }
        return self.model_copy(update=shares) if shares else self


class GrowsForest(GrowsTrees):
    foreign = scikit_learn.FOREST
    steps_parameter = "n_estimators"
    has_parallel_members = True

    n_estimators: Members = Field(default=100, description="The number of trees.")
    max_features: FeatureAmount | None = Field(default="auto", description=_FEATURES)
    max_samples: Amount | None = Field(
        default=None, description="Rows drawn for each tree: a share or a count."
    )
    bootstrap: bool = Field(default=True, description=_BOOTSTRAP)
    voting: VotingRule = "soft"

    def fits_given(self, members: Counter[str]) -> int:
        return self.n_estimators

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        self._at_most("max_samples", shape.rows, "rows", loc)
        return super()._settle(shape, loc)


class RandomForestSpec(GrowsForest):
    """Bagged trees that consider a random few features at each split."""

    type: Literal["random_forest"]


class ExtraTreesSpec(GrowsForest):
    """A forest whose trees also draw their thresholds at random."""

    type: Literal["extra_trees"]
    bootstrap: bool = Field(default=False, description=_BOOTSTRAP)


class LinearSpec(ReadsFeatures):
    """Ridge or logistic regression on scaled inputs, or by the job's objective."""

    foreign = scikit_learn.LINEAR
    inputs = "values"

    type: Literal["linear"]
    alpha: Penalty = Field(default=1.0, description="The L2 penalty; 1/C.")
    degree: Count = Field(
        default=1, le=10, description="Adds products of the numeric features."
    )

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        terms = comb(shape.numeric_features + self.degree, self.degree) - 1
        if self.degree > 1 and terms > MAX_POLYNOMIAL_TERMS:
            self._refuse(
                "degree",
                loc,
                f"that makes {terms:,} polynomial terms of {shape.numeric_features} "
                f"numeric features, and the limit is {MAX_POLYNOMIAL_TERMS:,}",
            )
        return {}


class MlpSpec(ReadsFeatures):
    """A neural net of ReLU layers on scaled inputs, trained with Adam."""

    foreign = scikit_learn.MLP
    inputs = "values"
    steps_parameter = "max_iter"

    type: Literal["mlp"]
    hidden_layer_sizes: _Layers = Field(
        default=[100], description="The number of units in each hidden layer."
    )
    alpha: Penalty = Field(default=1e-4, description="The L2 penalty.")
    max_iter: Count = Field(default=200, description="The most passes over the rows.")
    learning_rate_init: Share = Field(default=1e-3, description="Adam's step size.")
    batch_size: Count = Field(default=200, description="The rows in each step.")
    tol: Penalty = Field(
        default=1e-4, description="The least fall in the training loss that is a gain."
    )
    n_iter_no_change: Count = Field(
        default=10, description="Stop after more passes than this without a gain."
    )
    average: bool = Field(
        default=False, description="Keep a running mean of the later steps' weights."
    )


class KnnSpec(ReadsFeatures):
    """Nearest neighbours by Euclidean distance on scaled inputs."""

    foreign = scikit_learn.KNN
    inputs = "values"
    needs_resampling = True
    estimates = ("mean",)

    type: Literal["knn"]
    n_neighbors: Count = Field(
        default=5, description="How many of the nearest rows have a say."
    )
    weights: Literal["uniform", "distance"] = Field(
        default="uniform", description="'distance' gives nearer rows more say."
    )

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        self._at_most("n_neighbors", shape.rows, "rows", loc)
        return {}


class Boosts(ReadsFeatures):
    inputs = "codes"
    steps_parameter = "n_estimators"
    is_booster = is_sequential = keeps_monotone = True

    n_estimators: Members = Field(
        default=100, description="The most rounds of boosting."
    )
    subsample: Share = Field(
        default=1.0, description="The share of rows drawn for each round."
    )
    early_stopping_rounds: Count | None = Field(
        default=None,
        description="Stop once this many rounds have not helped on held-out rows, "
        "then refit on all rows with the best number of rounds.",
    )
    validation_fraction: ProperShare = Field(
        default=0.1, description="The share of rows held out for early stopping."
    )
    max_set_levels: Whole | None = Field(
        default=255,
        description="A category with more levels is split by how common they are, "
        "which overfits less than a free choice of levels.",
    )

    @property
    def patience(self) -> int | None:
        return self.early_stopping_rounds

    @property
    def early_stopping(self) -> EarlyStoppingRule | None:
        if self.patience is None:
            return None
        return EarlyStoppingRule(self.patience, self.validation_fraction)

    def fits_given(self, members: Counter[str]) -> int:
        return self.n_estimators * (2 if self.patience else 1)


class GradientBoostingSpec(Boosts, PicksFeatures):
    """Histogram gradient boosting."""

    foreign = scikit_learn.GRADIENT_BOOSTING

    type: Literal["gradient_boosting"]
    learning_rate: Rate = Field(default=0.1, description=_SHRINKAGE)
    max_depth: Count | None = Field(default=3, description=_DEPTH)
    max_leaf_nodes: Annotated[Several, Field(le=MOST_BOOSTED_LEAVES)] | None = Field(
        default=None, description="The most leaves in a tree."
    )
    min_samples_split: SplitRows = Field(default=2, description=_SPLIT_ROWS)
    min_samples_leaf: LeafRows = Field(default=1, description=_LEAF_ROWS)
    l2_regularization: Penalty = Field(default=0.0, description=_LEAF_L2)
    n_iter_no_change: Count | None = Field(
        default=None, description="scikit-learn's name for 'early_stopping_rounds'."
    )
    sampling_method: Literal["uniform", "gradient_based"] = Field(
        default="uniform",
        description="How a 'subsample' is drawn. 'gradient_based' favours rows with "
        "large gradients and reweighs the rest, so that a share of 0.3 loses little.",
    )
    splitter: Literal["best", "random"] = Field(default="best", description=_SPLITTER)
    random_strength: Penalty = Field(
        default=0.0,
        description="Noise added to each cut's gain, against overfitting. At 1 it is "
        "about what a cut gains by chance.",
    )
    multi_strategy: Literal["one_output_per_tree", "multi_output_tree"] = Field(
        default="one_output_per_tree",
        description="For three or more classes. With 'multi_output_tree' a round "
        "grows one tree for them all, and not one for each.",
    )
    loss: ObjectiveName | None = Field(
        default=None,
        description="By default the job's 'objective', or else 'log_loss' or "
        "'squared_error'.",
    )
    quantile: ProperShare | None = Field(
        default=None, description="The level that the 'quantile' loss predicts."
    )

    @property
    def patience(self) -> int | None:
        return self.early_stopping_rounds or self.n_iter_no_change

    @property
    def early_stopping(self) -> EarlyStoppingRule | None:
        rule = super().early_stopping
        return rule and rule._replace(quantile=self.quantile)

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        loss = self.loss or shape.objective or default_objective(shape.task).name
        if OBJECTIVES[loss].task != shape.task:
            self._refuse("loss", loc, f"that is not a loss for {shape.task}")
        if shape.objective not in (None, loss):
            reason = f"the job's 'objective' is '{shape.objective}'"
            self._refuse("loss", loc, f"{reason}; leave it out of {self.named_at(loc)}")
        if shape.quantiles and self.quantile and shape.quantiles != (self.quantile,):
            reason = f"the job's 'quantiles' are {list(shape.quantiles)}"
            self._refuse(
                "quantile", loc, f"{reason}; leave it out of {self.named_at(loc)}"
            )
        if loss == "quantile" and self.quantile is None and not shape.quantiles:
            self._refuse("loss", loc, "that needs a 'quantile', such as 0.9")
        if loss != "quantile" and self.quantile is not None:
            self._refuse("quantile", loc, "only the loss 'quantile' takes one")
        if self.n_iter_no_change not in (None, self.patience):
            reason = f"'early_stopping_rounds', its other name, is {self.patience}"
            self._refuse("n_iter_no_change", loc, reason)
        return {**super()._settle(shape, loc), "loss": loss}


class XGBoostSpec(Boosts):
    """Gradient boosting by XGBoost, with its parameters and defaults."""

    foreign = scikit_learn.XGBOOST

    type: Literal["xgboost"]
    learning_rate: Rate = Field(default=0.3, description=_SHRINKAGE)
    max_depth: Whole = Field(default=6, description=f"{_DEPTH} 0 means no limit.")
    min_child_weight: Penalty = Field(
        default=1.0, description="The least sum of second derivatives in a leaf."
    )
    colsample_bytree: Share = Field(
        default=1.0, description="The share of features drawn for each tree."
    )
    reg_alpha: Penalty = Field(
        default=0.0, description="The L1 penalty on leaves' values."
    )
    reg_lambda: Penalty = Field(default=1.0, description=_LEAF_L2)
    gamma: Penalty = Field(
        default=0.0, description="The least gain for which a node is split."
    )
