"""Stands in for a worker process, which takes seconds to start. The test is its task.

`tests/jobs/worker/test_child.py` holds the real process to the same messages.
"""

import queue

from app.jobs.contracts.messages import Ready
from app.jobs.worker.child import ChildDiedError

PATIENCE_S = 20


class ScriptedChild:
    """Has `ChildProcess`'s interface; then `next_message`, `reply` and `crash`."""

    def __init__(self):
        self.alive, self.memory = True, 0
        self._from_parent, self._to_parent = queue.SimpleQueue(), queue.SimpleQueue()

    def send(self, message):
        self._from_parent.put(message)

    def receive(self, timeout):
        try:
            message = self._to_parent.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(message, ChildDiedError):
            self.kill()
            raise message
        return message

    def memory_bytes(self):
        return self.memory

    def kill(self):
        self.alive = False

    def next_message(self):
        return self._from_parent.get(timeout=PATIENCE_S)

    def reply(self, message):
        self._to_parent.put(message)

    def crash(self):
        self.reply(ChildDiedError("crashed (exit code 1)"))


class Children:
    """Takes the place of `ChildProcess` in a slot. `next` gives each one it starts."""

    def __init__(self):
        self._started = queue.SimpleQueue()

    def __call__(self, settings, threads):
        self._started.put(child := ScriptedChild())
        return child

    def next(self, ready=True):
        child = self._started.get(timeout=PATIENCE_S)
        if ready:
            child.reply(Ready())
        return child
