"""Checking that a job's whole model can keep the directions that `monotone` names."""

from collections.abc import Collection, Mapping, Sequence

from app.errors import InvalidInputError, Location
from app.ml.recipe.columns import Columns, named
from app.spec.node import Node


def check_monotone(
    asked: Mapping[str, int],
    columns: Columns,
    quantities: Collection[str],
    spec: Node,
    classes: Sequence[object] | None,
) -> None:
    """`quantities` are the features that are read as numbers."""
    if not any(asked.values()):
        return
    if classes and len(classes) > 2:
        detail = (
            f"'monotone' needs numbers or two classes, and there are {len(classes)}."
        )
        raise InvalidInputError("invalid_option", detail, ("monotone",))
    for name, sign in asked.items():
        named(columns, name, "monotone", name)
        if sign and name not in quantities:
            detail = f"'monotone' names '{name}', which is not a numeric feature."
            raise InvalidInputError("invalid_option", detail, ("monotone", name))
    _check_spec(spec, ("spec",))


def _check_spec(node: Node, loc: Location) -> None:
    if not node.keeps_monotone:
        detail = (
            f"{node.named_at(loc)} cannot guarantee 'monotone'. Use "
            "'gradient_boosting' or 'xgboost', alone or within 'bagging', 'voting' or "
            "'tune'."
        )
        raise InvalidInputError("invalid_spec", detail, loc)
    for path, member in node.members():
        _check_spec(member, loc + path)
