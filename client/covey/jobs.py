"""Work that the server does in the background, and waiting for it."""

import math
import time
from typing import Any, Self

from covey import schemas
from covey.errors import CoveyError, JobError, UnreachableError, warn
from covey.progress import progress
from covey.resources import Resource, with_short_retries
from covey.routes import Routes

_POLL_S, _WATCHED_POLL_S = 30, 0.5
# A job outlives its server, so waiting gives that longer than other calls do.
_OUTAGE_S = 900


class Job(Resource[schemas.Job], schemas.JobAttributes):
    def __repr__(self) -> str:
        return f"<Job {self.kind}, {self.status}, {self.id}>"

    def refresh(self) -> Self:
        self.fields = self._api.get_job(self.id)
        return self

    def cancel(self) -> Self:
        self.fields = self._api.cancel_job(self.id)
        return self

    def delete(self) -> None:
        self._api.delete_job(self.id)

    def wait(
        self, timeout: float | None = None, *, cancel_on_interrupt: bool = False
    ) -> Self:
        """The job once it has succeeded. Raises `JobError` if it ends otherwise.

        The job goes on after a `TimeoutError`, and by default after Ctrl-C.
        """
        try:
            self._poll(time.monotonic() + (math.inf if timeout is None else timeout))
        except KeyboardInterrupt as interrupt:
            fate = self._try_to_cancel() if cancel_on_interrupt else "goes on."
            interrupt.add_note(f"The job {self.id} {fate}")
            raise
        if self.status != "succeeded":
            cancelled = {"message": "The job was cancelled.", "code": "cancelled"}
            failure = self.error or cancelled
            error = JobError(failure["message"], failure["code"])
            error.job_id = self.id
            raise error
        return self

    def _poll(self, deadline: float) -> None:
        shown = self._api.transport.shows_progress
        title = self.kind.replace("_", " ").capitalize()
        answered = time.monotonic()
        with progress(shown, title, 1) as report:
            while self.status in ("queued", "running"):
                report(self.progress, self.stage or self.status)
                left = max(deadline - time.monotonic(), 0)
                seconds = min(left, _WATCHED_POLL_S if shown else _POLL_S)
                api = Routes(self._api.transport.within(left))
                try:
                    self.fields = api.get_job(self.id, wait=seconds)
                    answered = time.monotonic()
                except UnreachableError as error:
                    if time.monotonic() > answered + _OUTAGE_S:
                        error.add_note(f"The job {self.id} may go on.")
                        raise
                    time.sleep(min(left, 1))
                if not left and self.status in ("queued", "running"):
                    raise TimeoutError(f"The job {self.id} is still {self.status}.")

    def _try_to_cancel(self) -> str:
        try:
            self.fields = with_short_retries(self._api).cancel_job(self.id)
        except CoveyError as error:
            return f"was not cancelled. {error}"
        return "is cancelled."


def result_of(api: Routes, fields: schemas.Job) -> Any:
    """The `result` that a new job comes to."""
    warn(fields["warnings"])
    result: Any = Job(api, fields).wait(cancel_on_interrupt=True).result
    warn(result.get("warnings", ()), told=fields["warnings"])
    return result
