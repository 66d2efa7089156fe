"""A model's file: written with joblib, and checked before it is ever unpickled."""

import hashlib
import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import joblib
import numpy as np
from joblib.numpy_pickle import NumpyArrayWrapper, NumpyPickler
from numpy.typing import NDArray
from pydantic import BaseModel

from app.errors import CoveyError
from app.storage.store import Store

MODEL = "model.joblib"
_LONG_LIST = 50


class Artifact(BaseModel, frozen=True):
    folder: str
    sha256: str
    size_bytes: int


def save_artifact(store: Store, folder: str, packed: dict[str, Any]) -> Artifact:
    """Store `packed`. All is builtins but "buffer", whose byte arrays become one."""
    with store.scratch.folder() as staging:
        with (
            (staging / MODEL).open("wb") as file,
            store.syncing_in_background(staging, every_s=0.005),
            ThreadPoolExecutor(1) as hasher,
        ):
            sink = _HashingWriter(file, hasher)
            _ConcatenatingPickler(sink, packed["buffer"]).dump(packed)
            size = file.tell()
        store.publish(staging, folder)
    return Artifact(folder=folder, sha256=sink.hash.hexdigest(), size_bytes=size)


class _HashingWriter:
    """Writes to a file, and computes its SHA-256 meanwhile on another thread."""

    def __init__(self, file: BinaryIO, hasher: ThreadPoolExecutor) -> None:
        self.hash, self.tell = hashlib.sha256(), file.tell
        self._file, self._hasher = file, hasher

    def write(self, data: Any) -> None:
        self._hasher.submit(self.hash.update, data)
        self._file.write(data)


class _ConcatenatingPickler(NumpyPickler):  # type: ignore[misc]
    """Writes a file that `joblib.load` reads with `parts` concatenated into one array.

    joblib's pickler is not public, but `joblib.dump` needs the concatenated array,
    which is a second copy of the model in memory and doubles the time to save it.
    """

    def __init__(self, sink: _HashingWriter, parts: list[NDArray[np.uint8]]) -> None:
        super().__init__(sink)
        self._parts = parts

    def save(self, value: object) -> None:
        if value is self._parts:
            self._save_parts()
        elif isinstance(value, list) and len(value) > _LONG_LIST:
            self._save_builtins(value)
        else:
            super().save(value)

    def _save_builtins(self, value: object) -> None:
        """By the C pickler: joblib's takes 2 µs for each of a category's levels."""
        pickler = pickle.Pickler(written := io.BytesIO(), protocol=3)  # 4 adds frames
        pickler.fast = True  # Its memo would clash with this pickler's.
        pickler.dump(value)
        self.write(written.getvalue()[2:-1])  # less the header and the end mark

    def _save_parts(self) -> None:
        shape, byte = (sum(map(len, self._parts)),), np.dtype(np.uint8)
        header = NumpyArrayWrapper(np.ndarray, shape, "C", byte, allow_mmap=True)
        super().save(header)
        self.framer.commit_frame(force=True)
        header.write_array(np.empty(0, byte), self)  # The padding before the bytes.
        for part in self._parts:
            self.file_handle.write(part)


def load_artifact(store: Store, artifact: Artifact) -> dict[str, Any]:
    """The packed model. Its buffer is memory-mapped, so processes share it."""
    with store.open(artifact.folder, MODEL) as path:
        if _checksum(path) != artifact.sha256:
            raise CoveyError(
                "artifact_damaged",
                "The model's file does not match its checksum. Restore it from a "
                "backup, or train it again with 'from_model'.",
            )
        packed: dict[str, Any] = joblib.load(path, mmap_mode="r")
    return packed


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
