"""The base of every spec node: its traits, its members, and its check against data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn, Self

from app.errors import InvalidInputError, Location
from app.ml.objectives.base import Objective
from app.ml.objectives.registry import OBJECTIVES, default_objective
from app.ml.task import Task
from app.spec import scikit_learn
from app.spec.base import Strict
from app.spec.derived_features import DerivedFeatures

# What a learner reads of its features: binned codes, as trees do, or the values.
type Inputs = Literal["codes", "values"]
type Statistic = Literal["mean", "quantile"]


class EarlyStoppingRule(NamedTuple):
    patience: int
    validation_fraction: float
    quantile: float | None = None  # if set, its pinball loss stands in for the metric


@dataclass(frozen=True)
class Shape:
    """What a spec must know of the training data to settle its parameters."""

    task: Task
    classes: int
    rows: int
    features: int
    numeric_features: int
    objective: str | None = None  # the job's, if it names one
    quantiles: tuple[float, ...] = ()
    text_length: int = 0  # the mean number of characters of a row's texts


class Node(Strict):
    foreign = scikit_learn.ANY

    # Traits, which code asks for instead of testing a spec's type.
    inputs: ClassVar[Inputs | None] = None  # None if only its members read features
    steps_parameter: ClassVar[str | None] = None  # what counts its rounds or passes
    is_tree: ClassVar[bool] = False
    is_booster: ClassVar[bool] = False  # a round of it is no model on its own
    is_sequential: ClassVar[bool] = False  # each member corrects those before it
    has_parallel_members: ClassVar[bool] = False
    needs_resampling: ClassVar[bool] = False  # weights alone cannot refocus it
    keeps_monotone: ClassVar[bool] = False  # given that its members, if any, do
    # What it can be fitted to predict under a job's objective, if its members can.
    estimates: ClassVar[tuple[Statistic, ...]] = ("mean", "quantile")

    @property
    def steps(self) -> int:
        return getattr(self, self.steps_parameter) if self.steps_parameter else 1

    def with_steps(self, steps: int) -> Self:
        name = self.steps_parameter
        return self.model_copy(update={name: steps}) if name else self

    def for_rows(self, rows: int) -> Self:
        """As a member that is fitted on a random draw from this many rows."""
        return self

    @property
    def early_stopping(self) -> EarlyStoppingRule | None:
        return None

    @property
    def derived(self) -> DerivedFeatures | None:
        """The features that it derives, if it reads features itself."""
        return None

    def listed_members(self) -> list[Node]:
        """The members' specs, where each has its own."""
        return [member for path, member in self.members() if len(path) > 1]

    def reads_values(self) -> bool:
        """Whether any part of it needs the features' values, and not just codes."""
        members = (member.reads_values() for _, member in self.members())
        return self.inputs == "values" or any(members)

    def members(self) -> Iterator[tuple[Location, Node]]:
        """The nodes directly below this one, each with its path from here."""
        for name, value in vars(self).items():
            if isinstance(value, Node):
                yield (name,), value
            elif isinstance(value, list):
                for position, item in enumerate(value):
                    if isinstance(item, Node):
                        yield (name, position), item

    def walk(self) -> Iterator[Node]:
        """This node, and all below it."""
        yield self
        for _, member in self.members():
            yield from member.walk()

    def depth(self) -> int:
        return 1 + max((member.depth() for _, member in self.members()), default=0)

    def fits(self) -> int:
        """How many trees or other base learners one fit of this node trains."""
        return self.fits_given(self.member_fits())

    def member_fits(self) -> Counter[str]:
        """The members' `fits`, summed by the field that holds them."""
        fits: Counter[str] = Counter()
        for path, member in self.members():
            fits[str(path[0])] += member.fits()
        return fits

    def fits_given(self, members: Counter[str]) -> int:
        """`fits`, from `member_fits`. It must be linear in each of them."""
        return members.total() or 1

    def settled(self, shape: Shape, loc: Location = ("spec",)) -> Self:
        """As `resolved`, but for this node alone. Its members are not looked at."""
        self._check_objective(shape, loc)
        return self.model_copy(update=self._settle(shape, loc))

    def resolved(self, shape: Shape, loc: Location = ("spec",)) -> Self:
        """This tree, checked against the data and with every default filled in."""
        node = self.settled(shape, loc)
        lists: dict[str, list[Node]] = {}
        for path, member in list(node.members()):
            field = str(path[0])
            resolved = member.resolved(self.shape_of(field, shape), loc + path)
            if len(path) == 1:
                setattr(node, field, resolved)
            else:
                lists.setdefault(field, []).append(resolved)
        for field, members in lists.items():
            setattr(node, field, members)
        return node

    def named_at(self, loc: Location) -> str:
        """For a message: its type, and its path in the request."""
        return f"'{dict(self)['type']}' at {'.'.join(map(str, loc))}"

    def can_fit(self, objective: Objective) -> bool:
        """Given that its members, if any, can."""
        return ("quantile" if objective.leaf_quantile else "mean") in self.estimates

    def _check_objective(self, shape: Shape, loc: Location) -> None:
        if shape.objective in (None, default_objective(shape.task).name):
            return
        objective = OBJECTIVES[shape.objective]
        if not self.can_fit(objective):
            others = "" if objective.leaf_quantile else "a tree, a forest, 'knn', "
            detail = (
                f"{self.named_at(loc)} cannot fit the objective '{shape.objective}'. "
                f"Use {others}'gradient_boosting', 'xgboost', 'linear' or 'mlp', alone "
                "or within 'bagging', 'voting' or 'stacking'."
            )
            raise InvalidInputError("invalid_spec", detail, loc)
        if len(shape.quantiles) > 1 and dict(self).get("voting") == "hard":
            reason = f"{self.named_at(loc)} needs 'soft' for several quantiles"
            self._refuse("voting", loc, reason)

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        """Refuse parameters that do not suit the data; return those that it decides."""
        return {}

    def shape_of(self, member: str, shape: Shape) -> Shape:
        """The data that the member under this field is fitted on."""
        return shape

    def _refuse(self, name: str, loc: Location, reason: str) -> NoReturn:
        value = getattr(self, name)
        shown = "not given" if value is None else repr(value)
        detail = f"'{name}' is {shown}, but {reason}."
        raise InvalidInputError("invalid_spec", detail, (*loc, name))

    def _at_most(self, name: str, total: int, things: str, loc: Location) -> None:
        value = getattr(self, name)
        if isinstance(value, int) and value > total:
            self._refuse(name, loc, f"the data has only {total} {things}")
