"""Lets a running Dask task learn that it has been cancelled.

Dask cannot interrupt a thread. When a task's client cancels it or dies, the worker only
changes the task's state, so the task has to poll for that.
"""

from typing import Any

from distributed import WorkerPlugin

_cancelled: set[object] = set()


class CancellationPlugin(WorkerPlugin):
    """Records which of a worker's running tasks are no longer wanted."""

    name = "covey-cancellation"
    idempotent = True

    def transition(self, key: object, start: str, finish: str, **_: Any) -> None:
        if start == "executing" and finish == "released":
            _cancelled.add(key)
        elif finish != "released":  # Its thread has ended, or it is wanted again.
            _cancelled.discard(key)


def is_cancelled(key: object) -> bool:
    return key in _cancelled
