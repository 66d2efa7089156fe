"""The generated code, held to openapi.json."""

import inspect
import io
import json
import re
from contextlib import closing

from benchmarks.harness import ROOT
from covey import Client, __version__
from scripts.client_code import sources
from tests.client.parts import Proxy

DOCUMENT = json.loads((ROOT / "openapi.json").read_text())


def test_the_generated_files_are_current():
    assert DOCUMENT["info"]["version"] == __version__, "Run: make openapi"
    for file, source in sources().items():
        assert file.read_text() == source, "Run: make openapi"


def test_every_route_is_reached_with_all_of_its_parameters():
    operations = [
        (verb.upper(), url, operation)
        for url, verbs in DOCUMENT["paths"].items()
        for verb, operation in verbs.items()
    ]
    with closing(Proxy("http://127.0.0.1")) as proxy, Client(proxy.url, "k") as covey:
        proxy.answer_with(200, json={})
        for verb, url, operation in operations:
            method = getattr(covey.api, operation["operationId"])
            special = {"body": {"a": 1}, "into": io.BytesIO()}
            names = inspect.signature(method).parameters
            method(**{name: special.get(name, name) for name in names})

            sent = proxy.seen.pop()
            assert (sent.method, sent.url.path) == (verb, re.sub("[{}]", "", url))
            assert bool(sent.content) == ("requestBody" in operation)
            places = {p["name"]: p["in"] for p in operation.get("parameters", ())}
            assert set(sent.url.params) == {n for n in places if places[n] == "query"}
            assert ("Idempotency-Key" in sent.headers) == ("Idempotency-Key" in places)
