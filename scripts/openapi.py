"""Prints the OpenAPI document. `make openapi` keeps it in openapi.json."""

import json

from app.main import app

print(json.dumps(app.api.openapi(), indent=1))
