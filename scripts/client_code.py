"""Writes the client's `schemas.py` and `routes.py` from openapi.json: `make openapi`.

General generators write a module for each schema and route, and classes that drop or
refuse a newer server's fields. A `TypedDict` is only a type, so it takes any answer.
"""

import json
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

type Json = dict[str, Any]

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "client" / "covey"

_JSON = "application/json"
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
# The client has a class for each of these, with the fields as attributes.
_RESOURCES = ("Dataset", "Job", "Model")
# These writes take no Idempotency-Key, since a repeat changes nothing.
_REPEATABLE = ("add_outcomes", "bootstrap_column")

_SCHEMAS = '''"""The API's bodies. `make openapi` writes this file from openapi.json."""

from typing import Any, Literal, NotRequired, TypedDict

from covey.files import File
'''
_ROUTES = '''"""A method for each route. `make openapi` writes it from openapi.json."""

from datetime import date
from typing import IO, Literal

from httpx import Headers

from covey import schemas
from covey.transport import Transport, path


class Routes:
    """Each method is named for its operation, and gives the answer as it was sent."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
'''


def sources() -> dict[Path, str]:
    document = json.loads((ROOT / "openapi.json").read_text())
    classes = [
        code
        for name, schema in sorted(document["components"]["schemas"].items())
        for code in _classes(name, schema)
    ]
    methods = [
        textwrap.indent(code, "    ")
        for url, operations in document["paths"].items()
        for verb, operation in operations.items()
        for code in _methods(verb.upper(), url, operation)
    ]
    return {
        PACKAGE / "schemas.py": _formatted([_SCHEMAS, *classes]),
        PACKAGE / "routes.py": _formatted([_ROUTES, *methods]),
    }


def _type(schema: Json, module: str = "") -> str:
    if "$ref" in schema:
        return module + str(schema["$ref"]).rpartition("/")[2]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(dict.fromkeys(_type(choice, module) for choice in choices))
    if "enum" in schema or "const" in schema:
        return f"Literal{schema.get('enum') or [schema['const']]}"
    match schema:
        case {"format": "binary"}:
            return "File"
        case {"type": "array"}:
            return f"list[{_type(schema.get('items', {}), module)}]"
        case {"type": "object", "additionalProperties": dict(values)}:
            return f"dict[str, {_type(values, module)}]"
        case {"type": "object"}:
            return "dict[str, Any]"
        case {"type": "null"}:
            return "None"
        case {"type": kind}:
            return _SCALARS[kind]
    return "Any"


def _classes(name: str, schema: Json) -> Iterator[str]:
    if "properties" not in schema:
        yield f"type {name} = {_type(schema)}"
        return
    types = {field: _type(each) for field, each in schema["properties"].items()}
    required = schema.get("required", ())
    lines = [f"class {name}(TypedDict{'' if required else ', total=False'}):"]
    for field, kind in types.items():
        is_marked = required and field not in required
        lines.append(f"{field}: {f'NotRequired[{kind}]' if is_marked else kind}")
    yield "\n    ".join(lines)
    if name in _RESOURCES:
        attributes = [f"{field}: {kind}" for field, kind in types.items()]
        yield "\n    ".join([f"class {name}Attributes:", *attributes])


def _methods(verb: str, url: str, operation: Json) -> Iterator[str]:
    """One that gives the answer, or one that writes it into a file, or both."""
    name = operation["operationId"]
    positional, keywords, passed = _arguments(verb, url, operation)
    summary = " ".join(operation["description"].partition("\n\n")[0].split())
    summary = "\n    ".join(textwrap.wrap(summary, 74))

    def method(name: str, result: str, call: str, *own: str) -> str:
        star = ["*"] if keywords else []
        listed = ", ".join(["self", *positional, *own, *star, *keywords])
        return f'def {name}({listed}) -> {result}:\n    """{summary}"""\n    {call}'

    def call(reader: str, *first: str) -> str:
        return f"self.transport.{reader}({', '.join([*first, *passed])})"

    [answer] = [r for status, r in operation["responses"].items() if status < "300"]
    media = answer.get("content", {})
    files = [kind for kind in media if kind != _JSON]
    if not media:
        yield method(name, "None", call("json"))
    elif files == ["text/plain"]:
        yield method(name, "str", f"return {call('text')}")
    elif _JSON not in media:
        saving = f"return {call('save', 'into', repr('*/*'))}"
        yield method(name, "Headers", saving, "into: IO[bytes]")
    else:
        result = _type(media[_JSON]["schema"], "schemas.")
        yield method(name, result, f"return {call('json')}")
        if files:
            saving = f"return {call('save', 'into', 'accept')}"
            own = ("into: IO[bytes]", "accept: str")
            yield method(f"{name}_into", "Headers", saving, *own)


def _arguments(
    verb: str, url: str, operation: Json
) -> tuple[list[str], list[str], list[str]]:
    """A method's positional and keyword parameters, and what it gives the transport."""
    positional, keywords, parts, query, rest = [], [], [], [], []
    for parameter in operation.get("parameters", ()):
        name, schema = parameter["name"], parameter["schema"]
        kind = _type(schema, "schemas.").removesuffix(" | None")
        kind += " | date" if '"date-time"' in json.dumps(schema) else ""
        if parameter["in"] == "path":
            positional.append(f"{name}: {kind}")
            parts.append(f"{name}={name}")
        elif parameter["in"] == "query":
            optional = "" if parameter.get("required") else " | None = None"
            keywords.append(f"{name}: {kind}{optional}")
            query.append(f"{name!r}: {name}")
        else:
            assert name == "Idempotency-Key", f"The client cannot send {name}."
            keywords.append("idempotency_key: str | None = None")
            rest.append("once=idempotency_key or True")
    if body := operation.get("requestBody"):
        kinds = [_type(each["schema"], "schemas.") for each in body["content"].values()]
        # A bare file is the same as a form that holds one.
        kind = " | ".join(kind for kind in kinds if kind != "File")
        positional.append(f"body: {kind}{'' if body.get('required') else ' = None'}")
        rest.insert(0, "body=body")
    if query:
        rest.insert(0, f"query={{{', '.join(query)}}}")
    if not _may_repeat(verb, operation):
        rest.append("repeat=False")
    elif operation["operationId"] == "delete_model":  # Or it takes the next one too.
        rest.append('repeat=not ref.endswith("@latest")')
    target = f"path({url!r}, {', '.join(parts)})" if parts else repr(url)
    return positional, keywords, [repr(verb), target, *rest]


def _may_repeat(verb: str, operation: Json) -> bool:
    """Whether it is sent again after a failure that leaves open if it was done."""
    if operation["x-role"] == "public":  # A probe's failure is its answer.
        return False
    return (
        verb != "POST"
        or operation["x-role"] == "predict"
        or operation["operationId"] in _REPEATABLE
        or any(each["in"] == "header" for each in operation.get("parameters", ()))
    )


def _formatted(blocks: list[str]) -> str:
    ruff = [sys.executable, "-m", "ruff", "format", "-"]
    return subprocess.check_output(ruff, input="\n\n".join(blocks), text=True, cwd=ROOT)


if __name__ == "__main__":
    for file, source in sources().items():
        file.write_text(source)
