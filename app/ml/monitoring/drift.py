"""How far each column of a table has moved from a model's training rows."""

import numpy as np

from app.ml.arrays import Bools, Floats, Floats2D, Ints
from app.ml.kernels.counting import ABOVE, BELOW, MISSING
from app.ml.monitoring.drift_schema import ColumnDrift
from app.ml.monitoring.histograms import ColumnHistograms, Reference
from app.ml.monitoring.stability import allowing_new_levels, compare
from app.ml.monitoring.text_bins import LEAST_WORD, TEXT_PARTS
from app.ml.plan.model import Model
from app.tabular.rows.texts import NO_TEXTS, Texts

_MOST_TEXTS = 10_000


def measure_drift(
    model: Model, values: Floats2D, texts: Texts = NO_TEXTS
) -> list[ColumnDrift]:
    """Every column's drift, the largest first."""
    return [drift for drift, _ in drifts_with_excess(model, values, texts)]


def drifts_with_excess(
    model: Model, values: Floats2D, texts: Texts
) -> list[tuple[ColumnDrift, float]]:
    """`measure_drift`, with each stability index less what sampling would give."""
    histograms = ColumnHistograms(model)
    reference = histograms.reference()
    trained = reference.trained
    counts = histograms.count(values, texts, _MOST_TEXTS).astype(float)
    expected = allowing_new_levels(trained, counts, reference.novelty)
    changes = compare(expected, counts, reference.is_ordered)
    drifted, unseen = changes.drifted(len(counts)), unseen_shares(reference, counts)
    found = []
    for j, deciding in enumerate(by_column(reference, changes.psi, drifted)):
        drift = ColumnDrift(
            column=reference.names[j],
            psi=changes.psi[deciding],
            p_value=changes.p_value[deciding],
            drifted=drifted[deciding],
            missing=counts[j, MISSING] / len(values),
            training_missing=trained[j, MISSING] / trained[j].sum(),
            unseen=unseen[j],
        )
        found.append((drift, float(changes.excess[deciding])))
    return sorted(found, key=lambda pair: -pair[0].psi)


def by_column(reference: Reference, sizes: Floats, drifted: Bools) -> Ints:
    """The histogram that speaks for each column: of a text's, that which moved most."""
    deciding = np.arange(width := len(reference.names))
    for place, j in enumerate(reference.texts.tolist()):
        own = (j, *(width + TEXT_PARTS * place + np.arange(TEXT_PARTS)))
        deciding[j] = max(own, key=lambda each: (drifted[each], sizes[each]))
    return deciding


def unseen_shares(reference: Reference, counts: Floats2D) -> Floats:
    """By column: rows with a new level, a number out of range, or no known word."""
    shares: Floats = (counts[:, BELOW] + counts[:, ABOVE]) / counts.sum(axis=1).clip(1)
    width, texts = len(reference.names), reference.texts
    shares[texts] *= shares[width + TEXT_PARTS * np.arange(len(texts)) + LEAST_WORD]
    return shares[:width]
