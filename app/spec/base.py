"""The base of every request body: unknown fields are refused, with a suggestion."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from app.spec.suggestions import NAMES_LISTED, suggest

__all__ = ["Foreign", "Strict", "suggest"]

# Small bodies are checked on the event loop, and a suggestion takes up to 0.3 ms.
_NAMES_SUGGESTED = 3


class Foreign(NamedTuple):
    """Another library's parameter, or its way to write a default of ours."""

    advice: str = ""
    # Values that ask for what happens anyway. They are taken as if left out.
    implied: tuple[object, ...] = ()


class Strict(BaseModel):
    """Give every list and dict `fail_fast`, or each of its items may cost an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    foreign: ClassVar[Mapping[str, Foreign]] = {}

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        foreign, fields = cls.foreign, cls.model_fields
        data = {
            name: value
            for name, value in data.items()
            if name not in foreign or value not in foreign[name].implied
        }
        if unknown := [str(name) for name in data if name not in fields]:
            errors = [
                cls._unknown_field(name, number < _NAMES_SUGGESTED)
                for number, name in enumerate(unknown[:NAMES_LISTED])
            ]
            raise ValidationError.from_exception_data(cls.__name__, errors)
        return data

    @classmethod
    def _unknown_field(cls, name: str, with_suggestion: bool) -> InitErrorDetails:
        # JSON can spell half of a surrogate pair, which no error message can hold.
        shown = name[:200].encode(errors="backslashreplace").decode()
        message = f"Unknown field '{shown}'."
        if name in cls.foreign:
            message += f" {cls.foreign[name].advice}"
        elif with_suggestion:
            message += f" {suggest(name, cls.model_fields)}"
        error = PydanticCustomError("extra_forbidden", "{text}", {"text": message})
        return InitErrorDetails(type=error, loc=(name,), input=name)
