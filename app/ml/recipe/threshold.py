"""The forms that a job's `threshold` takes."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from app.ml.metrics.registry import THRESHOLD_METRICS, ThresholdMetricName
from app.spec.base import Strict, suggest
from app.spec.values import Share

_Cost = Annotated[float, Field(gt=0, le=1e30, strict=True)]


class Costs(Strict):
    """Tune for the lowest expected cost. Only the ratio of the two matters."""

    false_positive_cost: _Cost
    false_negative_cost: _Cost


class MinPrecision(Strict):
    """Tune for the most recall at which new rows have this precision, on average."""

    min_precision: Share


class MinRecall(Strict):
    """Tune for the fewest false positives at which new rows have this recall."""

    min_recall: Share


Requirement = Costs | MinPrecision | MinRecall

_FORMS: dict[str, type[Requirement]] = {
    name: form
    for form in (Costs, MinPrecision, MinRecall)
    for name in form.model_fields
}
_KEYS = (
    "either 'false_positive_cost' and 'false_negative_cost', or 'min_precision', "
    "or 'min_recall'"
)


def _one_form(value: Any) -> Any:
    """Checks the form that was meant, where a union would complain of every form."""
    if isinstance(value, dict):
        return _requirement(value)
    if isinstance(value, Requirement):
        return value
    if isinstance(value, str) and value in THRESHOLD_METRICS:
        return value
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and 0 <= float(value) <= 1:
            return float(value)
    metrics = ", ".join(f"'{name}'" for name in THRESHOLD_METRICS)
    raise ValueError(
        f"Must be a number from 0 to 1, one of {metrics}, or an object with {_KEYS}"
    )


def _requirement(given: dict[str, Any]) -> Requirement:
    for name in given:
        if name not in _FORMS:
            raise ValueError(f"Unknown field {name[:200]!r}. {suggest(name, _FORMS)}")
    forms = {_FORMS[name] for name in given}
    if len(forms) != 1:
        raise ValueError(f"Give {_KEYS}")
    return forms.pop().model_validate(given)


Threshold = Annotated[
    Annotated[float, Field(ge=0, le=1)] | ThresholdMetricName | Requirement,
    BeforeValidator(_one_form),
]
