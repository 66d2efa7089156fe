"""Judging the counts of live traffic against a model's training rows."""

import numpy as np

from app.ml.arrays import Floats2D, Ints
from app.ml.kernels.counting import BELOW, BINS, FIRST_INNER, MISSING
from app.ml.monitoring.drift_schema import LiveColumnDrift, LiveDrift, PredictionDrift
from app.ml.monitoring.histograms import Baseline
from app.ml.monitoring.stability import allowing_new_levels, compare

# Traffic is judged again and again, and its rows are seldom quite independent.
_ROWS_WORTH_ONE = 1.5


def judge(baseline: Baseline, counts: Ints) -> LiveDrift:
    """`counts` is a sum of what `Histograms.count` gave."""
    reference, usual = baseline.columns, baseline.predictions
    live = np.asarray(counts[:-1], float).reshape(-1, BINS)
    width, rows = len(reference.names), int(live[-1].sum())
    expected = allowing_new_levels(reference.trained, live[:-1], reference.novelty)
    table = np.concatenate(
        [[expected, live[:-1]], usual.contrast(live[-1])[:, None]], axis=1
    )
    table[1] /= _ROWS_WORTH_ONE
    _pool_values(table, baseline.turns_over.nonzero()[0])
    is_ordered = np.append(reference.is_ordered, False)
    changes = compare(table[0], table[1], is_ordered)
    drifted = changes.drifted(len(live))
    deciding = reference.by_column(changes.excess, drifted)
    order = np.argsort(-changes.excess[deciding], kind="stable")
    deciding = deciding[order]

    def measured(values: Floats2D) -> list[float] | list[None]:
        return values.tolist() if rows else [None] * width

    trained = reference.trained[order]
    columns = {
        "name": [reference.names[j] for j in order.tolist()],
        "drift": measured(changes.excess[deciding]),
        "drifted": drifted[deciding].tolist(),
        "missing_share": measured(live[order, MISSING] / (rows or 1)),
        "unseen_share": measured(reference.unseen_shares(live)[order]),
        "training_missing_share": (trained[:, MISSING] / trained.sum(axis=1)).tolist(),
    }
    has_mean = rows and usual.mean is not None
    return LiveDrift(
        columns=[
            LiveColumnDrift(**dict(zip(columns, each, strict=True)))
            for each in zip(*columns.values(), strict=True)
        ],
        prediction=PredictionDrift(
            drift=changes.excess[-1] if rows else None,
            drifted=drifted[-1],
            mean=usual.steps.mean(counts[-1], rows) if has_mean else None,
            training_mean=usual.mean,
        ),
    )


def _pool_values(table: Floats2D, columns: Ints) -> None:
    """Leave these columns two bins: rows with a value, and rows without."""
    table[:, columns, BELOW] = table[:, columns, BELOW:].sum(axis=2)
    table[:, columns, FIRST_INNER:] = 0
