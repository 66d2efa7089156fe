"""What Covey tells a caller when something is wrong, or worth knowing."""

from pydantic import BaseModel, Field

Location = tuple[str | int, ...]


class CoveyError(Exception):
    """A failure that the caller can act on.

    `code` is stable, `detail` names the cause and the remedy, and `loc` is the path
    to the request field at fault, if there is one.
    """

    def __init__(self, code: str, detail: str, loc: Location = ()) -> None:
        # All three go into `args`, so that the error survives a trip between processes.
        super().__init__(code, detail, loc)
        self.code = code
        self.detail = detail
        self.loc = loc

    def __str__(self) -> str:
        return self.detail


class InvalidInputError(CoveyError):
    """A request, file or value cannot be used as it is."""


class TooLargeError(CoveyError):
    """A body or file holds more bytes than its limit allows."""


class HeadTooLargeError(CoveyError):
    """A request's URL and headers hold more bytes than their limit allows."""


class RequestTimeoutError(CoveyError):
    """The client has stopped in the middle of its request."""


class MalformedError(CoveyError):
    """A body cannot be parsed at all."""


class UnsupportedTypeError(CoveyError):
    """A body is of a media type that its route does not read."""


class UnauthorizedError(CoveyError):
    """The request carries no valid key."""


class ForbiddenError(CoveyError):
    """The key's role does not allow the request."""


class NotFoundError(CoveyError):
    """The caller's workspace holds no such thing."""


class ConflictError(CoveyError):
    """The request is valid, but conflicts with the current state."""


class QueueFullError(CoveyError):
    """The workspace has as many jobs waiting, or requests open, as it may."""


class UnavailableError(CoveyError):
    """The database or the object store cannot be reached."""


class DiskFullError(CoveyError):
    """There is no room left to write."""


class FileMissingError(CoveyError):
    """A stored file has just been deleted with its owner, or else has been lost."""


class Notice(BaseModel, frozen=True):
    """Something worth knowing about a result that is nonetheless right."""

    code: str = Field(description="A stable name for this kind of warning.")
    message: str
    column: str | None = Field(default=None, description="The column concerned.")
