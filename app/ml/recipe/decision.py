"""Which class is the positive one, and how its threshold is set."""

from collections import Counter

from app.errors import InvalidInputError
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.summary import ValidationUsed
from app.ml.recipe.target import class_finder, default_positive
from app.ml.recipe.threshold import Requirement, Threshold
from app.spec.values import Label


def choose_decision(
    options: TrainingOptions, counts: Counter[Label] | None, validation: ValidationUsed
) -> tuple[Label | None, Threshold | None]:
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
    if isinstance(options.threshold, str | Requirement) and validation.method == "none":
        detail = (
            "This 'threshold' is tuned on validation's predictions, so "
            "'validation.method' cannot be 'none'. Validate, or give a number."
        )
        raise InvalidInputError("invalid_option", detail, ("threshold",))
    threshold = 0.5 if options.threshold is None else options.threshold
    if options.positive_class is None:
        return default_positive(counts), threshold
    loc = ("positive_class",)
    return class_finder(sorted(counts))(options.positive_class, loc), threshold
