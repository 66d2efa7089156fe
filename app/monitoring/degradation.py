"""Judges a version by its latest outcomes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from app.ml.monitoring.live_metrics import (
    Degradation,
    degradation,
    has_recovered,
    measure,
    references,
)
from app.ml.plan.model import Model
from app.ml.recipe.summary import Summary
from app.monitoring import outcomes
from app.monitoring.kept_files import Reader

_FEWEST_OUTCOMES = 100
_WINDOW, _LARGEST_WINDOW = 1_000, 50_000
# A window is widened until it should hold this many rows of the rarest class.
_RAREST_ROWS = 50


@dataclass(frozen=True)
class Verdict:
    """Between degraded and recovered, an episode stays as it is."""

    outcomes: int
    degradation: Degradation | None
    has_recovered: bool


def judge_latest(
    model: Model,
    summary: Summary,
    new: pa.Table,
    reader: Reader,
    earlier: Iterable[tuple[str, int]],
) -> Verdict:
    """`earlier` has each outcomes file's folder and rows, the newest first."""
    window, folders, rows = _window(model), [], 0
    for folder, count in earlier:
        if rows >= max(window, len(new)):
            break
        folders.append(folder)
        rows += count
    before = outcomes.current(reader.read(folders))
    known = outcomes.current([before, new])
    # Outcomes that are sent again, as in a growing file, must not dilute the new ones.
    latest = known[-max(window, len(known) - len(before)) :]
    targets, outputs = outcomes.targets_and_outputs(model, latest)
    # If all are of one class, the other classes' outcomes have most likely yet to come.
    if len(latest) < _FEWEST_OUTCOMES or (model.classes and np.ptp(targets) == 0):
        return Verdict(len(latest), None, has_recovered=False)
    figures = summary, references(model, summary), measure(model, targets, outputs)
    return Verdict(len(latest), degradation(*figures), has_recovered(*figures))


def _window(model: Model) -> int:
    if model.classes is None or model.diagnostics is None:
        return _WINDOW
    _, counts = np.unique(model.diagnostics.rows.targets, return_counts=True)
    needed = _RAREST_ROWS * counts.sum() // counts.min()
    return int(np.clip(needed, _WINDOW, _LARGEST_WINDOW))
