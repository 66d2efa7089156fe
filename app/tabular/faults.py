"""One refusal for everything that is wrong with a file."""

from collections.abc import Iterable, Iterator

from app.errors import InvalidInputError

MOST_FAULTS = 20


class FaultyFileError(InvalidInputError):
    """A file has faults in some of its rows or cells."""


class Faults:
    """The faults found in a file so far. Finding one again changes nothing."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[str, str]] = {}

    def __len__(self) -> int:
        return len(self._found)

    def add(self, code: str, description: str, remedy: str = "") -> None:
        """`description` names the place. Raises once there is a screenful."""
        self._found.setdefault(description, (code, remedy))
        if len(self._found) > MOST_FAULTS:
            self.check()

    def check(self) -> None:
        """Raise `FaultyFileError` if there are any. Its code is the first one's."""
        if not self._found:
            return
        listed = dict(list(self._found.items())[:MOST_FAULTS])
        codes, remedies = zip(*listed.values(), strict=True)
        more = ["There are more."] * (len(self._found) > MOST_FAULTS)
        parts = [*listed, *more, *filter(None, dict.fromkeys(remedies))]
        between = "\n" if len(listed) > 1 else " "
        raise FaultyFileError(codes[0], between.join(parts))


def until_refused[T](batches: Iterable[T], faults: Faults) -> Iterator[T]:
    """A reader's batches, without its refusal, so that the caller can add to `faults`.

    The refusal is not held back if it is a screenful already.
    """
    try:
        yield from batches
    except FaultyFileError:
        if not 0 < len(faults) <= MOST_FAULTS:
            raise
