"""What `tune` may vary: parameters by their paths, and the usual ranges by type."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from app.errors import InvalidInputError, Location
from app.limits import MAX_TOTAL_FITS
from app.spec.base import Strict
from app.spec.derived_features import DerivedFeatures
from app.spec.node import Node, Shape
from app.spec.nodes import AnyNode, Spec
from app.spec.values import ByName, Items
from app.spec.wording import plain_message

MOST_DIMENSIONS = 200

Value = bool | int | float | str | Items[int] | Items[float] | None

_SPEC: TypeAdapter[AnyNode] = TypeAdapter(Spec)
_NONE_DERIVED = DerivedFeatures()


class Dimension(Strict):
    """Either `low` and `high`, or `choices`."""

    low: float | None = None
    high: float | None = None
    log: bool = Field(default=False, description="Spread evenly over magnitudes.")
    choices: Items[Value] | None = Field(
        default=None, min_length=1, max_length=100, description="The values to try."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log:
                raise ValueError("Give either 'choices', or 'low' and 'high'")
        elif self.low is None or self.high is None:
            raise ValueError("Give both 'low' and 'high', or else 'choices'")
        elif self.low > self.high:
            raise ValueError("'low' is above 'high'")
        elif self.log and self.low <= 0:
            raise ValueError("With 'log', 'low' must be above 0")
        return self

    def holds(self, value: Value) -> bool:
        if self.low is None or self.high is None:
            return value in (self.choices or ())
        return isinstance(value, int | float) and self.low <= value <= self.high


Space = Annotated[ByName[Dimension], Field(max_length=MOST_DIMENSIONS)]


def parameters(spec: Node, prefix: str = "") -> Iterator[tuple[str, Strict, str]]:
    """Each parameter's path, what holds it, and its name."""
    for path, holder, name in own_parameters(spec):
        yield prefix + path, holder, name
    for steps, member in spec.members():
        yield from parameters(member, prefix + path_prefix(steps))


def own_parameters(spec: Node) -> Iterator[tuple[str, Strict, str]]:
    """As `parameters`, without those of its members."""
    fields, nested = vars(spec), {steps[0] for steps, _ in spec.members()}
    for name in fields:
        if name != "type" and name not in nested:
            yield name, spec, name
    if "derived_features" in fields:
        derived = spec.derived or _NONE_DERIVED
        for name in vars(derived):
            yield f"derived_features.{name}", derived, name


def path_prefix(steps: Location) -> str:
    return "".join(f"{step}." for step in steps)


def with_values(spec: Node, values: Mapping[str, Value], shape: Shape) -> AnyNode:
    """The resolved spec with these parameters changed. Raises if one does not suit."""
    tree = spec.resolved(shape).model_dump()
    for path, value in values.items():
        *steps, name = path.split(".")
        node: Any = tree
        for step in steps:
            if step == "derived_features":
                node[step] = node[step] or {}
            node = node[int(step) if isinstance(node, list) else step]
        node[name] = value
    with as_invalid_spec():
        changed = _SPEC.validate_python(tree).resolved(shape)
    check_fits(changed.fits())
    return changed


@contextmanager
def as_invalid_spec() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        detail = plain_message(error.errors()[0]) + "."
        raise InvalidInputError("invalid_spec", detail) from None


def check_fits(fits: int) -> None:
    if fits > MAX_TOTAL_FITS:
        detail = f"That trains over {MAX_TOTAL_FITS:,} learners, which is the limit."
        raise InvalidInputError("invalid_spec", detail)


def default_space(spec: Node, resolved: Node, shape: Shape) -> dict[str, Dimension]:
    """The usual ranges of the main parameters, less those that were given."""
    given = {
        path for path, node, name in parameters(spec) if name in node.model_fields_set
    }
    space, by_type = {}, _usual(shape)
    for path, node, name in parameters(resolved):
        usual = by_type.get(vars(node).get("type", ""), {})
        if name in usual and path not in given:
            space[path] = usual[name]
    return space


def _usual(shape: Shape) -> dict[str, dict[str, Dimension]]:
    def between(low: float, high: float, log: bool = True) -> Dimension:
        return Dimension(low=low, high=max(high, low), log=log)

    share, most = between(0.2, 1, log=False), between(0.5, 1, log=False)
    leaf = between(1, min(shape.rows // 10, 100))
    forest = {"max_features": share, "min_samples_leaf": leaf}
    rounds = between(30, 600)
    booster = {"n_estimators": rounds, "learning_rate": between(0.01, 0.3)}
    booster |= {"max_depth": between(2, 10), "subsample": most}
    layers: list[Value] = [[32], [100], [64, 64], [128, 128]]
    return {
        "tree": {"max_depth": between(1, 24), "min_samples_leaf": leaf},
        "linear": {"alpha": between(1e-3, 1e3)},
        "mlp": {
            "hidden_layer_sizes": Dimension(choices=layers),
            "alpha": between(1e-5, 10),
            "max_iter": between(10, 200),
            "learning_rate_init": between(3e-4, 1e-2),
        },
        "knn": {
            "n_neighbors": between(1, min(shape.rows // 4, 100)),
            "weights": Dimension(choices=["uniform", "distance"]),
        },
        "bagging": {"max_samples": share, "max_features": most},
        "random_forest": forest,
        "extra_trees": forest,
        "adaboost": {
            "n_estimators": between(20, 300),
            "learning_rate": between(0.03, 1.5),
        },
        "gradient_boosting": booster | forest,
        "xgboost": booster
        | {
            "colsample_bytree": share,
            "min_child_weight": between(0.1, 30),
            "reg_lambda": between(0.01, 100),
        },
    }
