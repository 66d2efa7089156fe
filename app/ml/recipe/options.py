"""Everything that a training job says about the model, apart from its dataset."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Literal, get_args

from pydantic import Field, field_validator, model_serializer

from app.limits import MAX_SPEC_DEPTH, MAX_TOTAL_FITS
from app.ml.metrics.registry import METRICS, MetricName
from app.ml.objectives.registry import OBJECTIVES, default_objective
from app.ml.recipe.threshold import Threshold
from app.ml.task import Task
from app.spec.base import Foreign, Strict
from app.spec.learners import GradientBoostingSpec
from app.spec.search import RootSpec
from app.spec.values import (
    ByName,
    Folds,
    Items,
    Label,
    Penalty,
    ProperShare,
    label_text,
)

Method = Literal["auto", "oob", "kfold", "holdout", "none"]
if TYPE_CHECKING:
    RegressionObjective = str
else:
    RegressionObjective = Literal[
        *(name for name, each in OBJECTIVES.items() if each.task == "regression")
    ]

# The options that a new target or task makes void.
_ABOUT_THE_TARGET = (
    "class_weight",
    "metric",
    "positive_class",
    "threshold",
    "bounds",
    "monotone",
    "objective",
    "tweedie_power",
    "quantiles",
    "exposure",
)
_MOST_QUANTILES = 99


class Validation(Strict):
    """How the rows that measure a model are kept from it."""

    method: Method = Field(
        default="auto",
        description="'auto' takes the cheapest sound method. 'none' computes no "
        "metrics. The stored model is always fitted on all rows.",
    )
    folds: Folds = Field(default=5, description="For 'kfold'.")
    test_size: ProperShare = Field(default=0.2, description="For 'holdout'.")
    group: str | None = Field(
        default=None,
        description="A column: rows that share its value are never split up.",
    )
    time: str | None = Field(
        default=None,
        description="A column: every fit is scored only on later rows.",
    )
    infer: bool = Field(
        default=True,
        description="If neither 'group' nor 'time' is given, look for the rows' clock, "
        "ids that repeat, and copies of rows. False says that rows are independent.",
    )

    @property
    def implied_method(self) -> Method:
        """Changing `folds` or `test_size` asks for the method that takes it."""
        usual = Validation()
        if self.method == "auto" and self.folds != usual.folds:
            return "kfold"
        if self.method == "auto" and self.test_size != usual.test_size:
            return "holdout"
        return self.method


class Bounds(Strict):
    """What no prediction or interval of a regression goes beyond."""

    low: float | None = Field(
        default=None, description="By default 0, if no training target is negative."
    )
    high: float | None = None

    @model_serializer(mode="wrap")
    def _only_what_was_given(self, serialize):  # type: ignore[no-untyped-def]
        """Stored as null, a `low` that was left out would lose its default.

        With a return type, OpenAPI would describe that instead of the fields.
        """
        given = self.model_fields_set
        return {name: value for name, value in serialize(self).items() if name in given}


class TrainingOptions(Strict):
    foreign: ClassVar[Mapping[str, Foreign]] = {
        "random_state": Foreign("Did you mean 'seed'?"),
        "label": Foreign("Did you mean 'target'?"),
    }

    target: str | None = Field(default=None, description="The column to predict.")
    spec: RootSpec | None = Field(
        default=None, description="What to train; by default 'auto'."
    )
    task: Task | None = Field(
        default=None,
        description="By default it follows from other options, such as 'metric', then "
        "from the target's type, name and values: counts and grades are numbers, and "
        "codes are classes. If that is unclear, the job is refused.",
    )
    features: Items[str] | None = Field(
        default=None, min_length=1, description="By default all usable columns."
    )
    exclude: Items[str] | None = None
    quantities: Items[str] | None = Field(
        default=None,
        description="Columns of numbers to take as quantities, although they are named "
        "like ids or postcodes. Other such columns are categories.",
    )
    weight: str | None = Field(default=None, description="A column of row weights.")
    class_weight: Literal["balanced"] | ByName[Penalty] | None = None
    objective: RegressionObjective | None = Field(
        default=None,
        description="The loss that every member of a regression is fitted for; by "
        "default 'squared_error'. 'poisson', 'gamma' and 'tweedie' have a log link.",
    )
    tweedie_power: float | None = Field(
        default=None, gt=1, lt=2, description="For 'tweedie'; by default 1.5."
    )
    quantiles: Items[ProperShare] | None = Field(
        default=None,
        min_length=1,
        max_length=_MOST_QUANTILES,
        description="For 'quantile': the levels to predict, such as [0.1, 0.5, 0.9].",
    )
    exposure: str | None = Field(
        default=None,
        description="Under a log link: a column to which the prediction is "
        "proportional. It is not a feature, but every request must carry it.",
    )
    validation: Validation | None = None
    metric: MetricName | None = Field(
        default=None,
        description="What searches and early stopping optimise; by default "
        "'log_loss', 'rmse', or the one that suits the 'objective'.",
    )
    positive_class: Label | None = Field(
        default=None,
        description="For two classes; by default true, 1 or yes, else the rarer.",
    )
    threshold: Threshold | None = Field(
        default=None,
        description="For two classes: the probability from which a row is positive "
        "(by default 0.5), or what to tune it for: a metric, the costs of errors, "
        "or a least precision or recall.",
    )
    bounds: Bounds | None = None
    monotone: ByName[Literal[-1, 0, 1]] | None = Field(
        default=None,
        description="By column: 1 if the prediction, or the positive class's "
        "probability, must never fall as it grows, and -1 if it must never rise.",
    )
    trend: bool | None = Field(
        default=None,
        description="A regression with a time carries a straight-line trend on into "
        "the future, where that validates better. False forbids it.",
    )
    seed: int | None = Field(default=None, ge=0, le=2**53, description="By default 0.")

    @field_validator("spec")
    @classmethod
    def _check_size(cls, spec: RootSpec | None) -> RootSpec | None:
        if spec is None:
            return None
        if (depth := spec.depth()) > MAX_SPEC_DEPTH:
            raise ValueError(
                f"It is nested {depth} deep, and the limit is {MAX_SPEC_DEPTH}"
            )
        if (fits := spec.fits()) > MAX_TOTAL_FITS:
            raise ValueError(
                f"It trains {fits:,} trees or other learners after nesting, and the "
                f"limit is {MAX_TOTAL_FITS:,}; lower its 'n_estimators'"
            )
        return spec

    def overlaid(self, request: TrainingOptions) -> TrainingOptions:
        """These options, with every one that `request` gives taken from it.

        What a given option would contradict is not inherited.
        """
        names = TrainingOptions.model_fields
        given = {n: getattr(request, n) for n in names if n in request.model_fields_set}
        kept = {name: getattr(self, name) for name in names}
        task = request.task or (request.objective and "regression")
        is_new_target = given.get("target", self.target) != self.target
        if is_new_target or task not in (None, self.task):
            kept |= dict.fromkeys(_ABOUT_THE_TARGET)
            kept["task"] = None if is_new_target else task
            kept["spec"] = self._spec_without_filled_losses()
        elif given.get("objective", self.objective) != self.objective:
            kept |= dict.fromkeys(self._contradicted_by(request.objective))
            kept["spec"] = self._spec_without_filled_losses()
        elif "quantiles" in given:
            kept["spec"] = self._spec_without_filled_losses()
        if self.weight == request.target:
            kept["weight"] = None
        kept["monotone"] = kept["monotone"] and self._monotone_under(request)
        if "features" in given:
            listed = set(request.features or ())
            kept["exclude"] = [n for n in self.exclude or () if n not in listed] or None
            return TrainingOptions(**kept | given)
        if request.exclude:
            given["exclude"] = [*dict.fromkeys(request.exclude + (self.exclude or []))]
        # A column stays a feature if it was listed in spite of the role that it has.
        dropped = {name for _, name in request._roles - self._roles}
        dropped.update(request.exclude or ())
        remaining = [name for name in self.features or () if name not in dropped]
        # No list at all would mean every column, even those that were left out.
        if remaining:
            kept["features"] = remaining
        elif self.features:
            excluded = given.get("exclude") or self.exclude or []
            given["exclude"] = [*dict.fromkeys(excluded + self.features)]
        return TrainingOptions(**kept | given)

    def _contradicted_by(self, name: str | None) -> list[str]:
        """The options that cannot stay under another objective."""
        objective = OBJECTIVES[name] if name else default_objective("regression")
        void = ["tweedie_power", "quantiles"]
        if objective.tweedie_power is None:
            void.append("exposure")
        is_bound = self.metric and METRICS[self.metric].needs_objective
        if is_bound and self.metric != objective.default_metric:
            void.append("metric")
        return void

    def _spec_without_filled_losses(self) -> RootSpec | None:
        """A stored spec has its job's loss filled in, which would bind the next job."""
        if self.spec is None:
            return None
        defaults = (default_objective(task).name for task in get_args(Task))
        filled = {*defaults, self.objective}
        spec = self.spec.model_copy(deep=True)
        for node in spec.walk():
            if isinstance(node, GradientBoostingSpec) and node.loss in filled:
                node.loss = node.quantile = None
        return spec

    def _monotone_under(self, request: TrainingOptions) -> dict[str, int]:
        """The same constraints, on the features that remain and for the new class."""
        old, new = self.positive_class, request.positive_class
        flips = (
            old is not None and new is not None and label_text(old) != label_text(new)
        )
        signs = self.monotone or {}
        dropped = {*(request.exclude or ()), request.exposure}
        kept = set(request.features or signs) - dropped
        return {n: -sign if flips else sign for n, sign in signs.items() if n in kept}

    @property
    def _roles(self) -> set[tuple[str, str | None]]:
        """The roles that keep a column from being a feature, each with its column."""
        group = self.validation.group if self.validation else None
        roles = {"target": self.target, "weight": self.weight, "group": group}
        return {*roles.items(), ("exposure", self.exposure)}
