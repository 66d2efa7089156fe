"""Choosing a job's validation method, from its spec and its table."""

from collections.abc import Sequence

from app.errors import InvalidInputError, Notice
from app.ml.recipe.options import Validation
from app.ml.recipe.summary import Inferred, ValidationUsed
from app.spec.bags import enough_out_of_bag, members_out_of_bag
from app.spec.node import Node
from app.spec.search import AutoSpec, TuneSpec

# Above this, a holdout has enough rows to measure with, at a quarter of the cost.
_MOST_ROWS_FOR_FOLDS = 10_000
# One period can be unusual however many rows it has, so a time always gets folds.
_FORWARD_FOLDS_OF_LARGE_TABLE = 3


def choose_validation(
    asked: Validation, spec: Node, rows: int, often_tied: bool
) -> ValidationUsed:
    """`often_tied` says that many rows of classes have equal features."""
    independent = asked.group is None and asked.time is None
    out_of_bag = members_out_of_bag(spec, rows) if independent else 0.0
    method = asked.implied_method
    if method == "oob" and not out_of_bag:
        reason = (
            "it needs bagging or a forest whose members leave rows out"
            if independent
            else "its random draws cannot honour 'group' or 'time'"
        )
        detail = (
            f"Validation by 'oob' cannot be used: {reason}. Use 'kfold' or 'holdout'."
        )
        raise InvalidInputError("invalid_validation", detail, ("validation", "method"))
    if method == "kfold" and asked.folds > rows:
        detail = f"'folds' is {asked.folds}, but the data has only {rows} rows."
        raise InvalidInputError("invalid_validation", detail, ("validation", "folds"))
    is_sound = out_of_bag and enough_out_of_bag(spec, rows) and not often_tied
    if method == "auto" and is_sound:
        asked = asked.model_copy(update={"method": "oob"})
    used = by_splits(asked, (), spec, rows)
    return used.model_copy(update={"infer": asked.infer and independent})


def without_out_of_bag(asked: Validation, rows: int) -> tuple[Validation, list[Notice]]:
    """For a bag of which no row is truly out: the same, but by splits."""
    if asked.implied_method not in ("auto", "oob"):
        return asked, []
    usual = by_splits(asked.model_copy(update={"method": "auto"}), (), None, rows)
    message = (
        "The members share features that were learnt from all rows' targets, so 'oob' "
        f"would flatter them. The metrics come from '{usual.method}' instead."
    )
    return (
        asked.model_copy(update={"method": usual.method, "folds": usual.folds}),
        [Notice(code="no_out_of_bag", message=message)] * (asked.method == "oob"),
    )


def by_splits(
    asked: Validation, inferred: Sequence[Inferred], spec: Node | None, rows: int
) -> ValidationUsed:
    """The validation that also honours `inferred`. `spec` matters for a search."""
    fields = asked.model_dump() | {"inferred": inferred}
    fields |= {each.kind: each.column for each in inferred if each.column is not None}
    method, is_large = asked.implied_method, rows > _MOST_ROWS_FOR_FOLDS
    if method == "auto" and fields["time"] is not None:
        method = "kfold"
        fields["folds"] = _FORWARD_FOLDS_OF_LARGE_TABLE if is_large else asked.folds
    elif method == "auto" and isinstance(spec, AutoSpec):
        method = "kfold"
    elif method == "auto":
        # In `tune`, each fold would need a search of its own.
        method = "holdout" if is_large or isinstance(spec, TuneSpec) else "kfold"
    return ValidationUsed.model_validate(fields | {"method": method})
