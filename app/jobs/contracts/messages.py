"""The messages on the pipe between a slot and its worker process.

The process opens with `Ready`. It answers each `RunTask` with any number of `Progress`,
and then with exactly one `TaskOutput`, `Failure` or `RetryableFailure`.
"""

from dataclasses import dataclass

from pydantic import BaseModel

from app.jobs.contracts.payloads import EncodedPayload


@dataclass(frozen=True)
class Ready:
    """Libraries and kernels are loaded."""


@dataclass(frozen=True)
class RunTask:
    job_id: str
    payload: EncodedPayload
    folder: str


@dataclass(frozen=True)
class Stop:
    """Give up the running task at its next report of progress."""


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str


class Failure(BaseModel, frozen=True):
    """Why a job failed."""

    code: str
    message: str


@dataclass(frozen=True)
class RetryableFailure:
    """A failure that is no fault of the job's, so another attempt may succeed."""

    failure: Failure
