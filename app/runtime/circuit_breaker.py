"""Makes calls to a service fail at once while it is known not to answer."""

import threading
from collections.abc import Callable
from time import monotonic

from app.errors import UnavailableError

# Callers share a probe that is under way, or is no older than this.
_PROBE_EVERY_S = 0.5
# The one call that starts a probe waits this long for news that the service is back.
_RECOVERY_S = 2


class CircuitBreaker:
    """Only `answers`, a probe with a deadline of its own, closes an open circuit.

    It runs on another thread, so that no caller pays for finding the service silent.
    """

    def __init__(self, answers: Callable[[], bool], code: str, detail: str) -> None:
        self._answers = answers
        self._problem = (code, detail)
        self._open = False
        self._lock = threading.Lock()
        self._probe = threading.Thread()
        self._probed_at = -_PROBE_EVERY_S

    def trip(self) -> UnavailableError:
        """Open the circuit, and give the error to raise."""
        self._open = True
        return UnavailableError(*self._problem)

    def admit(self) -> None:
        """Raise UnavailableError if the circuit is open, and stays so when probed."""
        if self._open:
            earlier, probe = self._probe, self._current_probe()
            patience_s = _PROBE_EVERY_S if probe is earlier else _RECOVERY_S
            probe.join(self._probed_at + patience_s - monotonic())
        self.require_closed()

    def require_closed(self) -> None:
        """For a call that was admitted and then queued. Others queue behind it."""
        if self._open:
            raise UnavailableError(*self._problem)

    def is_alive(self) -> bool:
        """For a call that is slow: whether the service still answers others."""
        if not self._open:
            self._current_probe().join()
        return not self._open

    def _current_probe(self) -> threading.Thread:
        with self._lock:
            is_stale = monotonic() >= self._probed_at + _PROBE_EVERY_S
            if is_stale and not self._probe.is_alive():
                self._probed_at = monotonic()
                self._probe = threading.Thread(
                    target=self._run_probe, name="probe", daemon=True
                )
                self._probe.start()
            return self._probe

    def _run_probe(self) -> None:
        self._open = not self._answers()
