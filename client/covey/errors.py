"""What the client raises, and how it passes the server's warnings on."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

_PACKAGE = (str(Path(__file__).parent / "_")[:-1],)


class CoveyError(Exception):
    """`detail` names the cause and the way out, and `code` is stable.

    A refusal also has its HTTP `status`, and in `errors` the fields at fault.
    """

    def __init__(
        self,
        detail: str,
        code: str,
        status: int | None = None,
        errors: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        # All go into `args`, so that the error survives a trip between processes.
        super().__init__(detail, code, status, errors)
        self.detail, self.code, self.status, self.errors = detail, code, status, errors

    def __str__(self) -> str:
        return self.detail


class UnreachableError(CoveyError):
    """The server did not answer, or was unavailable, for as long as it was tried."""


class JobError(CoveyError):
    """A job failed or was cancelled."""

    job_id: str


class CoveyWarning(UserWarning):
    """Something worth knowing about a result that is nonetheless right."""

    code: str
    column: str | None


def warn(
    notices: Iterable[Mapping[str, Any]], told: Iterable[Mapping[str, Any]] = ()
) -> None:
    """Warn once of each kind and column, unless `told` has that already."""
    seen = {(notice["code"], notice.get("column")) for notice in told}
    for notice in notices:
        if (kind := (notice["code"], notice.get("column"))) not in seen:
            seen.add(kind)
            warning = CoveyWarning(notice["message"])
            warning.code, warning.column = kind
            warnings.warn(warning, skip_file_prefixes=_PACKAGE)
