"""From a job's options and its dataset to a recipe that leaves nothing open."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel

from app.errors import InvalidInputError, Notice
from app.ml.data.batch import NUMERIC
from app.ml.data.source import DataSource
from app.ml.features.calendar import LEVELS_OF_PART
from app.ml.metrics.registry import MetricName, ThresholdMetricName, check_metric
from app.ml.objectives.registry import default_objective
from app.ml.recipe.columns import (
    check_roles,
    choose_features,
    named,
    share_of_equal_rows,
)
from app.ml.recipe.memory import rows_in_memory
from app.ml.recipe.options import TrainingOptions, Validation
from app.ml.recipe.summary import ValidationUsed
from app.ml.recipe.target import default_positive, find_class, find_task, rare_classes
from app.ml.task import Task
from app.spec.bags import enough_out_of_bag, members_out_of_bag
from app.spec.node import Node, Shape
from app.spec.search import AutoSpec, RootSpec, TuneSpec
from app.spec.values import Label
from app.tabular.columns import Column

# Above this, a holdout has enough rows to measure with, at a quarter of the cost.
_MOST_ROWS_FOR_FOLDS = 10_000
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
    threshold: float | ThresholdMetricName | None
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

    @property
    def roles(self) -> list[str]:
        """The target, and any weight, group and time."""
        names = (self.target, self.weight, self.validation.group, self.validation.time)
        return [name for name in dict.fromkeys(names) if name is not None]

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
    columns = {column.name: column for column in source.columns}
    target = named(columns, options.target, "target")
    counts, warnings = find_task(target, options.task, source)
    check_roles(columns, options)
    features, unused = choose_features(columns, source.rows, options)
    shape = _shape(counts, source.rows - target.missing, features)
    spec = (options.spec or AutoSpec(type="auto")).resolved(shape)
    often_tied = (
        bool(counts) and share_of_equal_rows(features, source.rows) > _MOST_TIES
    )
    asked = options.validation or Validation()
    validation = _validation(asked, spec, shape.rows, often_tied)
    if counts:
        warnings += rare_classes(target, counts, validation.folds)
    if target.missing:
        message = f"{target.missing:,} rows have no '{target.name}', and are left out."
        warnings.append(
            Notice(code="missing_target", message=message, column=target.name)
        )
    classes = sorted(counts) if counts else None
    positive_class, threshold = _decision(options, counts, validation)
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
        metric=choose_metric(options.metric, shape.task),
        seed=options.seed or 0,
        warnings=warnings + unused,
        options=TrainingOptions(**given),
        rows_in_memory=rows_in_memory(spec, shape, memory_bytes),
    )


def _shape(counts: Counter[Label] | None, rows: int, features: list[Column]) -> Shape:
    types = Counter(column.type for column in features)
    parts = list(LEVELS_OF_PART.values()) * types["datetime"]
    total = len(features) + len(parts)
    numeric = len(features) - types["category"] + parts.count(NUMERIC)
    task: Task = "classification" if counts else "regression"
    return Shape(task, len(counts or ()), rows, total, numeric)


def _validation(
    asked: Validation, spec: Node, rows: int, often_tied: bool
) -> ValidationUsed:
    independent = asked.group is None and asked.time is None
    out_of_bag = members_out_of_bag(spec, rows) if independent else 0.0
    method: str = asked.implied_method
    if method == "auto" and isinstance(spec, AutoSpec):
        method = "kfold" if asked.time is None else "holdout"
    elif method == "auto" and isinstance(spec, TuneSpec):
        method = "holdout"  # Each fold would need a search of its own.
    elif method == "auto":
        by_size = "kfold" if rows <= _MOST_ROWS_FOR_FOLDS else "holdout"
        is_sound = out_of_bag and enough_out_of_bag(spec, rows) and not often_tied
        method = "oob" if is_sound else by_size
    elif method == "oob" and not out_of_bag:
        reason = (
            "it needs bagging or a forest whose members leave rows out"
            if independent
            else "its random draws cannot honour 'group' or 'time'"
        )
        detail = (
            f"Validation by 'oob' cannot be used: {reason}. Use 'kfold' or 'holdout'."
        )
        raise InvalidInputError("invalid_validation", detail, ("validation", "method"))
    elif method == "kfold" and asked.folds > rows:
        detail = f"'folds' is {asked.folds}, but the data has only {rows} rows."
        raise InvalidInputError("invalid_validation", detail, ("validation", "folds"))
    return ValidationUsed.model_validate(asked.model_dump() | {"method": method})


def choose_metric(asked: MetricName | None, task: Task) -> MetricName:
    return check_metric(asked or default_objective(task).default_metric, task)


def _class_weights(
    options: TrainingOptions, classes: list[Label] | None
) -> list[float] | Literal["balanced"] | None:
    asked, loc = options.class_weight, ("class_weight",)
    if asked is not None and classes is None:
        detail = "'class_weight' needs classes, and this is regression; use 'weight'."
        raise InvalidInputError("invalid_option", detail, loc)
    if not isinstance(asked, dict) or classes is None:
        return None if isinstance(asked, dict) else asked
    given = {find_class(key, classes, (*loc, key)): w for key, w in asked.items()}
    weights = [given.get(label, 1.0) for label in classes]
    if not any(weights):
        detail = "'class_weight' is 0 for every class; at least one must be positive."
        raise InvalidInputError("invalid_option", detail, loc)
    return weights


def _decision(
    options: TrainingOptions, counts: Counter[Label] | None, validation: ValidationUsed
) -> tuple[Label | None, float | ThresholdMetricName | None]:
    """The positive class and its threshold, which only two classes have."""
    if counts is None or len(counts) != 2:
        for name in ("positive_class", "threshold"):
            if getattr(options, name) is not None:
                found = f"has {len(counts)}" if counts else "is a quantity"
                detail = (
                    f"'{name}' needs a target with two classes, and this one {found}."
                )
                raise InvalidInputError("invalid_option", detail, (name,))
        return None, None
    if isinstance(options.threshold, str) and validation.method == "none":
        detail = (
            f"A threshold is tuned for '{options.threshold}' on validation's "
            "predictions, so 'validation.method' cannot be 'none'."
        )
        raise InvalidInputError("invalid_option", detail, ("threshold",))
    threshold = 0.5 if options.threshold is None else options.threshold
    if options.positive_class is None:
        return default_positive(counts), threshold
    loc = ("positive_class",)
    return find_class(options.positive_class, sorted(counts), loc), threshold
