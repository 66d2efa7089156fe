"""A model's predictions as one column, and how they fall when nothing has changed."""

from dataclasses import dataclass, replace

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.kernels.counting import BINS, FIRST_INNER
from app.ml.monitoring.bins import Bins, sample_bins, untrained_levels
from app.ml.plan.model import Model

# Predictions are summed as whole numbers of steps, so that their sums add up exactly.
_STEPS = 2**24
# The steps reach this many times training's range past each end of it.
_REACH = 100
_ROWS_PREDICTED = (200, 2_000)
_MICROSECONDS = 50_000


@dataclass(frozen=True, eq=False)
class UsualPredictions:
    """A band in which the cumulative shares of the bins are expected to lie."""

    lowest: Floats
    highest: Floats
    rows: int  # that the band was measured on
    mean: float | None  # None for more than two classes
    origin: float
    step: float

    def nearest(self, counts: Floats) -> Floats:
        """The histogram within the band that is most like this one."""
        reached = (counts.cumsum() / (counts.sum() or 1)).clip(
            self.lowest, self.highest
        )
        shares: Floats = np.diff(reached, prepend=0).clip(0)
        return shares * self.rows


class PredictionBins:
    """For the number, the positive class's probability, or else the likeliest class."""

    def __init__(self, model: Model) -> None:
        assert model.diagnostics is not None
        self._model, self._diagnostics = model, model.diagnostics
        held_out, targets = model.diagnostics.held_out, model.diagnostics.rows.targets
        self._has_levels = len(model.classes or ()) > 2
        if held_out is not None:
            sample = self._column(held_out.outputs)
        else:
            sample = np.linspace(0, 1, 101) if model.classes else targets
        self._bins = untrained_levels() if self._has_levels else _open_ended(sample)
        if model.classes:
            self._origin, self._step = 0.0, 1 / _STEPS
        else:
            span = float(np.ptp(targets)) or 1.0
            self._origin = float(targets.min()) - _REACH * span
            self._step = span * ((2 * _REACH + 1) / _STEPS)

    def count(self, outputs: Floats2D) -> Ints:
        """The histogram, then the sum in steps."""
        column, counts = self._column(outputs), np.zeros(BINS + 1, np.int64)
        counts[:BINS] = self._bins.count(column[:, None])
        if not self._has_levels:
            steps = np.fmin(np.fmax(column - self._origin, 0) / self._step, _STEPS)
            counts[BINS] = np.rint(steps).sum()
        return counts

    def usual(self, later: Floats2D | None) -> UsualPredictions:
        """`later` is training's sample with its dates and ids gone on, if it has any.

        No stored outputs are the final model's on new rows. Held-out ones come from
        other fits, and those for training's rows are too sure. The truth lies between.
        """
        model, known = self._model, self._diagnostics
        affordable = int(np.clip(_MICROSECONDS / (model.cost + 1), *_ROWS_PREDICTED))
        step = -(-len(known.rows.values) // affordable)
        fitted, *samples = (
            model.predict(np.ascontiguousarray(values[::step]), known.texts)
            for values in (known.rows.values, later)
            if values is not None
        )
        if known.held_out is None:  # Anything down to a constant is plausible.
            unfitted = np.broadcast_to(fitted.mean(axis=0), fitted.shape)
        else:
            unfitted = known.held_out.outputs
        samples += [fitted, unfitted]
        reached = [self.count(each)[:BINS].cumsum() / len(each) for each in samples]
        return UsualPredictions(
            np.min(reached, axis=0),
            np.max(reached, axis=0),
            min(map(len, samples)),
            None if self._has_levels else float(self._column(unfitted).mean()),
            self._origin,
            self._step,
        )

    def _column(self, outputs: Floats2D) -> Floats:
        if self._has_levels:
            return outputs.argmax(axis=1).astype(float)
        return outputs[:, self._model.positive or 0]


def _open_ended(sample: Floats) -> Bins:
    """Fits differ in how far their predictions reach, so none is out of range."""
    bins = sample_bins(sample)
    edges = np.where(bins.edges < sample.max(), bins.edges, np.inf)
    edges[:, :FIRST_INNER] = -np.inf
    return replace(bins, edges=edges)
