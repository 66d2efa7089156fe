"""How far each column has moved from the data that a model was trained on."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.data.batch import Batch
from app.ml.kernels.tree_layout import MISSING_CODE
from app.ml.monitoring.drift_schema import ColumnDrift
from app.ml.monitoring.text_drift import unknown_share, word_histograms
from app.ml.plan.model import Model
from app.tabular.rows.texts import NO_TEXTS, Texts

NUMBER_BINS = 10
RAREST_CATEGORY = 0.01
NOTABLE_PSI = 0.1
# For all of a table's columns together.
_FALSE_ALARM_RATE = 0.01


def count_codes(batch: Batch, columns: int) -> Ints:
    """How many rows have each tree code, with the first `columns` end to end."""
    bins = batch.binning.bins[:columns]
    places = batch.codes[:, :columns] + (bins.cumsum() - bins)
    return np.bincount(places.ravel(), minlength=bins.sum())


def training_counts(model: Model) -> list[Ints]:
    """For each column, how many sampled training rows had each tree code."""
    assert model.diagnostics is not None
    counts = model.diagnostics.distributions.counts.astype(np.int64)
    bins = model.pipeline.binning.bins[: len(model.fields) - 1]
    return np.split(counts, bins.cumsum())


def measure_drift(
    model: Model, values: Floats2D, texts: Texts = NO_TEXTS
) -> list[ColumnDrift]:
    """Every column's drift, the largest first."""
    assert model.diagnostics is not None
    known, batch = model.diagnostics.distributions, model.pipeline.batch(values)
    trained, drifts = training_counts(model), []
    for j, field in enumerate(model.fields):
        column, is_category = values[:, j], field.is_categorical
        if is_category:
            unseen = column < 0
        else:
            unseen = (column < known.lows[j]) | (column > known.highs[j])
        psi, p_value = _compare_codes(
            trained[j], batch.codes[:, j], unseen, is_category
        )
        unseen_share = float(unseen.mean())
        if field.type == "text" and not field.categories:
            psi, p_value, unseen_share = _compare_texts(model, j, column, texts)
        drifts.append(
            ColumnDrift(
                column=field.name,
                psi=psi,
                p_value=p_value,
                drifted=psi >= NOTABLE_PSI and beyond_chance(p_value, len(trained)),
                missing=np.isnan(column).mean(),
                training_missing=trained[j][MISSING_CODE] / trained[j].sum(),
                unseen=unseen_share,
            )
        )
    return sorted(drifts, key=lambda drift: -drift.psi)


def _compare_texts(
    model: Model, feature: int, cells: Floats, texts: Texts
) -> tuple[float, float, float]:
    """`compare` by words or by length, whichever moved more; then the unseen share."""
    assert model.diagnostics is not None
    vocabulary = next(v for v in model.vocabularies if v.feature == feature)
    kept = model.diagnostics.rows.values[:, feature]
    before = [model.diagnostics.texts.get(key, "") for key in kept.tolist()]
    after = [texts.get(key, "") for key in cells.tolist()]
    lengths = [np.array([len(t) for t in each], float) for each in (before, after)]
    psi, p_value = max(
        compare(*word_histograms(vocabulary, before, after)),
        compare_samples(*lengths, is_category=False),
        key=lambda found: (beyond_chance(2 * found[1], len(model.fields)), found[0]),
    )
    given = [text for text in after if text]
    unseen = unknown_share(vocabulary, given) * len(given) / len(after)
    return psi, min(2 * p_value, 1.0), unseen


def compare_samples(
    before: Floats, after: Floats, *, is_category: bool
) -> tuple[float, float]:
    """`compare`, for two samples without gaps, binned as a column's would be."""
    known, counts = np.unique(before, return_counts=True)
    places = np.searchsorted(known, after).clip(max=len(known) - 1)
    if is_category:
        unseen = known[places] != after
    else:
        unseen = (after < known[0]) | (after > known[-1])
    return _compare_codes(np.append(0, counts), 1 + places, unseen, is_category)


def beyond_chance(p_value: float, columns: int) -> bool:
    return p_value < _FALSE_ALARM_RATE / columns


def _compare_codes(
    trained: Ints,
    codes: NDArray[np.integer],
    unseen: NDArray[np.bool],
    is_category: bool,
) -> tuple[float, float]:
    bin_of = _category_bins(trained) if is_category else _number_bins(trained)
    # Values that training never saw have the last bin to themselves.
    last = int(bin_of.max()) + 1
    before = np.bincount(bin_of, trained, last + 1)
    after = np.bincount(np.where(unseen, last, bin_of[codes]), minlength=last + 1)
    return compare(before.astype(float), after.astype(float))


def _number_bins(counts: Ints) -> Ints:
    """Each code's bin: one for missing values, then the tenths of the others."""
    known = counts[1:].astype(float)
    middles = (known.cumsum() - known / 2) / max(known.sum(), 1)
    tenths = np.minimum((middles * NUMBER_BINS).astype(np.int64), NUMBER_BINS - 1)
    # A code that the sample lacks joins the one before, not a bin that is empty.
    latest = np.maximum.accumulate(tenths * (known > 0))
    return np.append(0, 1 + np.maximum(latest, tenths[(known > 0).argmax()]))


def _category_bins(counts: Ints) -> Ints:
    """Each code's bin: one for missing values, one for the rare, and one each."""
    common = counts[1:] >= RAREST_CATEGORY * counts.sum()
    return np.append(0, np.where(common, 1 + common.cumsum(), 1))


def compare(before: Floats, after: Floats) -> tuple[float, float]:
    """The stability index of two histograms, and the p-value of Pearson's test."""
    table = np.array([before, after])[:, before + after > 0]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic, freedom = ((table - expected) ** 2 / expected).sum(), table.shape[1] - 1
    # Half a row in an empty bin keeps the logarithm finite.
    old, new = np.maximum(table, 0.5) / table.sum(axis=1, keepdims=True)
    psi = float((new - old) @ np.log(new / old))
    return psi, float(chdtrc(freedom, statistic)) if freedom else 1.0
