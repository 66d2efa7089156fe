"""Which versions score a ref's requests, and what is kept of them."""

import random
from dataclasses import dataclass

from app.db import aliases, models, monitors
from app.db.database import Connection
from app.db.models import ModelRecord
from app.monitoring.keeping import Keeping


@dataclass(frozen=True, slots=True)
class Destination:
    record: ModelRecord
    keeping: Keeping | None


@dataclass(frozen=True, slots=True)
class Routing:
    main: Destination
    # An alias's trial is one of these two.
    canary: Destination | None = None
    shadow: Destination | None = None
    canary_share: float = 0

    def choose(self) -> Destination:
        """The version that answers one request."""
        if self.canary is not None and random.random() < self.canary_share:
            return self.canary
        return self.main


def find_routing(connection: Connection, workspace: str, ref: str) -> Routing:
    record = models.get(connection, workspace, ref)
    settings = monitors.settings(connection, workspace, record.name)
    main = Destination(record, Keeping.of(settings, record.summary))
    trial = aliases.trial_of(connection, workspace, ref)
    if trial is None or not (
        tried := models.find(connection, workspace, trial.model_id)
    ):
        return Routing(main)
    if trial.share is None:
        # The version that answers keeps these same rows.
        settings = settings.model_copy(update={"keep_rows": 0})
    other = Destination(tried, Keeping.of(settings, tried.summary))
    if trial.share is None:
        return Routing(main, shadow=other)
    return Routing(main, canary=other, canary_share=trial.share)
