"""The base of every request body: unknown fields are refused, with a suggestion."""

from collections.abc import Iterable
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from app.errors import closest_name

_NAMES_LISTED = 20


def suggest(wrong: str, names: Iterable[str]) -> str:
    """A sentence that offers the name nearest to `wrong`, or else lists the choices."""
    choices = list(names)
    if (nearest := closest_name(wrong, choices)) is not None:
        return f"Did you mean '{nearest}'?"
    listed = ", ".join(choices[:_NAMES_LISTED])
    more = ", ..." if len(choices) > _NAMES_LISTED else "."
    return f"The choices are: {listed}{more}"


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    # What other libraries call our fields, where spelling alone would not find them.
    known_elsewhere_as: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        unknown = [str(name) for name in data if name not in cls.model_fields]
        if unknown:
            errors = [cls._unknown_field(name) for name in unknown[:_NAMES_LISTED]]
            raise ValidationError.from_exception_data(cls.__name__, errors)
        return data

    @classmethod
    def _unknown_field(cls, name: str) -> InitErrorDetails:
        hint = cls.known_elsewhere_as.get(name) or suggest(name, cls.model_fields)
        error = PydanticCustomError(
            "extra_forbidden",
            "Unknown field '{name}'. {hint}",
            {"hint": hint, "name": name[:200]},
        )
        return InitErrorDetails(type=error, loc=(name,), input=name)
