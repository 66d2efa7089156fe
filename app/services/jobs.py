"""Following, cancelling and deleting jobs."""

import asyncio
import re
from contextlib import suppress

from app.db import jobs, models
from app.db.jobs import JobRecord, JobStatus
from app.db.repository import Page, PageRequest
from app.db.signals import JOB_ENDED
from app.errors import ConflictError
from app.ids import MODEL_ID_PATTERN
from app.jobs.contracts.payloads import JobKind
from app.runtime.fair_limiter import FairLimiter
from app.services.backend import Backend

_POLL_S = 1


class Jobs:
    """Must be built on the event loop that will run `wait`."""

    def __init__(self, backend: Backend) -> None:
        self._database = backend.database
        self._loop = asyncio.get_running_loop()
        self._waiters: dict[asyncio.Event, str] = {}
        self._draining = False
        # Hundreds of waiters may poll at once, and each thread competes for the GIL.
        self._polls = FairLimiter(2)
        backend.database.signals.subscribe(JOB_ENDED, self._on_ended)

    def get(self, workspace: str, job_id: str) -> JobRecord:
        with self._database.reading() as connection:
            return jobs.get(connection, workspace, job_id)

    async def wait(self, workspace: str, job_id: str, seconds: float) -> JobRecord:
        """The job as soon as it has ended, or as it stands after `seconds`."""
        deadline = self._loop.time() + seconds
        woken = asyncio.Event()
        self._waiters[woken] = job_id
        try:
            while True:
                woken.clear()
                async with self._polls.holding(workspace):
                    left = 0 if self._draining else deadline - self._loop.time()
                    poll = self._if_ended if left > 0 else self.get
                    if job := await asyncio.to_thread(poll, workspace, job_id):
                        return job
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, _POLL_S)):
                        await woken.wait()
        finally:
            del self._waiters[woken]

    def drain(self) -> None:
        """Make every `wait` return at once from now on: the server is stopping."""
        self._draining = True
        self._loop.call_soon_threadsafe(self._wake, None)

    def page(
        self,
        workspace: str,
        request: PageRequest,
        status: JobStatus | None,
        kind: JobKind | None = None,
        model: str | None = None,
    ) -> Page[JobRecord]:
        """`model` is a name, for the jobs of all its versions, or any other ref."""
        wanted: dict[str, str | None] = {"status": status, "kind": kind}
        with self._database.reading() as connection:
            if model is None or re.fullmatch(MODEL_ID_PATTERN, model):
                wanted["model_id"] = model
            elif "@" not in model:
                wanted["model_name"] = model
            elif found := models.find(connection, workspace, model):
                wanted["model_id"] = found.id
            else:
                return Page([], None)
            return jobs.page(connection, workspace, request, **wanted)

    def counts(self) -> dict[tuple[str, str], int]:
        with self._database.reading() as connection:
            return jobs.count_by_status(connection)

    def cancel(self, workspace: str, job_id: str, key_name: str) -> JobRecord:
        with self._database.writing(workspace) as connection:
            jobs.cancel(connection, jobs.get(connection, workspace, job_id), key_name)
            job = jobs.get(connection, workspace, job_id)
        if job.status != "cancelled":
            detail = f"The job has already {job.status}, so it cannot be cancelled."
            raise ConflictError("job_ended", detail)
        return job

    def delete(self, workspace: str, job_id: str) -> None:
        with self._database.writing(workspace) as connection:
            job = jobs.get(connection, workspace, job_id)
            if not job.ended:
                detail = f"The job is still {job.status}. Cancel it first."
                raise ConflictError("job_unfinished", detail)
            jobs.delete(connection, job.id)

    def _if_ended(self, workspace: str, job_id: str) -> JobRecord | None:
        with self._database.reading() as connection:
            if jobs.is_unfinished(connection, workspace, job_id):
                return None
            return jobs.get(connection, workspace, job_id)

    def _on_ended(self, job_id: str) -> None:
        if self._waiters:
            self._loop.call_soon_threadsafe(self._wake, job_id)

    def _wake(self, job_id: str | None) -> None:
        for woken, awaited in self._waiters.items():
            if job_id in (None, awaited):
                woken.set()
