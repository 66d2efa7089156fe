"""When drift and lost accuracy raise an event: once, until they have passed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import BaseModel

from app.ml.monitoring.drift_schema import LiveDrift

# Fewer rows than this are never judged.
_FEWEST_ROWS = 500
_WINDOW_ROWS = 1_000
# Of the last day's rows, so that on a busy model a burst neither starts an episode
# nor ends one. At an even pace, these are a quarter of an hour and six hours.
_STARTING_SHARE, _ENDING_SHARE = 0.01, 0.25
_CHECKS_PER_WINDOW = 10
# Columns that follow within this time are taken to have the same cause.
_SAME_CAUSE = timedelta(hours=1)
_MOST_COLUMNS = 100


@dataclass(frozen=True)
class Window:
    """A version's latest rows."""

    rows: int
    drift: LiveDrift

    @property
    def drifted_columns(self) -> list[str]:
        return [c.name for c in self.drift.columns if c.drifted][:_MOST_COLUMNS]

    @property
    def has_drifted(self) -> bool:
        return self.drift.prediction.drifted or bool(self.drifted_columns)


class AlertState(BaseModel):
    """Of one version."""

    unchecked_rows: int = 0
    # The last check's: the prediction's drift, and that of the most drifted columns.
    prediction_drift: float | None = None
    column_drift: dict[str, float] = {}
    # While an episode of drift is open: its last event's time, and its columns.
    drifted_at: datetime | None = None
    drifted_columns: list[str] = []
    degraded: bool = False

    def check_drift(
        self,
        new_rows: int,
        days_rows: int,
        latest: Callable[[int], Window],
        now: datetime,
    ) -> Window | None:
        """Update this for new traffic, and give the window if it calls for an event.

        `latest(n)` judges the latest n rows or a few more, or all if they are fewer.
        """
        self.unchecked_rows += new_rows
        wanted = max(_WINDOW_ROWS, int(days_rows * _STARTING_SHARE))
        if self.unchecked_rows * _CHECKS_PER_WINDOW < wanted:
            return None
        if (window := latest(wanted)).rows < _FEWEST_ROWS:
            return None
        self._note(window.drift)
        if not window.has_drifted:
            wanted = max(wanted, int(days_rows * _ENDING_SHARE))
            if self.drifted_at and not latest(wanted).has_drifted:
                self.drifted_at, self.drifted_columns = None, []
            return None
        new = [c for c in window.drifted_columns if c not in self.drifted_columns]
        self.drifted_columns = [*self.drifted_columns, *new]
        if self.drifted_at is None or (new and now - self.drifted_at > _SAME_CAUSE):
            self.drifted_at = now
            return window
        return None

    def _note(self, drift: LiveDrift) -> None:
        self.unchecked_rows = 0
        self.prediction_drift = drift.prediction.drift
        self.column_drift = {
            column.name: column.drift
            for column in drift.columns[:_MOST_COLUMNS]
            if column.drift is not None
        }
