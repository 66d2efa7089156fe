"""From a job's options and its dataset to a recipe that leaves nothing open."""

from collections import Counter
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from app.errors import InvalidInputError, Notice
from app.ml.data.batch import NUMERIC
from app.ml.data.source import DataSource
from app.ml.features.calendar import LEVELS_OF_PART
from app.ml.metrics.registry import MetricName
from app.ml.objectives.base import Objective
from app.ml.plan.clipping import UNBOUNDED, Limits
from app.ml.recipe.bounds import choose_bounds
from app.ml.recipe.clocks import possible_clocks
from app.ml.recipe.columns import (
    check_roles,
    choose_features,
    named,
    numeric_codes,
    share_of_equal_rows,
)
from app.ml.recipe.decision import choose_decision
from app.ml.recipe.identifiers import is_repeated_id
from app.ml.recipe.memory import rows_in_memory
from app.ml.recipe.monotone import check_monotone
from app.ml.recipe.objective import (
    check_parameters,
    check_targets,
    choose_metric,
    objective_of,
    zero_exposure_notices,
)
from app.ml.recipe.options import Bounds, TrainingOptions, Validation
from app.ml.recipe.summary import ValidationUsed
from app.ml.recipe.target import class_finder, find_task, rare_classes
from app.ml.recipe.text import find_words
from app.ml.recipe.threshold import Threshold
from app.ml.recipe.validation import choose_validation, without_out_of_bag
from app.ml.task import Task
from app.spec.bags import shares_learnt_features
from app.spec.node import Shape
from app.spec.search import AutoSpec, RootSpec
from app.spec.values import Label
from app.tabular.columns import Column, ColumnType

# A model ties rows with equal features. Out of bag, each is scored by the others, which
# ranks every positive one below the negative ones, and so understates the AUC.
_MOST_TIES = 0.05


class Recipe(BaseModel):
    """A job that is known to suit its dataset."""

    target: str
    task: Task
    classes: list[Label] | None
    class_weights: list[float] | Literal["balanced"] | None
    positive_class: Label | None
    threshold: Threshold | None
    features: list[str]
    weight: str | None
    spec: RootSpec
    shape: Shape
    validation: ValidationUsed
    metric: MetricName
    seed: int
    warnings: list[Notice]
    options: TrainingOptions  # as they were posted
    rows_in_memory: int | None = None  # set if the table does not fit whole
    codes: list[str] = []  # the features whose numbers are categories
    worded: dict[str, ColumnType] = {}  # the features whose words are read, with types
    bounds: Bounds | None = None
    # The columns in which the job will look for a time and a group.
    possible_clocks: list[str] = []
    possible_groups: list[str] = []

    @property
    def objective(self) -> Objective:
        return objective_of(self.options, self.task)

    @property
    def exposure(self) -> str | None:
        return self.options.exposure

    @property
    def inputs(self) -> list[str]:
        """The columns that the model reads. Any exposure comes last."""
        return (
            self.features if self.exposure is None else [*self.features, self.exposure]
        )

    @property
    def roles(self) -> list[str]:
        """The target, and any possible weight, exposure, group or time."""
        names = [self.target, self.weight, self.validation.group, self.validation.time]
        names += [self.exposure, *self.possible_clocks, *self.possible_groups]
        return [name for name in dict.fromkeys(names) if name is not None]

    @property
    def limits(self) -> Limits:
        return (self.bounds.low, self.bounds.high) if self.bounds else UNBOUNDED

    @property
    def monotone(self) -> dict[int, int]:
        """By feature: the direction of the prediction, or the second class's odds."""
        is_reversed = self.classes and self.classes[0] == self.positive_class
        places = {name: place for place, name in enumerate(self.features)}
        return {
            places[name]: -sign if is_reversed else sign
            for name, sign in (self.options.monotone or {}).items()
            if sign
        }

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.features, *self.roles]))


def resolve(
    options: TrainingOptions, source: DataSource, memory_bytes: int | None = None
) -> Recipe:
    """Raises InvalidInputError for whatever can be known to fail without training."""
    if options.target is None:
        detail = "Name the column to predict in 'target', or give 'from_model'."
        raise InvalidInputError("missing_target", detail, ("target",))
    columns, text_lengths = find_words(source)
    target = named(columns, options.target, "target")
    check_parameters(options)
    counts, warnings = find_task(target, options, source)
    check_roles(columns, options)
    warnings += zero_exposure_notices(columns, options.exposure)
    all_codes = numeric_codes(columns, options)
    features, unused = choose_features(columns, source.rows, options, all_codes)
    codes = [column.name for column in features if column.name in all_codes]
    shape = _shape(counts, source.rows - target.missing, features, codes)
    objective = objective_of(options, shape.task)
    worded = {c.name: c.type for c in features if c.name in text_lengths}
    shape = replace(
        shape,
        objective=options.objective,
        quantiles=objective.quantiles,
        text_length=round(sum(text_lengths[name] for name in worded)),
    )
    spec = (options.spec or AutoSpec(type="auto")).resolved(shape)
    check_targets(target, objective, spec)
    often_tied = (
        bool(counts) and share_of_equal_rows(features, source.rows) > _MOST_TIES
    )
    asked = options.validation or Validation()
    in_memory = rows_in_memory(spec, shape, memory_bytes)
    if shares_learnt_features(spec, bool(worded), out_of_core=in_memory is not None):
        asked, notices = without_out_of_bag(asked, shape.rows)
        warnings += notices
    validation = choose_validation(asked, spec, shape.rows, often_tied)
    if counts:
        warnings += rare_classes(target, counts, validation.folds)
    if target.missing:
        message = f"{target.missing:,} rows have no '{target.name}', and are left out."
        warnings.append(
            Notice(code="missing_target", message=message, column=target.name)
        )
    classes = sorted(counts) if counts else None
    positive_class, threshold = choose_decision(options, counts, validation)
    quantities = {
        c.name for c in features if not c.holds_strings and c.type != "datetime"
    }
    check_monotone(
        options.monotone or {}, columns, quantities - all_codes, spec, classes
    )
    taken, amounts = (target.name, options.exposure), set(options.quantities or ())
    searched = [c for c in columns.values() if validation.infer and c.name not in taken]
    given = {name: getattr(options, name) for name in TrainingOptions.model_fields}
    return Recipe(
        target=target.name,
        task=shape.task,
        classes=classes,
        class_weights=_class_weights(options, classes),
        positive_class=positive_class,
        threshold=threshold,
        features=[column.name for column in features],
        weight=options.weight,
        spec=spec,
        shape=shape,
        validation=validation,
        metric=choose_metric(options.metric, objective),
        seed=options.seed or 0,
        warnings=warnings + unused,
        options=TrainingOptions(**given),
        rows_in_memory=in_memory,
        codes=codes,
        worded=worded,
        possible_clocks=possible_clocks(searched, source.rows),
        possible_groups=[
            c.name
            for c in searched
            if is_repeated_id(c, source.rows) and c.name not in amounts
        ],
        bounds=choose_bounds(options.bounds, target, shape.task),
    )


def _shape(
    counts: Counter[Label] | None, rows: int, features: list[Column], codes: list[str]
) -> Shape:
    types = Counter(column.type for column in features)
    parts = list(LEVELS_OF_PART.values()) * types["datetime"]
    total = len(features) + len(parts)
    numeric = len(features) - types["category"] - len(codes) + parts.count(NUMERIC)
    task: Task = "classification" if counts else "regression"
    return Shape(task, len(counts or ()), rows, total, numeric)


def _class_weights(
    options: TrainingOptions, classes: list[Label] | None
) -> list[float] | Literal["balanced"] | None:
    asked, loc = options.class_weight, ("class_weight",)
    if asked is not None and classes is None:
        detail = "'class_weight' needs classes, and this is regression; use 'weight'."
        raise InvalidInputError("invalid_option", detail, loc)
    if not isinstance(asked, dict) or classes is None:
        return None if isinstance(asked, dict) else asked
    find_class = class_finder(classes)
    given = {find_class(key, (*loc, key)): w for key, w in asked.items()}
    weights = [given.get(label, 1.0) for label in classes]
    if not any(weights):
        detail = "'class_weight' is 0 for every class; at least one must be positive."
        raise InvalidInputError("invalid_option", detail, loc)
    return weights
