"""The kinds of value that spec parameters take."""

from contextlib import suppress
from math import ceil
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BeforeValidator,
    FailFast,
    Field,
    PlainValidator,
    SerializeAsAny,
    WithJsonSchema,
)
from pydantic_core import PydanticCustomError

from app.limits import MAX_MEMBERS

Label = bool | int | float | str

# These stop at their first wrong item. With `type`, each would get a schema's name.
_Item = TypeVar("_Item")
Items = Annotated[list[_Item], FailFast()]
ByName = Annotated[dict[str, _Item], FailFast()]

# Native libraries take 32-bit integers, and XGBoost takes 32-bit floats.
_LARGEST_COUNT = 2**31 - 1
_LARGEST_PENALTY = 1e30


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise PydanticCustomError("number_type", "Must be a number")
    return value


_NUMERIC = BeforeValidator(_not_boolean)
Whole = Annotated[int, Field(ge=0, le=_LARGEST_COUNT), _NUMERIC]
Count = Annotated[int, Field(ge=1, le=_LARGEST_COUNT), _NUMERIC]
Several = Annotated[int, Field(ge=2, le=_LARGEST_COUNT), _NUMERIC]
Members = Annotated[int, Field(ge=1, le=MAX_MEMBERS), _NUMERIC]
Folds = Annotated[int, Field(ge=2, le=100), _NUMERIC]
Seed = Annotated[int, Field(ge=0, le=2**53)]
Share = Annotated[float, Field(gt=0, le=1), _NUMERIC]
ProperShare = Annotated[float, Field(gt=0, lt=1), _NUMERIC]
Rate = Annotated[float, Field(gt=0, le=100), _NUMERIC]
Penalty = Annotated[float, Field(ge=0, le=_LARGEST_PENALTY), _NUMERIC]


def _amount_validator(*words: str) -> PlainValidator:
    """One message for every wrong value, where a union would give one per branch."""
    choices = "".join(f"'{word}', " for word in words)
    message = f"Must be {choices}a share up to 1, or a whole number above 1"

    def validate(value: Any) -> Any:
        if isinstance(value, str) and value in words:
            return value
        if isinstance(value, int | float) and not isinstance(value, bool):
            if 0 < value <= 1:
                return float(value)
            if 1 < value <= _LARGEST_COUNT and value == int(value):
                return int(value)
        raise PydanticCustomError("share_or_count", message)

    return PlainValidator(validate)


def _rows_validator(fewest: int) -> PlainValidator:
    message = f"Must be a share below 1, or a whole number from {fewest}"

    def validate(value: Any) -> float:
        if isinstance(value, str):
            with suppress(ValueError):
                value = float(value)
        if isinstance(value, int | float) and not isinstance(value, bool):
            if 0 < value < 1:
                return float(value)
            if fewest <= value <= _LARGEST_COUNT and value == int(value):
                return int(value)
        raise PydanticCustomError("share_or_count", message)

    return PlainValidator(validate)


_POSITIVE = {"type": "number", "exclusiveMinimum": 0, "maximum": _LARGEST_COUNT}
_RULES = ("sqrt", "log2", "auto")

# JSON cannot tell 1 from 1.0, so both mean "all".
Amount = Annotated[
    float, _amount_validator(), SerializeAsAny(), WithJsonSchema(_POSITIVE)
]
# Here 1 is one row.
LeafRows = Annotated[
    float, _rows_validator(1), SerializeAsAny(), WithJsonSchema(_POSITIVE)
]
SplitRows = Annotated[
    float, _rows_validator(2), SerializeAsAny(), WithJsonSchema(_POSITIVE)
]
FeatureAmount = Annotated[
    float | Literal["sqrt", "log2", "auto"],
    _amount_validator(*_RULES),
    SerializeAsAny(),
    WithJsonSchema({"anyOf": [_POSITIVE, {"type": "string", "enum": list(_RULES)}]}),
]


def label_text(label: Label) -> str:
    """A class label as it appears in messages and column names: `true`, `3`, `yes`."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def rows_of(amount: float, total: int) -> int:
    """A least number of rows. A share is rounded up, as in scikit-learn."""
    return int(amount) if amount >= 1 else ceil(amount * total)


def count_of(amount: float | str | None, total: int) -> int:
    """How many of `total` things an amount stands for: at least one, at most all."""
    if amount is None:
        return total
    if isinstance(amount, str):
        count = total.bit_length() - 1 if amount == "log2" else int(total**0.5)
    else:
        # The small addend keeps 0.29 of 100 from rounding down to 28.
        count = int(amount * total + 1e-9) if amount <= 1 else int(amount)
    return min(max(count, 1), total)
