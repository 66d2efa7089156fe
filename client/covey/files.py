"""Files to send, which a retry can read again, and files to write."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeIs

type FileLike = str | os.PathLike[str] | IO[Any]


@dataclass(frozen=True)
class File:
    """`content` is seekable, and is sent from its start."""

    name: str
    content: IO[bytes]

    @property
    def size(self) -> int:
        return self.content.seek(0, os.SEEK_END)


def is_file(source: object) -> TypeIs[FileLike]:
    # By its class, since a DataFrame has an attribute for each column.
    is_stream = isinstance(source, io.IOBase) or hasattr(type(source), "__enter__")
    return isinstance(source, str | os.PathLike) or (
        is_stream and hasattr(source, "read")
    )


@contextmanager
def opened(source: FileLike) -> Iterator[File]:
    """A path or an open file. What can be read only once, such as a pipe, is copied."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        with path.open("rb") as stream:
            if path.is_file():
                yield File(_name_of(stream), stream)
            else:
                with opened(stream) as file:
                    yield file
        return
    with tempfile.TemporaryFile() as copy:
        while chunk := source.read(2**20):
            copy.write(chunk.encode() if isinstance(chunk, str) else chunk)
        copy.flush()
        yield File(_name_of(source), copy)


@contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `target` only once it is whole."""
    path = Path(target).expanduser().resolve()
    if path.exists() and not path.is_file():
        raise OSError(f"{target} is not a regular file.")
    partial = path.with_name(f".covey-{os.urandom(8).hex()}")
    try:
        with partial.open("w+b") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = os.fspath(target)
        raise
    finally:
        partial.unlink(missing_ok=True)


def _name_of(stream: object) -> str:
    name = getattr(stream, "name", None)
    if not isinstance(name, str) or name.startswith("<"):  # As in `<stdin>`.
        return "table"
    return Path(name).name.encode(errors="replace").decode()
