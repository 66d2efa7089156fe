"""Plain words for what pydantic finds wrong with a request."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from app.spec.suggestions import suggest

MUST_BE = "Must be "

_MOMENT = "a date and time, such as 2027-01-31T09:00:00Z"
# By pydantic's type of error, or by that type's first word.
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite_number": "a finite number",
    "string_type": "text, in double quotes",
    "string_unicode": "valid Unicode text",
    "list_type": "a list, in square brackets",
    "tuple_type": "a list, in square brackets",
    "dict_type": "an object, in curly brackets",
    "model": "an object, in curly brackets",
    "datetime": _MOMENT,
    "timezone_aware": _MOMENT,
    "url": "a web address, such as https://example.com/path",
    "url_too_long": "at most {max_length} characters long",
    "literal_error": "{expected}",
    "greater_than": "greater than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "string_too_long": "at most {max_length} characters long",
}
_ONLY_AT_THE_ROOT = ("auto", "tune")


def plain_message(fault: Mapping[str, Any]) -> str:
    """For one of a `ValidationError`'s `errors()`."""
    kind, context = fault["type"], fault.get("ctx", {})
    if expected := _EXPECTED.get(kind) or _EXPECTED.get(kind.partition("_")[0]):
        return MUST_BE + expected.format_map({k: _text(v) for k, v in context.items()})
    match kind:
        case "missing":
            name = fault["loc"][-1]
            return f"'{name}' is required" if name != "body" else "A body is required"
        case "too_short" | "string_too_short" if context["min_length"] == 1:
            return "Cannot be empty"
        case "too_short":
            return f"Must have at least {context['min_length']:,} items"
        case "too_long":
            return f"Must have at most {context['max_length']:,} items"
        case "extra_forbidden" if not context:
            return f"Unknown field '{fault['loc'][-1]}'"
        case "union_tag_not_found":
            return f"{context['discriminator']} is required"
        case "union_tag_invalid":
            return _unknown_type(context["tag"][:200], context["expected_tags"])
    return str(fault["msg"]).removeprefix("Value error, ")


def explained(rule: str) -> WrapValidator:
    """Follows a `pattern` in an annotation, and says `rule` in place of the regex."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(rule) from None

    return WrapValidator(validate)


def _unknown_type(given: str, listed: str) -> str:
    types = [name.strip("'") for name in listed.split(", ")]
    if given in _ONLY_AT_THE_ROOT and "tree" in types:
        return f"'{given}' can only be the whole spec, and not a member of another"
    return f"There is no type '{given}'. {suggest(given, types)}"


def _text(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.16g}"
    return str(value)
