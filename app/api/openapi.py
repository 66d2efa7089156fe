"""Completes FastAPI's OpenAPI document with keys, problems and hand-parsed bodies."""

from typing import Any

from app.api import examples, problems
from app.api.access import role_of
from app.api.formats import ANY_FILE, FILE_TYPES, FORM, JSON
from app.api.protocol_schemas import InferRequest, InvocationRequest, ProtocolError
from app.api.read_options import AS_TEXT
from app.api.schemas import PredictRequest

Json = dict[str, Any]

BINARY: Json = {"type": "string", "format": "binary"}

_UPLOAD = {
    "title": "DatasetUpload",
    "type": "object",
    "required": ["file"],
    "additionalProperties": False,
    "properties": {
        "file": BINARY
        | {
            "description": "CSV or other delimited text, Parquet, Arrow, xlsx, xls, "
            "ods, JSON or JSON Lines. It may be compressed."
        },
        "name": {"type": "string", "description": "By default the file's name."},
        "options": {
            "type": "string",
            "description": AS_TEXT,
            "examples": ['{"delimiter": ";", "types": {"zip": "category"}}'],
        },
    },
}
_PROBLEMS = {
    "400": "The body cannot be parsed.",
    "401": "The key is missing, unknown or revoked.",
    "403": "The key's role does not allow this.",
    "404": "The workspace holds no such thing.",
    "409": "Something else must be done first.",
    "413": "The request is past a limit.",
    "415": "The body's media type or coding is not one that this route reads.",
    "422": "A field, column or value cannot be used.",
    "429": "The workspace has too many jobs waiting.",
    "503": "The database or the store cannot be reached, or the workers are cold.",
    "507": "The disk is full.",
}


def schema_ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def request_body(schemas: dict[str, Json]) -> Json:
    """The `openapi_extra` of a route that reads its own body, by media type."""
    content = {media_type: {"schema": schema} for media_type, schema in schemas.items()}
    return {"requestBody": {"required": True, "content": content}}


def rows_body(schema: str) -> Json:
    """`request_body` for rows in JSON or in a table.

    Client generators refuse the tables' own media types, so those are only described.
    """
    extra = request_body(
        {JSON: schema_ref(schema), ANY_FILE: BINARY, FORM: schema_ref("DatasetUpload")}
    )
    extra["requestBody"]["description"] = (
        "JSON, or a table: bare, or in the form that an upload takes. A bare table may "
        f"be sent as {', '.join(FILE_TYPES)}."
    )
    return extra


def complete(document: Json) -> Json:
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schemas = components["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas["DatasetUpload"] = _UPLOAD
    for model in (
        PredictRequest,
        InferRequest,
        InvocationRequest,
        ProtocolError,
        problems.Problem,
    ):
        schema = model.model_json_schema(ref_template=schema_ref("{model}")["$ref"])
        schemas |= schema.pop("$defs", {}) | {model.__name__: schema}

    for path, operations in document["paths"].items():
        content = {problems.MEDIA_TYPE: {"schema": schema_ref("Problem")}}
        if path.startswith("/v2"):
            content = {JSON: {"schema": schema_ref("ProtocolError")}}
        for method, operation in operations.items():
            role = operation["x-role"] = role_of(method.upper(), operation)
            operation["security"] = [] if role == "public" else [{"key": []}]
            for status in _statuses(path, method, operation):
                problem = {"description": _PROBLEMS[status], "content": content}
                operation["responses"][status] = problem
            _add_examples(path, operation)
    for name, example in examples.RESPONSES.items():
        schemas[name]["examples"] = [example]
    return document


def _add_examples(path: str, operation: Json) -> None:
    for parameter in operation.get("parameters", ()):
        name = parameter["name"]
        prefix = "".join(path.partition(f"{{{name}}}")[:2])
        by_path = examples.PATH_PARAMETERS if parameter["in"] == "path" else {}
        if example := by_path.get(prefix) or examples.PARAMETERS.get(name):
            parameter["example"] = example
    if example := examples.REQUESTS.get(operation["operationId"]):
        operation["requestBody"]["content"][JSON]["example"] = example
    if path == "/metrics":
        operation["responses"]["200"]["content"]["text/plain"]["example"] = (
            examples.METRICS
        )


def _statuses(path: str, method: str, operation: Json) -> list[str]:
    if operation["x-role"] == "public":
        return ["503"]
    statuses = ["401", "403", "422", "503"]
    if "{" in path or method != "get":
        statuses += ["404"]
    if method != "get":
        statuses += ["409", "507"]
    if "requestBody" in operation:
        statuses += ["400", "413", "415"]
    if "202" in operation["responses"]:
        statuses += ["429"]
    return sorted(statuses)
