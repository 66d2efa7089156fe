"""What `tune` may vary: parameters by their paths, and the usual ranges by type."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from app.errors import InvalidInputError, Location
from app.limits import MAX_TOTAL_FITS
from app.spec.base import Strict, suggest
from app.spec.derived_features import DerivedFeatures
from app.spec.node import Node, Shape
from app.spec.nodes import AnyNode, Spec

Value = bool | int | float | str | list[int] | list[float] | None

_SPEC: TypeAdapter[AnyNode] = TypeAdapter(Spec)


class Dimension(Strict):
    """Either `low` and `high`, or `choices`."""

    low: float | None = None
    high: float | None = None
    log: bool = Field(default=False, description="Spread evenly over magnitudes.")
    choices: list[Value] | None = Field(default=None, min_length=1, max_length=100)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log:
                raise ValueError("give either 'choices', or 'low' and 'high'")
        elif self.low is None or self.high is None:
            raise ValueError("give both 'low' and 'high', or else 'choices'")
        elif self.low > self.high:
            raise ValueError("'low' is above 'high'")
        elif self.log and self.low <= 0:
            raise ValueError("with 'log', 'low' must be above 0")
        return self

    def holds(self, value: Value) -> bool:
        if self.low is None or self.high is None:
            return value in (self.choices or ())
        return isinstance(value, int | float) and self.low <= value <= self.high


Space = Annotated[dict[str, Dimension], Field(max_length=200)]


def parameters(spec: Node, prefix: str = "") -> Iterator[tuple[str, Strict, str]]:
    """Each parameter's path, what holds it, and its name."""
    members = list(spec.members())
    nested = {path[0] for path, _ in members}
    for name in type(spec).model_fields:
        if name != "type" and name not in nested:
            yield prefix + name, spec, name
    if "derived_features" in type(spec).model_fields:
        for name in DerivedFeatures.model_fields:
            yield (
                f"{prefix}derived_features.{name}",
                spec.derived or DerivedFeatures(),
                name,
            )
    for path, member in members:
        yield from parameters(member, prefix + "".join(f"{step}." for step in path))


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
    try:
        changed = _SPEC.validate_python(tree).resolved(shape)
    except ValidationError as error:
        raise InvalidInputError(
            "invalid_spec", error.errors()[0]["msg"] + "."
        ) from None
    if changed.fits() > MAX_TOTAL_FITS:
        detail = f"That trains over {MAX_TOTAL_FITS:,} learners, which is the limit."
        raise InvalidInputError("invalid_spec", detail)
    return changed


def takes_whole_numbers(spec: Node, path: str, low: float, shape: Shape) -> bool:
    """Whether the parameter refuses the fractions just above `low`."""
    try:
        with_values(spec, {path: low + 1e-6}, shape)
    except InvalidInputError:
        return True
    return False


def check_space(space: Space, spec: Node, shape: Shape, loc: Location) -> None:
    paths = [path for path, _, _ in parameters(spec.resolved(shape))]
    for path, dimension in space.items():
        if path not in paths:
            detail = f"'{path}' is no parameter of 'estimator'. {suggest(path, paths)}"
            raise InvalidInputError("invalid_spec", detail, (*loc, path))
        for value in _telling_values(spec, path, dimension, shape):
            try:
                with_values(spec, {path: value}, shape)
            except InvalidInputError as error:
                detail = f"'{path}' cannot be {value!r}. {error.detail}"
                raise InvalidInputError("invalid_spec", detail, (*loc, path)) from None


def _telling_values(
    spec: Node, path: str, dimension: Dimension, shape: Shape
) -> list[Value]:
    """If these all suit the parameter, then so does the whole dimension."""
    low, high = dimension.low, dimension.high
    if low is None or high is None:
        return dimension.choices or []
    if takes_whole_numbers(spec, path, low, shape):
        return [low, high]
    return [
        low,
        high,
        high - min(high - low, 1) / 2,
    ]  # Shares must not run into counts.


def default_space(spec: Node, shape: Shape) -> dict[str, Dimension]:
    """The usual ranges of the main parameters, less those that were given."""
    given = {
        path for path, node, name in parameters(spec) if name in node.model_fields_set
    }
    space = {}
    for path, node, name in parameters(spec.resolved(shape)):
        usual = _usual(shape).get(dict(node).get("type", ""), {})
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
