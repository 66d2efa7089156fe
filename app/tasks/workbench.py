"""All that a task gets besides its order."""

from collections.abc import Callable
from dataclasses import dataclass

from app.storage.store import Store


@dataclass(frozen=True)
class Workbench:
    store: Store
    # The one folder of the store that the task may write.
    folder: str
    threads: int
    # Takes a fraction and a stage, from any thread. Raises once the task should stop.
    report: Callable[[float, str], None]
