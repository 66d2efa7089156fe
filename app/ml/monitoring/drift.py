"""How far each column of a table has moved from a model's training rows."""

from app.ml.arrays import Floats2D
from app.ml.kernels.counting import MISSING
from app.ml.monitoring.drift_schema import ColumnDrift
from app.ml.monitoring.histograms import ColumnHistograms
from app.ml.monitoring.stability import allowing_new_levels, compare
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
    drifted, unseen = changes.drifted(len(counts)), reference.unseen_shares(counts)
    found = []
    for j, deciding in enumerate(reference.by_column(changes.psi, drifted)):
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
