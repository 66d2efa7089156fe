"""What is known of a file's kind before it is opened."""

import hashlib
import io
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from app.tabular.columns import Profile
from app.tabular.options import ReadOptions

_END_BYTES = 1 << 14
_LAYOUT_OPTIONS = {
    *("encoding", "sheet", "delimiter", "quote", "escape", "unquoted_missing"),
    *("header", "header_rows", "skip_rows", "skip_footer"),
}


class EarlierFile(BaseModel, frozen=True):
    """How a model's training file was read, or the dataset that `like` names.

    Unlike options, this only settles what a new file leaves open.
    """

    options: ReadOptions = ReadOptions()
    columns: tuple[str, ...] = ()  # all of them, in the file's order
    required: tuple[str, ...] = ()  # those that the new file must have
    target: str | None = None
    digest: str | None = None

    @classmethod
    def of(cls, profile: Profile, target: str | None = None) -> Self:
        return cls(
            options=profile.options.without_typing(),
            columns=tuple(profile.file_columns),
            target=target,
            digest=profile.file_digest,
        )

    def options_for(self, source: Path | bytes, given: ReadOptions) -> ReadOptions:
        """The earlier file itself has the same rows again, unless `given` says not."""
        if given.model_dump(include=_LAYOUT_OPTIONS, exclude_none=True):
            return given
        if self.digest is None or self.digest != digest_of_ends(source):
            return given
        return given.model_copy(update=self.options.model_dump(include=_LAYOUT_OPTIONS))


NO_EARLIER_FILE = EarlierFile()


def digest_of_ends(source: Path | bytes) -> str:
    """Of a file's size and its first and last bytes, which decide its layout."""
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        start, size = file.read(_END_BYTES), file.seek(0, io.SEEK_END)
        file.seek(max(size - _END_BYTES, 0))
        return hashlib.sha256(b"%d" % size + start + file.read()).hexdigest()
