"""The transactions in the life of one attempt at a job."""

import logging

from app.db import datasets, folders, jobs, models, monitors, queue, traffic
from app.db.database import Connection
from app.db.queue import Attempt
from app.db.repository import now
from app.errors import CoveyError
from app.jobs.contracts.messages import Failure, Progress, RetryableFailure
from app.jobs.contracts.payloads import (
    BatchTraffic,
    EncodedPayload,
    NewModel,
    TaskOutput,
)
from app.monitoring.kept_files import JOB_SUFFIX
from app.services.backend import Backend
from app.services.monitoring import alerts
from app.services.postponed import PostponedAttempts, is_postponed

log = logging.getLogger(__name__)

_LOST = Failure(
    code="worker_lost",
    message="The job's server stopped answering. Submit the job again.",
)


class Attempts:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._postponed = PostponedAttempts(backend)

    def starved(self) -> set[str]:
        """The id of the next job of each workspace that has none running."""
        with self.backend.database.reading() as connection:
            return queue.starved(connection)

    def claim(
        self, *, only_starved: bool = False
    ) -> tuple[Attempt, EncodedPayload] | None:
        lease_s = self.backend.settings.job_lease_s
        with self.backend.database.writing() as connection:
            found = queue.claim(connection, lease_s, only_starved=only_starved)
            if found and found[1].kind == "batch_prediction":
                folders.mark_orphaned(connection, found[0].token + JOB_SUFFIX)
        return found

    def renew(self, attempt: Attempt, progress: Progress) -> bool:
        """Extend the lease and save progress. False if the attempt has lost its job."""
        lease_s = self.backend.settings.job_lease_s
        with self.backend.database.writing() as connection:
            return queue.renew(connection, attempt, lease_s, progress)

    def finish(
        self, attempt: Attempt, result: TaskOutput | Failure | RetryableFailure | None
    ) -> bool:
        """Record how an attempt ended, and say whether it still owned its job.

        None requeues it, uncounted. It is safe to repeat this when unsure
        whether it was committed.
        """
        registered = False
        with self.backend.database.writing(attempt.workspace) as connection:
            if isinstance(result, TaskOutput):
                owned = _register(connection, attempt, result)
                registered = _is_registered(connection, attempt, result)
            elif isinstance(result, Failure):
                owned = queue.fail(connection, attempt, result)
            elif result is None:
                owned = queue.requeue(connection, attempt, uncounted=True)
            elif result.failure.code == "disk_full":
                owned = self._postponed.add(connection, attempt)
            else:
                owned = self._retry(connection, attempt, result.failure)
        if not registered:
            self.backend.discard(attempt.token)
        return owned or registered

    def store_is_writable(self) -> bool:
        """False during an outage that would make any job fail."""
        try:
            self.backend.store.check_writable()
        except (CoveyError, OSError) as error:
            log.warning("Jobs are waiting for the store: %s", error)
            return False
        return True

    def requeue_expired(self) -> None:
        """Requeue the jobs whose leases have expired, or fail those out of attempts.

        Also requeues the postponed jobs for which there may now be room.
        """
        with self.backend.database.writing() as connection:
            self._postponed.requeue_or_renew(connection)
            for attempt in queue.expired(connection):
                log.warning("A lease ran out", extra={"job_id": attempt.job_id})
                if is_postponed(connection, attempt):
                    queue.requeue(connection, attempt, uncounted=True)
                else:
                    self._retry(connection, attempt, _LOST)

    def _retry(
        self, connection: Connection, attempt: Attempt, failure: Failure
    ) -> bool:
        if attempt.number < self.backend.settings.job_attempts:
            return queue.requeue(connection, attempt, uncounted=False)
        message = f"{failure.message} That was its attempt number {attempt.number}."
        last = Failure(code=failure.code, message=message)
        return queue.fail(connection, attempt, last)


def _register(connection: Connection, attempt: Attempt, output: TaskOutput) -> bool:
    if not queue.lock_if_owned(connection, attempt):
        return False
    product = output.product
    if isinstance(product, NewModel):
        models.add(connection, attempt.workspace, attempt.dataset_id, product)
    elif product is not None:
        datasets.add(connection, attempt.workspace, product)
    if output.traffic is not None:
        _add_traffic(connection, attempt, output.traffic)
    model_id = product.id if isinstance(product, NewModel) else None
    return queue.succeed(connection, attempt, output.result, model_id)


def _add_traffic(connection: Connection, attempt: Attempt, new: BatchTraffic) -> None:
    """With the job's end, so that a batch counts once however often it was tried."""
    model_id = jobs.get(connection, attempt.workspace, attempt.job_id).model_id
    model = monitors.version(connection, model_id or "")
    assert model is not None, "A job's model cannot be deleted."
    alerts.add_counts(connection, model, new.tally, new.baseline, now(), attempt.token)
    if new.kept is not None:
        folder = attempt.token + JOB_SUFFIX
        traffic.add_file(
            connection,
            traffic.new_file(folder, model.workspace, model.id, new.kept, now()),
        )


def _is_registered(
    connection: Connection, attempt: Attempt, output: TaskOutput
) -> bool:
    """Whether the attempt's folder has an owner, by this commit or an earlier one."""
    if (product := output.product) is None:
        return False
    exists = models.exists if isinstance(product, NewModel) else datasets.exists
    return exists(connection, attempt.workspace, product.id)
