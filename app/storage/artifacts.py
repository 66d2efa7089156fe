"""A model's file: written with joblib, and checked before it is ever unpickled."""

import hashlib
from pathlib import Path
from typing import Any

import joblib
from pydantic import BaseModel

from app.errors import CoveyError
from app.storage.store import Store

MODEL = "model.joblib"


class Artifact(BaseModel, frozen=True):
    folder: str
    sha256: str
    size_bytes: int


def save_artifact(store: Store, folder: str, packed: dict[str, Any]) -> Artifact:
    with store.scratch.folder() as draft:
        path = draft / MODEL
        joblib.dump(packed, path)
        size = path.stat().st_size
        artifact = Artifact(folder=folder, sha256=_checksum(path), size_bytes=size)
        store.publish(draft, folder)
    return artifact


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
