"""The candidates of `auto`, sized for a table's shape, with guesses at their cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from app.limits import MAX_MEMBERS
from app.ml.data.binning import BINS
from app.ml.data.sample import Sample
from app.ml.kernels.boosting.losses import GIVEN
from app.ml.objectives.registry import OBJECTIVES, objective_for
from app.ml.search.auto.footprint import MOST_BYTES
from app.spec.derived_features import DerivedFeatures
from app.spec.learners import (
    ExtraTreesSpec,
    GradientBoostingSpec,
    LinearSpec,
    MlpSpec,
    RandomForestSpec,
    XGBoostSpec,
)
from app.spec.nodes import AnyNode

_MOST_SET_LEVELS = 64
# From here on, one tree for all classes reaches a lower loss in the same time.
_FEWEST_CLASSES_FOR_VECTOR_LEAVES = 6
_FEWEST_ROWS_TO_SAMPLE = 50_000
_MOST_BOOSTER_BYTES, _MOST_FOREST_BYTES = MOST_BYTES // 2, MOST_BYTES // 4
_BYTES_OF_LEAF = 16  # beside its values


@dataclass(frozen=True)
class Candidate:
    name: str
    spec: AnyNode
    # How much it usually adds to those before it; also its share of the time.
    priority: float
    # One fit on one core. These are guesses, which each finished candidate corrects.
    seconds_per_step: float
    fewest_steps: int  # below which it is not worth starting
    conversion_seconds_per_step: float = 0.0  # from a library's trees to a plan
    # The learning rate times the rounds that it needs, relative to the main booster.
    relative_total_rate: float = 1.0
    is_main_booster: bool = False

    @property
    def least_seconds(self) -> float:
        return self.seconds_per_step * self.fewest_steps


class Portfolio:
    def __init__(
        self,
        sample: Sample,
        rows: int,
        kept_fits: int = 1,
        features: Sequence[DerivedFeatures | None] = (None,),
    ) -> None:
        """`rows` is how many each fit will get. `features` are ranked, best first."""
        table, binning = sample.table, sample.table.batch.binning
        self._derived, self._kept_fits = features, kept_fits
        added = _added_features(features[0])
        self._rows, self._table = rows, table
        self._leaves = int(np.clip(np.sqrt(rows) / 3, 6, 255))
        self._leaf = int(np.clip(np.sqrt(rows) / 10, 3, 50))
        self._features = len(sample.features) + added
        self._bins = int(np.minimum(binning.bins, rows).sum()) + added * min(BINS, rows)
        self._numbers = int((binning.levels < 0).sum()) + added
        self._levels = binning.levels[binning.levels >= 0]
        self._outputs = table.classes if table.classes > 2 else 1
        self._objective = table.chosen_objective or objective_for(table.metric)
        self._models = max(len(table.objective.quantiles), 1)  # that one fit trains

    @property
    def text_seconds(self) -> float:
        """A guess at what scoring its texts costs one fit."""
        texts = self._table.batch.documents.values()
        terms = sum(len(each.terms) / max(len(each.keys), 1) for each in texts)
        return self._rows * terms * (30 + 40 * self._outputs) * 1e-9

    def candidates(self) -> list[Candidate]:
        best, *others = self._derived
        found = [_with_features(each, best) for each in self._learners()]
        for number, derived in enumerate(others[:2]):
            name = "boosting, " + _name_of(derived)
            booster = self._booster(
                name, 0.45 / (1 + number), self._leaves, self._leaf, 0.3
            )
            # It must also fit its own features.
            found.append(_with_features(replace(booster, fewest_steps=250), derived))
        if self._may_be_multiplicative():
            leaves = max(self._leaves // 2, 4)
            booster = self._booster(
                "log-link boosting", 0.65, leaves, self._leaf, 0.3, loss="poisson"
            )
            found.append(_with_features(booster, best))
        return [each for each in found if self._suits(each.spec)]

    def _may_be_multiplicative(self) -> bool:
        """As prices and counts are, which a log link then fits with fewer splits."""
        table = self._table
        is_free = table.chosen_objective is None and table.trend is None
        return (
            is_free
            and self._objective.name == "squared_error"
            and bool(table.targets.min() >= 0)
        )

    def _suits(self, spec: AnyNode) -> bool:
        """Whether it can keep the job's directions, and fit its objective."""
        if self._table.monotone and not spec.keeps_monotone:
            return False
        return spec.can_fit(self._table.objective)

    def _learners(self) -> list[Candidate]:
        rows, leaves, leaf = self._rows, self._leaves, self._leaf
        # A net's penalty is set against a batch, so it must fall as rows are added.
        penalty = float(f"{300 / rows:.1g}")
        return [
            self.main_booster(),
            self._net("neural net", 0.8, [128, 128], penalty / 10),
            self._booster(
                "random boosting", 0.6, 2 * leaves, leaf, 0.7, splitter="random"
            ),
            self._forest("extra trees", 0.3, extra=True),
            self._linear("linear", 0.9 if self._table.batch.documents else 0.15, 1.0),
            self._booster("shallow boosting", 0.5, max(leaves // 6, 3), leaf, 0.3),
            self._booster("deep boosting", 0.4, 3 * leaves, max(leaf // 4, 2), 0.3),
            self._linear("shrunk linear", 0.09, 20.0),
            self._net("shrunk neural net", 0.3, [64], penalty * 3),
            self._forest("random forest", 0.2, extra=False),
            self._xgboost("xgboost", 0.25),
            self._net("deep neural net", 0.25, [256, 256, 128], penalty / 10),
            self._booster(
                "noisy boosting",
                0.35,
                max(leaves // 2, 4),
                leaf,
                0.5,
                random_strength=2.0,
            ),
            self._booster(
                "boosting on sets",
                0.3,
                leaves,
                max(leaf // 2, 2),
                0.3,
                max_set_levels=None,
            ),
            self._forest("randomised trees", 0.2, extra=True, smooth=True),
        ]

    def main_booster(self) -> Candidate:
        booster = self._booster("boosting", 1.0, self._leaves, self._leaf, 0.5)
        return replace(booster, is_main_booster=True)

    def _booster(
        self,
        name: str,
        priority: float,
        leaves: int,
        leaf: int,
        features: float,
        **more: Any,
    ) -> Candidate:
        has_vector_leaves = self._outputs >= _FEWEST_CLASSES_FOR_VECTOR_LEAVES
        trees = 1 if has_vector_leaves else self._outputs
        more = {"max_set_levels": _MOST_SET_LEVELS, "loss": self._objective.name} | more
        if has_vector_leaves:
            more["multi_strategy"] = "multi_output_tree"
        if self._rows >= _FEWEST_ROWS_TO_SAMPLE:
            more |= {"subsample": 0.4, "sampling_method": "gradient_based"}
        spec = GradientBoostingSpec(
            type="gradient_boosting",
            n_estimators=self._most_rounds(trees, leaves),
            max_depth=None,
            max_leaf_nodes=leaves,
            min_samples_leaf=leaf,
            max_features=max(features, min(2 / self._features, 1)),
            l2_regularization=1.0,
            **more,
        )
        per_row = np.log2(leaves) * (1 + 0.2 * self._features * spec.subsample)
        per_leaf = 1_500 + 100 * self._features + 2 * self._bins
        per_tree = self._rows * per_row + leaves * per_leaf
        # A loss that is not compiled takes its gradients from NumPy.
        gradient = 25 if OBJECTIVES[str(spec.loss)].compiled_as == GIVEN else 6
        nanoseconds = trees * per_tree + gradient * self._outputs * self._rows
        nanoseconds *= self._models
        total_rate = (1 + (spec.splitter == "random")) * self._total_rate(leaves)
        return Candidate(
            name, spec, priority, float(nanoseconds) * 1e-9, 80, 0.0, total_rate
        )

    def _xgboost(self, name: str, priority: float) -> Candidate:
        depth = int(np.clip(np.log2(self._rows) - 8, 3, 10))
        spec = XGBoostSpec(
            type="xgboost",
            n_estimators=self._most_rounds(self._outputs, 2**depth),
            max_depth=depth,
            subsample=0.8,
            colsample_bytree=0.7,
            reg_lambda=5.0,
        )
        leaves, trees = 2**depth, self._outputs * self._models
        per_row = 35 + depth * (4 + 0.55 * self._features)
        per_leaf = 3_000 + 300 * self._features + 4 * self._bins
        growing = (self._rows * per_row + leaves * per_leaf) * 1e-9 + 5e-5
        converting = 1.3e-4 + 4e-6 * leaves
        return Candidate(
            name,
            spec,
            priority,
            growing * trees,
            80,
            converting * trees,
            self._total_rate(leaves),
        )

    def _most_rounds(self, trees: int, leaves: int) -> int:
        """As many as a candidate's share of the model's size has room for."""
        per_round = leaves * (_BYTES_OF_LEAF * trees + 8 * self._outputs)
        fitting = _MOST_BOOSTER_BYTES // (self._kept_fits * self._models * per_round)
        return max(min(MAX_MEMBERS // trees, 5_000, fitting), 200)

    def _total_rate(self, leaves: int) -> float:
        return float(np.sqrt(self._leaves / leaves))

    def _net(
        self, name: str, priority: float, layers: list[int], penalty: float
    ) -> Candidate:
        batch = int(2 ** np.clip(np.round(np.log2(self._rows / 100)), 5, 9))
        spec = MlpSpec(
            type="mlp",
            hidden_layer_sizes=layers,
            alpha=penalty * batch / 200,
            max_iter=400,
            learning_rate_init=3e-3,
            batch_size=batch,
            average=True,
        )
        sizes = [self._numbers + 3 * len(self._levels), *layers, self._outputs]
        products = sum(a * b for a, b in pairwise(sizes))
        weights = products + int(np.minimum(self._levels, 128).sum()) * layers[0]
        nanoseconds = self._rows * (250 + 0.08 * products + weights / batch)
        return Candidate(name, spec, priority, self._models * nanoseconds * 1e-9, 20)

    def _forest(
        self, name: str, priority: float, *, extra: bool, smooth: bool = False
    ) -> Candidate:
        """A `smooth` one splits almost blindly, and so acts as neighbours would.

        Neighbours are no candidate, since their exports would hold the training rows.
        """
        many_classes = self._table.classes > 2
        share = 0.3 if self._table.classes else 0.5
        features = min(max(share, 1 / np.sqrt(self._features)), 1.0)
        features = min(features, max(0.15, 1 / self._features)) if smooth else features
        trees = 32 if self._kept_fits > 4 else 64
        bytes_of_leaf = _BYTES_OF_LEAF + 8 * self._table.outputs
        leaves = _MOST_FOREST_BYTES / (self._kept_fits * trees * bytes_of_leaf)
        options: dict[str, Any] = {
            "n_estimators": trees,
            "max_features": round(float(features), 2),
            # Large leaves keep a large table's trees small enough to store and serve.
            "min_samples_leaf": max(
                1 if many_classes or smooth else 2, int(self._rows / leaves / 2)
            ),
        }
        spec = (
            ExtraTreesSpec(type="extra_trees", **options)
            if extra
            else RandomForestSpec(type="random_forest", **options)
        )
        visits = self._rows * np.log2(self._rows) * (3 + features * self._features)
        return Candidate(name, spec, priority, float(visits) * 2.7e-9 + 1e-4, 16)

    def _linear(self, name: str, priority: float, penalty: float) -> Candidate:
        inputs = self._numbers + min(int(self._levels.sum()), 6 * self._features)
        passes = 60 * self._outputs**0.7 if self._table.classes else 10 + inputs / 20
        if not self._table.has_default_objective:
            passes *= 10 * self._models
        seconds = self._rows * (inputs + 20) * passes * 1.5e-9 + 0.01
        return Candidate(
            name, LinearSpec(type="linear", alpha=penalty), priority, seconds, 1
        )


def _with_features(candidate: Candidate, derived: DerivedFeatures | None) -> Candidate:
    spec = candidate.spec.model_copy(update={"derived_features": derived})
    return replace(candidate, spec=spec)


def _added_features(derived: DerivedFeatures | None) -> int:
    """A guess, since only those that help are kept."""
    return derived.crosses + derived.arithmetic + derived.group_ratios if derived else 0


def _name_of(derived: DerivedFeatures | None) -> str:
    if derived is None:
        return "no derived features"
    kinds = {"target statistics": derived.crosses, "arithmetic": derived.arithmetic}
    return " and ".join(name for name, count in kinds.items() if count)
