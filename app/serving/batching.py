"""Scores together the small requests that reach a model in one turn of the event loop.

A call of the predictor costs as much as ten rows do. No request waits for others to
come, and a row's outputs never depend on the rest of its batch.
"""

import asyncio
from asyncio import Future

from app.ml.arrays import Floats2D
from app.ml.plan.model import Model
from app.tabular.rows.reader import Rows


class Batcher:
    """Must be built and used on one event loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[Model, list[tuple[Rows, Future[Floats2D]]]] = {}

    def predict(self, model: Model, rows: Rows) -> Future[Floats2D]:
        if (waiting := self._waiting.get(model)) is None:
            waiting = self._waiting[model] = []
            self._loop.call_soon(self._score, model)
        future: Future[Floats2D] = self._loop.create_future()
        waiting.append((rows, future))
        return future

    def _score(self, model: Model) -> None:
        waiting, end = self._waiting.pop(model), 0
        try:
            joined = Rows.joined([rows for rows, _ in waiting])
            outputs = model.predict(joined.values, joined.texts)
        except Exception as error:
            for _, future in waiting:
                if not future.cancelled():
                    future.set_exception(error)
            return
        for rows, future in waiting:
            start, end = end, end + len(rows.values)
            if not future.cancelled():
                future.set_result(outputs[start:end])
