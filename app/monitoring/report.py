"""Adds a version's counts and outcomes up, by period and against other versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.limits import MAX_MONITOR_CELLS, MAX_PAGE_ITEMS
from app.ml.monitoring.histograms import Histograms
from app.ml.monitoring.live_drift import judge
from app.ml.monitoring.live_metrics import compare, measure
from app.ml.plan.model import Model
from app.monitoring import counts, kept_files, outcomes
from app.monitoring.counts import StoredCounts
from app.monitoring.kept_files import TIME, Reader
from app.monitoring.report_schema import Accuracy, Period, Step


@dataclass(frozen=True)
class TimeRange:
    since: datetime
    until: datetime
    step: Step


def outcomes_in(reader: Reader, folders: Sequence[str], times: TimeRange) -> pa.Table:
    """Those of one version whose predictions were made in this time."""
    since, until = pa.array([times.since, times.until], TIME)
    when = pc.field("predicted_at")
    pieces = reader.read(folders)
    return outcomes.current(p.filter((when >= since) & (when < until)) for p in pieces)


def accuracy(model: Model, known: pa.Table) -> Accuracy:
    if not len(known):
        return Accuracy(outcomes=0, metrics=None)
    metrics = measure(model, *outcomes.targets_and_outputs(model, known))
    return Accuracy(outcomes=len(known), metrics=metrics)


def totals_and_periods(
    model: Model,
    histograms: Histograms,
    counted: Sequence[StoredCounts],
    known: pa.Table,
    step: Step,
) -> dict[str, Any]:
    """Fields of a `Monitor`. `counted` and `known` are in the order of time."""
    starts = _floor(pa.array([each.first_at for each in counted], TIME), step)
    known_starts = _floor(known["predicted_at"], step)
    all_starts = np.union1d(starts, known_starts)
    _check_size(len(all_starts), len(model.fields))
    nothing = histograms.count(
        np.empty((0, len(model.fields))), {}, np.empty((0, model.output_count))
    )

    def figures(counted: Sequence[StoredCounts], known: pa.Table) -> dict[str, Any]:
        total = counts.total([c.counts for c in counted]) if counted else nothing
        return {
            "rows": sum(each.rows for each in counted),
            **dict(judge(histograms.baseline, total)),
            **dict(accuracy(model, known)),
        }

    periods = [
        Period(
            start=start.item().replace(tzinfo=UTC),
            **figures(counted[_run(starts, start)], known[_run(known_starts, start)]),
        )
        for start in all_starts
    ]
    return {**figures(counted, known), "periods": periods}


def pair(
    model: Model, known: pa.Table, other: Model, other_known: pa.Table
) -> dict[str, Any]:
    """`OtherVersion`'s `paired` and `differences`."""
    places = pc.index_in(_outcome_keys(other_known), _outcome_keys(known))
    theirs, ours = other_known.filter(places.is_valid()), known.take(places.drop_null())
    if not len(ours):
        return {"paired": 0, "differences": None}
    differences = compare(
        (other, *outcomes.targets_and_outputs(other, theirs)),
        (model, *outcomes.targets_and_outputs(model, ours)),
    )
    return {"paired": len(ours), "differences": differences}


def _outcome_keys(known: pa.Table) -> pa.ChunkedArray:
    return kept_files.keys_of(known["id"], known["received_at"])


def _floor(times: pa.Array | pa.ChunkedArray, step: Step) -> NDArray[np.datetime64]:
    """A week starts on Monday."""
    return np.asarray(pc.floor_temporal(times, unit=step), "datetime64[us]")


def _run(ascending: NDArray[np.datetime64], value: np.datetime64) -> slice:
    """Where this value stands."""
    return slice(*(int(ascending.searchsorted(value, s)) for s in ("left", "right")))


def _check_size(periods: int, columns: int) -> None:
    if periods > (limit := min(MAX_PAGE_ITEMS, MAX_MONITOR_CELLS // columns)):
        raise InvalidInputError(
            "too_many_periods",
            f"That is {periods:,} periods, and this model's monitor shows up to "
            f"{limit:,}. Ask for a longer 'step' or a shorter time.",
            ("step",),
        )
