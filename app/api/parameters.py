"""Reads from an endpoint's signature which query parameters and body it takes."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeAliasType, get_args, get_origin

from fastapi import Request, params
from pydantic import BaseModel

type _Source = Literal["path_or_query", "body", "other"]


@dataclass(frozen=True)
class EndpointParameters:
    query_names: frozenset[str]
    body_type: Any  # None unless it takes JSON

    @classmethod
    def of(cls, endpoint: Callable[..., Any], path: str) -> Self:
        """By FastAPI's rules, for parameters declared with `Annotated`, unaliased."""
        sources = list(_sources(endpoint))
        names = {name for name, source, _ in sources if source == "path_or_query"}
        return cls(
            frozenset(names - set(re.findall(r"{(\w+)", path))),
            next((kind for _, source, kind in sources if source == "body"), None),
        )


def _sources(function: Callable[..., Any]) -> Iterator[tuple[str, _Source, Any]]:
    """Each parameter of `function` and of its dependencies: name, source and type."""
    for name, parameter in inspect.signature(function).parameters.items():
        hint = parameter.annotation
        hint = hint.__value__ if isinstance(hint, TypeAliasType) else hint
        kind, *markers = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        match markers[-1] if markers else None:
            case params.Depends(dependency=dependency) if dependency:
                yield from _sources(dependency)
            case params.Body():
                yield name, "body", kind
            case params.Header():
                yield name, "other", kind
            case _ if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield name, "body", kind
            case _:
                yield name, "other" if kind is Request else "path_or_query", kind
