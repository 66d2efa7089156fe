"""Checks the `options` that say how to read a file, wherever they are sent."""

from typing import Annotated, Any

import orjson
from fastapi import Depends, Query
from pydantic import BeforeValidator, ValidationError

from app.api.problems import body_error
from app.errors import InvalidInputError
from app.services.names import DisplayName
from app.spec.base import Strict
from app.tabular.options import ReadOptions

AS_TEXT = "A ReadOptions object, as JSON text."


class _StrictOptions(Strict, ReadOptions, frozen=True):
    pass


def _with_suggestions(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return _StrictOptions.model_validate(given).model_dump(exclude_unset=True)


class DatasetRequest(Strict):
    """How to read a file as a dataset, and what to call that."""

    options: Annotated[ReadOptions, BeforeValidator(_with_suggestions)] = ReadOptions()
    name: DisplayName | None = None


def parse_fields(options: str | bytearray | None, name: str = "") -> DatasetRequest:
    """From the text of a form's fields, or of a query's."""
    try:
        fields = {"name": name or None, "options": orjson.loads(options or "{}")}
    except orjson.JSONDecodeError as error:
        detail = f"'options' is not JSON: {error}."
        raise InvalidInputError("invalid_request", detail, ("options",)) from None
    try:
        return DatasetRequest.model_validate(fields)
    except ValidationError as error:
        raise body_error(error, fields) from None


async def _options_in_query(
    options: Annotated[
        str | None,
        Query(description=f"How to read a table, as for an upload. {AS_TEXT}"),
    ] = None,
) -> ReadOptions | None:
    given = parse_fields(options).options if options else None
    return None if given == ReadOptions() else given


# None unless they say something.
QueryOptions = Annotated[ReadOptions | None, Depends(_options_in_query)]
