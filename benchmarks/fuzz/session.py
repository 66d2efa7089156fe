"""Sends a fuzz's requests, counts their answers, and tells which are failures."""

import json
from collections import Counter
from random import Random
from typing import Any

import httpx

from benchmarks.fuzz.tables import FEATURES, jsonable, plain_table
from benchmarks.harness import Client

# By name and target: two classes, three, and a number.
MODELS = {
    "churn": {"type": "random_forest", "n_estimators": 5},
    "grade": {"type": "linear"},
    "value": {"type": "gradient_boosting", "n_estimators": 5},
}
_HANG_S = 60


class FuzzError(Exception):
    """A 5xx, a dropped connection, a hang, or JSON that does not parse."""


class Session:
    """Adds a dataset and `MODELS` to the client's workspace, which should be new."""

    def __init__(self, covey: Client) -> None:
        self._covey = covey
        self.kind = ""
        self.counts: Counter[tuple[str, str, int]] = Counter()  # kind, step, status
        table = json.dumps(jsonable(plain_table(Random(0), 200)))
        dataset = covey.upload(table, "table.json", types={"note": "text"})
        self.dataset_id: str = dataset["id"]
        for name, spec in MODELS.items():
            covey.train(dataset, name, spec, name=name, features=FEATURES)
            keep = {"id_column": FEATURES[0], "keep_rows": 0.5}
            covey.call("PUT", f"/v1/models/{name}@1/monitor", keep)

    def post(
        self,
        step: str,
        path: str,
        body: bytes,
        content_type: str | bytes,
        headers: dict[str, Any] | None = None,
        query: dict[str, str] | None = None,
    ) -> httpx.Response:
        headers = {"content-type": content_type, **(headers or {})}
        return self.send(
            step, "POST", path, content=body, headers=headers, params=query
        )

    def send(self, step: str, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            answer = self._covey.request(method, path, timeout=_HANG_S, **options)
            self.counts[self.kind, step, answer.status_code] += 1
            if answer.content and "json" in answer.headers.get("content-type", ""):
                answer.json()
        except (httpx.TransportError, ValueError) as error:
            raise FuzzError(f"{method} {path}: {error!r}") from None
        if answer.is_server_error:
            raise FuzzError(f"{method} {path}: {answer.status_code} {answer.text}")
        return answer
