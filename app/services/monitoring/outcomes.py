"""Takes a name's outcomes: joins them, stores them, and judges its versions by them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from time import sleep, time_ns

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from app.db import models, monitors, traffic
from app.db.models import ModelRecord
from app.db.repository import now
from app.errors import ConflictError, Notice
from app.ids import new_id
from app.isolation.pool import Isolate
from app.monitoring import kept_files, outcomes
from app.monitoring.degradation import Verdict, judge_latest
from app.monitoring.kept_files import NewFile, Reader
from app.monitoring.outcomes import BodyReader, PredictionsFile
from app.services.backend import Backend
from app.services.monitoring import alerts
from app.services.monitoring.kept import Kept, read_consistently
from app.services.monitoring.recorder import FLUSH_S
from app.serving.cache import load_in_child
from app.storage.store import Store

_IDS_LISTED, _ID_LENGTH = 10, 200
_UNMATCHED = "unmatched.parquet"
_SETTLING_S = 1.5 * FLUSH_S
# A file is listed a little after its `last_at`, which another machine's clock gave.
_STORING = timedelta(seconds=30)


class OutcomesReceipt(BaseModel):
    matched: int = Field(description="The rows that were joined to a prediction.")
    unmatched: int = Field(
        description="The rows with no id, no outcome or no kept prediction. They are "
        "not stored."
    )
    unmatched_ids: list[str] = Field(description="The first 10 with no prediction.")
    warnings: list[Notice]


@dataclass(frozen=True)
class _Sources:
    model: ModelRecord
    id_column: str
    kept: Kept


@dataclass(frozen=True)
class _Joined:
    receipt: OutcomesReceipt
    # By version. Each file is in the folder of `staging` that has the version's id.
    files: dict[str, tuple[NewFile, Verdict]]


@dataclass(frozen=True)
class Outcomes:
    backend: Backend
    isolate: Isolate

    def add(
        self, workspace: str, ref: str, body: BodyReader, before: datetime | None = None
    ) -> OutcomesReceipt:
        database, started_at = self.backend.database, now()
        database.require_room()
        with self.backend.store.scratch.folder() as staging:

            def join() -> tuple[_Joined, set[str]]:
                return self.isolate(
                    _join, self._sources(workspace, ref), body, before, staging
                )

            joined = read_consistently(database, join)
            if joined.receipt.unmatched_ids:
                # Another process may have scored them a moment ago.
                sleep(max(_SETTLING_S - (now() - started_at).total_seconds(), 0))
                recent = self._sources(workspace, ref, started_at).kept.files
                folders = [file.id for file in recent if file.kind == "predictions"]
                if len(folders) > 0 and self.isolate(
                    _has_unmatched_id, folders, staging
                ):
                    joined = read_consistently(database, join)
            self._store(workspace, joined, staging)
        return joined.receipt

    def _sources(
        self, workspace: str, ref: str, since: datetime | None = None
    ) -> _Sources:
        with self.backend.database.reading() as connection:
            model = models.get(connection, workspace, ref)
            id_column = monitors.settings(connection, workspace, model.name).id_column
            kept = Kept.of(connection, model, since=since and since - _STORING)
        if id_column is None:
            raise ConflictError(
                "no_id_column",
                f"The predictions of '{model.name}' are not kept by id, so no outcome "
                "can be joined to them. First set 'id_column' with PUT on its monitor.",
            )
        return _Sources(model, id_column, kept)

    def _store(self, workspace: str, joined: _Joined, staging: Path) -> None:
        folders = {model_id: new_id("files") for model_id in joined.files}
        for model_id, folder in folders.items():
            self.backend.publish(staging / model_id, folder)
        with self.backend.database.writing(workspace) as connection:
            for id, (written, verdict) in joined.files.items():
                if version := monitors.version(connection, id):
                    file = traffic.new_file(folders[id], workspace, id, written, now())
                    traffic.add_file(connection, file)
                    alerts.add_verdict(connection, version, verdict)


def _join(
    store: Store,
    sources: _Sources,
    body: BodyReader,
    before: datetime | None,
    staging: Path,
) -> tuple[_Joined, set[str]]:
    model, kept = load_in_child(store, sources.model).model, sources.kept
    sent = outcomes.read_outcomes(model, sources.id_column, body)
    ids, received_at, reader = sent.table["id"], time_ns() // 1000, Reader(store)
    predictions = [
        PredictionsFile(version.id, file.id, file.last_at)
        for version in kept.versions
        for file in kept.files_of(version, "predictions")
    ]
    found = outcomes.find_predictions(reader, predictions, ids, before)
    files, is_matched = {}, np.zeros(len(ids), bool)
    for version in (each for each in kept.versions if each.id in found):
        own = load_in_child(store, version).model
        new = outcomes.join(own, found[version.id], sent.table, received_at)
        is_matched |= np.asarray(pc.is_in(ids, new["id"]), bool)
        (staging / version.id).mkdir(exist_ok=True)
        earlier = [(f.id, f.rows) for f in kept.files_of(version, "outcomes")[::-1]]
        files[version.id] = (
            kept_files.write(staging / version.id, "outcomes", [new]),
            judge_latest(own, version.summary, new, reader, earlier),
        )
    unmatched, matched = ids.filter(~is_matched), int(is_matched.sum())
    pq.write_table(pa.table({"id": unmatched}), staging / _UNMATCHED)
    receipt = OutcomesReceipt(
        matched=matched,
        unmatched=sent.rows - matched,
        unmatched_ids=[id[:_ID_LENGTH] for id in unmatched[:_IDS_LISTED].to_pylist()],
        warnings=sent.warnings + reader.warnings,
    )
    return _Joined(receipt, files), reader.unreadable


def _has_unmatched_id(store: Store, folders: list[str], staging: Path) -> bool:
    ids = pq.ParquetFile(staging / _UNMATCHED).read()["id"]
    pieces = Reader(store).read(folders, ["id"])
    return any(pc.any(pc.is_in(piece["id"], ids)).as_py() for piece in pieces)
