"""Takes a name's outcomes: joins them, stores them, and judges its versions by them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep, time_ns

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from app.db import models, monitors, traffic
from app.db.models import ModelRecord
from app.db.repository import now
from app.db.traffic import File
from app.errors import ConflictError, Notice
from app.ids import new_id
from app.isolation.pool import Isolate
from app.ml.monitoring.live_metrics import (
    Degradation,
    degradation,
    has_recovered,
    measure,
)
from app.ml.plan.model import Model
from app.monitoring import kept_files, outcomes
from app.monitoring.kept_files import NewFile
from app.services.backend import Backend
from app.services.monitoring import alerts
from app.services.monitoring.recorder import FLUSH_S
from app.services.monitoring.versions import (
    comparable_versions,
    folders_of,
    with_retries,
)
from app.serving.cache import load_in_child
from app.storage.store import Store
from app.tabular.rows.reader import RowReader, Rows

# Reads the request's body. It must pickle.
type BodyReader = Callable[[RowReader], Iterable[Rows]]

_IDS_LISTED, _ID_LENGTH = 10, 200
_WINDOW, _LARGEST_WINDOW = 1_000, 50_000
# A window is widened until it should hold this many rows of the rarest class.
_RAREST_ROWS = 50


class OutcomesReceipt(BaseModel):
    matched: int = Field(description="The rows that were joined to a prediction.")
    unmatched: int = Field(
        description="The rows with no id, no outcome or no kept prediction. They are "
        "not stored."
    )
    unmatched_ids: list[str] = Field(description="The first 10 with no prediction.")
    warnings: list[Notice]


@dataclass(frozen=True)
class _Joined:
    """One version's new outcomes, and what its latest ones say."""

    file: NewFile
    judged: int
    degradation: Degradation | None
    has_recovered: bool


@dataclass(frozen=True)
class _Sources:
    model: ModelRecord
    id_column: str
    versions: list[ModelRecord]
    files: list[File]


@dataclass(frozen=True)
class Outcomes:
    backend: Backend
    isolate: Isolate

    def add(self, workspace: str, ref: str, body: BodyReader) -> OutcomesReceipt:
        return with_retries(lambda: self._add(workspace, ref, body))

    def _add(self, workspace: str, ref: str, body: BodyReader) -> OutcomesReceipt:
        # By then other processes have stored what they predicted before this call.
        settled_at = monotonic() + 1.5 * FLUSH_S
        self.backend.database.require_room()
        sources = self._sources(workspace, ref)
        with self.backend.store.scratch.folder() as staging:
            receipt, joined = self.isolate(_join, sources, body, staging)
            if receipt.unmatched_ids:
                sleep(max(settled_at - monotonic(), 0))
                if (later := self._sources(workspace, ref)).files != sources.files:
                    receipt, joined = self.isolate(_join, later, body, staging)
            self._store(workspace, joined, staging)
        return receipt

    def _sources(self, workspace: str, ref: str) -> _Sources:
        with self.backend.database.reading() as connection:
            model = models.get(connection, workspace, ref)
            id_column = monitors.settings(connection, workspace, model.name).id_column
            files = traffic.files_of(connection, workspace, model.name)
            versions = comparable_versions(
                connection, model, [f.model_id for f in files]
            )
        if id_column is None:
            raise ConflictError(
                "no_id_column",
                f"The predictions of '{model.name}' are not kept by id, so no outcome "
                "can be joined to them. First set 'id_column' with PUT on its monitor.",
            )
        return _Sources(model, id_column, versions, files)

    def _store(self, workspace: str, joined: dict[str, _Joined], staging: Path) -> None:
        folders = {model_id: new_id("files") for model_id in joined}
        for model_id, folder in folders.items():
            self.backend.publish(staging / model_id, folder)
        with self.backend.database.writing(workspace) as connection:
            for model_id, new in joined.items():
                if (version := monitors.version(connection, model_id)) is None:
                    continue
                file = traffic.new_file(
                    folders[model_id], workspace, model_id, new.file, now()
                )
                traffic.add_file(connection, file)
                if new.degradation or new.has_recovered:
                    alerts.set_degraded(
                        connection, version, new.degradation, new.judged
                    )


def _join(
    store: Store, sources: _Sources, body: BodyReader, staging: Path
) -> tuple[OutcomesReceipt, dict[str, _Joined]]:
    """Writes each version's new file to the folder in `staging` that has its id."""
    model = load_in_child(store, sources.model).model
    batches = body(outcomes.outcome_reader(model))
    sent = outcomes.read_outcomes(model, sources.id_column, batches)
    ids, received_at = sent.table["id"], time_ns() // 1000
    folders = {
        version.id: folders_of(sources.files, version.id, "predictions")
        for version in sources.versions
    }
    found = outcomes.find_predictions(store, folders, ids)
    joined, is_matched = {}, np.zeros(len(ids), bool)
    for version in sources.versions:
        if version.id not in found:
            continue
        own = load_in_child(store, version).model
        new = outcomes.join(own, found[version.id], sent.table, received_at)
        is_matched |= np.asarray(pc.is_in(ids, new["id"]), bool)
        (staging / version.id).mkdir(exist_ok=True)
        file = kept_files.write(staging / version.id, "outcomes", [new])
        earlier = [
            f for f in sources.files if (f.model_id, f.kind) == (version.id, "outcomes")
        ]
        latest = _latest(store, own, new, earlier)
        live = measure(own, *outcomes.targets_and_outputs(own, latest))
        summary = version.summary
        joined[version.id] = _Joined(
            file, len(latest), degradation(summary, live), has_recovered(summary, live)
        )
    matched = int(is_matched.sum())
    unmatched = ids.filter(~is_matched)[:_IDS_LISTED].to_pylist()
    receipt = OutcomesReceipt(
        matched=matched,
        unmatched=sent.rows - matched,
        unmatched_ids=[id[:_ID_LENGTH] for id in unmatched],
        warnings=sent.warnings,
    )
    return receipt, joined


def _latest(
    store: Store, model: Model, new: pa.Table, earlier: Sequence[File]
) -> pa.Table:
    """The outcomes that a version is judged by: of its latest predictions."""
    wanted = max(len(new), _window(model))
    folders, rows = [], 0
    for file in reversed(earlier):
        if rows >= wanted:
            break
        folders.append(file.id)
        rows += file.rows
    return outcomes.current([*kept_files.read(store, folders), new])[-wanted:]


def _window(model: Model) -> int:
    if model.classes is None or model.diagnostics is None:
        return _WINDOW
    _, counts = np.unique(model.diagnostics.rows.targets, return_counts=True)
    needed = _RAREST_ROWS * counts.sum() // counts.min()
    return int(np.clip(needed, _WINDOW, _LARGEST_WINDOW))
