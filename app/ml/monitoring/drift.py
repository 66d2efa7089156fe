"""How far each column has moved from the data that a model was trained on."""

import numpy as np
from scipy.special import chdtrc

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.data.batch import Batch
from app.ml.kernels.tree_layout import MISSING_CODE
from app.ml.monitoring.drift_schema import ColumnDrift
from app.ml.plan.model import Model

_NUMBER_BINS = 10
_RAREST_CATEGORY = 0.01
_NOTABLE_PSI = 0.1
# For all of a table's columns together.
_FALSE_ALARM_RATE = 0.01


def count_codes(batch: Batch, columns: int) -> Ints:
    """How many rows have each tree code, with the first `columns` end to end."""
    bins = batch.binning.bins[:columns]
    places = batch.codes[:, :columns] + (bins.cumsum() - bins)
    return np.bincount(places.ravel(), minlength=bins.sum())


def measure_drift(model: Model, values: Floats2D) -> list[ColumnDrift]:
    """Every column's drift, the largest first."""
    assert model.diagnostics is not None
    known, batch = model.diagnostics.distributions, model.pipeline.batch(values)
    columns, counts = len(model.fields), known.counts.astype(np.int64)
    trained = np.split(counts, batch.binning.bins[: columns - 1].cumsum())
    drifts = []
    for j, field in enumerate(model.fields):
        column, is_category = values[:, j], field.type == "category"
        if is_category:
            unseen = column < 0
        else:
            unseen = (column < known.lows[j]) | (column > known.highs[j])
        bin_of = _category_bins(trained[j]) if is_category else _number_bins(trained[j])
        # Values that training never saw have the last bin to themselves.
        last = int(bin_of.max()) + 1
        before = np.bincount(bin_of, trained[j], last + 1).astype(float)
        placed = np.where(unseen, last, bin_of[batch.codes[:, j]])
        psi, p_value = _compare(
            before, np.bincount(placed, minlength=last + 1).astype(float)
        )
        drifts.append(
            ColumnDrift(
                column=field.name,
                psi=psi,
                p_value=p_value,
                drifted=psi >= _NOTABLE_PSI and p_value < _FALSE_ALARM_RATE / columns,
                missing=np.isnan(column).mean(),
                training_missing=trained[j][MISSING_CODE] / before.sum(),
                unseen=unseen.mean(),
            )
        )
    return sorted(drifts, key=lambda drift: -drift.psi)


def _number_bins(counts: Ints) -> Ints:
    """Each code's bin: one for missing values, then the tenths of the others."""
    known = counts[1:].astype(float)
    middles = (known.cumsum() - known / 2) / max(known.sum(), 1)
    tenths = np.minimum((middles * _NUMBER_BINS).astype(np.int64), _NUMBER_BINS - 1)
    # A code that the sample lacks joins the one before, not a bin that is empty.
    latest = np.maximum.accumulate(tenths * (known > 0))
    return np.append(0, 1 + np.maximum(latest, tenths[(known > 0).argmax()]))


def _category_bins(counts: Ints) -> Ints:
    """Each code's bin: one for missing values, one for the rare, and one each."""
    common = counts[1:] >= _RAREST_CATEGORY * counts.sum()
    return np.append(0, np.where(common, 1 + common.cumsum(), 1))


def _compare(before: Floats, after: Floats) -> tuple[float, float]:
    """The stability index of two histograms, and the p-value of Pearson's test."""
    table = np.array([before, after])[:, before + after > 0]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic, freedom = ((table - expected) ** 2 / expected).sum(), table.shape[1] - 1
    # Half a row in an empty bin keeps the logarithm finite.
    old, new = np.maximum(table, 0.5) / table.sum(axis=1, keepdims=True)
    psi = float((new - old) @ np.log(new / old))
    return psi, float(chdtrc(freedom, statistic)) if freedom else 1.0
