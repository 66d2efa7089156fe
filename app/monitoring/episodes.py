"""When drift and lost accuracy raise an event: once, until they have passed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import BaseModel

from app.ml.monitoring.drift_schema import LiveColumnDrift, LiveDrift, PredictionDrift

# Fewer rows than this are never judged.
_FEWEST_ROWS = 500
_WINDOW_ROWS = 1_000
# Of the last day's rows, so that on a busy model a burst neither starts an episode
# nor ends one. At an even pace, these are a quarter of an hour and six hours.
_STARTING_SHARE, _ENDING_SHARE = 0.01, 0.25
_CHECKS_PER_WINDOW = 10
# Columns that follow within this time are taken to have the same cause.
_SAME_CAUSE = timedelta(hours=1)
_CALM_DRIFT, _CALM_SHARE_OF_PEAK = 0.025, 0.2
_MOST_COLUMNS, _MOST_GAUGES = 100, 20


@dataclass(frozen=True)
class Window:
    """A version's latest rows."""

    rows: int
    drift: LiveDrift

    @property
    def drifted_columns(self) -> list[str]:
        return [c.name for c in self.drift.columns if c.drifted][:_MOST_COLUMNS]

    def drifts(self, *, only_drifted: bool) -> dict[str, float]:
        """By column, and under "" the prediction's."""
        each: list[tuple[str, LiveColumnDrift | PredictionDrift]]
        each = [("", self.drift.prediction), *((c.name, c) for c in self.drift.columns)]
        return {
            name: found.drift or 0
            for name, found in each
            if found.drifted or not only_drifted
        }


class AlertState(BaseModel):
    """Of one version."""

    unchecked_rows: int = 0
    # The last check's: the prediction's drift, and that of the most drifted columns.
    prediction_drift: float | None = None
    column_drift: dict[str, float] = {}
    # While an episode of drift is open: its last event's time, and the largest drift of
    # each column that has drifted in it. The prediction has the name "".
    drifted_at: datetime | None = None
    peaks: dict[str, float] = {}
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
        if not (drifted := window.drifts(only_drifted=True)):
            wanted = max(wanted, int(days_rows * _ENDING_SHARE))
            if (
                self.drifted_at
                and self._is_calm(window)
                and self._is_calm(latest(wanted))
            ):
                self.drifted_at, self.peaks = None, {}
            return None
        has_new_column = not self.peaks.keys() >= set(window.drifted_columns)
        self.peaks = self.peaks | {
            name: max(drift, self.peaks.get(name, 0)) for name, drift in drifted.items()
        }
        if self.drifted_at is None or (
            has_new_column and now - self.drifted_at > _SAME_CAUSE
        ):
            self.drifted_at = now
            return window
        return None

    def _is_calm(self, window: Window) -> bool:
        """Well below the alarm, so that a shift near it raises it only once."""
        drifts = window.drifts(only_drifted=False)
        return not window.drifts(only_drifted=True) and all(
            drifts.get(name, 0) <= max(_CALM_DRIFT, peak * _CALM_SHARE_OF_PEAK)
            for name, peak in self.peaks.items()
        )

    def _note(self, drift: LiveDrift) -> None:
        self.unchecked_rows = 0
        self.prediction_drift = drift.prediction.drift
        self.column_drift = {
            column.name: column.drift
            for column in drift.columns[:_MOST_GAUGES]
            if column.drift is not None
        }
