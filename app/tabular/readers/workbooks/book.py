"""An open workbook, which another process parses. See `loader` for why."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, cast

import app
from app.errors import TooLargeError
from app.limits import MAX_SHEET_CELLS
from app.tabular.readers.content import FileContent
from app.tabular.readers.encoding import HEAD_BYTES
from app.tabular.readers.source import too_large_error, unreadable_error
from app.tabular.readers.unsupported import password_error
from app.tabular.readers.workbooks import loader
from app.tabular.readers.workbooks.cells import SheetColumn

_MAX_FILE_BYTES = 512 << 20
_PROGRAM = f"import {loader.__name__} as loader; loader.main()"


class Book:
    """A workbook's sheets, which are loaded on demand."""

    def __init__(
        self, process: subprocess.Popen[bytes], path: Path, max_bytes: int
    ) -> None:
        self._process, self._path, self._max_bytes = process, path, max_bytes
        self._requests = cast(IO[bytes], process.stdin)
        self._answers = cast(IO[bytes], process.stdout)
        self.is_visible: dict[str, bool] = self._receive()  # By name, in order.

    def load(self, name: str) -> list[SheetColumn]:
        pickle.dump(name, self._requests)
        self._requests.flush()
        columns: list[SheetColumn] = self._receive()
        size = sum(sum(map(len, filter(None, column.texts))) for column in columns)
        if size > self._max_bytes:
            raise too_large_error(self._max_bytes)
        return columns

    def _receive(self) -> Any:
        try:
            answer = pickle.load(self._answers)
        except EOFError, pickle.UnpicklingError:
            if self._process.wait() == 1:
                raise RuntimeError("The workbook loader failed to run.") from None
            answer = loader.Failure("too_large")  # It was stopped at a limit.
        if not isinstance(answer, loader.Failure):
            return answer
        if answer.kind == "password":
            raise password_error("workbook")
        if answer.kind == "unreadable":
            detail = answer.detail.replace(str(self._path), "")
            raise unreadable_error(f"an {self._path.suffix[1:]} workbook", detail)
        raise TooLargeError(
            "too_large",
            f"{answer.detail or 'A sheet is too large to load.'} The limit is "
            f"{MAX_SHEET_CELLS:,} cells, counting empty ones. Delete any stray cells "
            "far from the table, or save it as CSV.",
        )


@contextmanager
def open_book(content: FileContent, extension: str) -> Iterator[Book]:
    with content.as_sent.open() as sent:
        sent_bytes = sent.size()
    content = replace(content, max_bytes=min(content.max_bytes, _MAX_FILE_BYTES))
    with tempfile.TemporaryDirectory() as folder:
        # The library says what is wrong with a file only if its name gives its format.
        path = Path(folder, f"book.{extension}")
        with path.open("wb") as file:
            file.writelines(content.blocks(HEAD_BYTES))
        if extension == "xls" and _is_encrypted_package(path):
            raise password_error("workbook")
        paths = [*sys.path, str(Path(app.__file__).parents[1])]
        with subprocess.Popen(
            [sys.executable, "-P", "-S", "-c", _PROGRAM, path, str(sent_bytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(paths), "RUST_BACKTRACE": "0"},
        ) as process:
            try:
                yield Book(process, path, content.max_bytes)
            finally:
                process.kill()


def _is_encrypted_package(path: Path) -> bool:
    """Whether this is an xlsx file with a password, which starts as xls files do."""
    name = "EncryptedPackage\0".encode("utf-16-le")
    with path.open("rb") as file:
        # A stream's name starts on a multiple of 128 bytes, so no block splits it.
        return any(name in block for block in iter(lambda: file.read(HEAD_BYTES), b""))
