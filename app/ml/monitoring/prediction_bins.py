"""A model's predictions as one column, and how they fall when nothing has changed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.kernels.counting import BINS, FIRST_INNER
from app.ml.monitoring.bins import Bins, sample_bins, untrained_levels
from app.ml.plan.model import Model

_STEPS, _REACH = 2**24, 100
_ROWS_PREDICTED = (200, 2_000)
_MICROSECONDS = 50_000
_LEAST_SPREAD = 0.5


@dataclass(frozen=True)
class Steps:
    """A scale on which numbers are whole and not negative, so that sums are exact."""

    size: float
    first: float

    @classmethod
    def around(cls, low: float, high: float, reach: int) -> Self:
        """It goes `reach` times this range past each end of it."""
        width = 2 * reach + 1
        size = (high / _STEPS - low / _STEPS or 1 / _STEPS) * width
        return cls(size, low / size - _STEPS * reach / width)

    def sum(self, values: Floats) -> int:
        with np.errstate(over="ignore"):
            steps = np.rint(values / self.size - self.first)
        return int(np.fmin(np.fmax(steps, 0), _STEPS).sum())

    def mean(self, total: int, rows: int) -> float:
        return float((self.first + total / rows) * self.size)


@dataclass(frozen=True, eq=False)
class UsualPredictions:
    """Bands for the share of predictions in each class, or up to each bin."""

    lowest: Floats
    highest: Floats
    rows: int  # that the bands were measured on
    mean: float | None  # None for more than two classes
    steps: Steps

    def contrast(self, counts: Floats) -> Floats2D:
        """Training's histogram and this one, in two bins: where they differ the most.

        Whole histograms would not do, as two trees' outputs fall in different bins.
        """
        live = _shares(counts, has_levels=self.mean is None)
        shares = np.array([live.clip(self.lowest, self.highest), live])
        angles = np.arcsin(np.sqrt(shares))  # which vary alike at any share
        worst = shares[:, np.abs(angles[0] - angles[1]).argmax()]
        table = np.zeros((2, BINS))
        table[:, FIRST_INNER], table[:, FIRST_INNER + 1] = worst, 1 - worst
        return table * [[self.rows], [counts.sum()]]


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
            self._steps = Steps.around(0, 1, 0)
        else:
            self._steps = Steps.around(targets.min(), targets.max(), _REACH)

    def count(self, outputs: Floats2D) -> Ints:
        """The histogram, then the sum in steps."""
        column, counts = self._column(outputs), np.zeros(BINS + 1, np.int64)
        counts[:BINS] = self._bins.count(column[:, None])
        if not self._has_levels:
            counts[BINS] = self._steps.sum(column)
        return counts

    def usual(self, later: Floats2D | None) -> UsualPredictions:
        """`later` is training's sample with its dates and ids gone on, if it has any.

        No stored outputs are the final model's on new rows. Held-out ones come from
        other fits, those for training's rows are too sure, and new ids make a model
        less sure than either. So the bands span them all.
        """
        model, known = self._model, self._diagnostics
        affordable = int(np.clip(_MICROSECONDS / (model.cost + 1), *_ROWS_PREDICTED))
        step = -(-len(known.rows.values) // affordable)
        tables = [known.rows.values[::step]]
        if later is not None:
            tables.append(later[::step])
        if later is not None or known.held_out is None:
            # A model recognises a fitted row, but not one that is mixed from many.
            tables.append(np.random.default_rng(0).permuted(tables[-1], axis=0))
        samples = [model.predict(np.ascontiguousarray(t), known.texts) for t in tables]
        if known.held_out is not None:
            samples.insert(0, known.held_out.outputs)
        # Without held-out outputs, anything down to a constant is plausible.
        kept = 0 if known.held_out is None else _LEAST_SPREAD
        less_sure = [kept * each + (1 - kept) * each.mean(axis=0) for each in samples]
        shares = [
            _shares(self.count(each)[:BINS].astype(float), has_levels=self._has_levels)
            for each in samples + less_sure
        ]
        return UsualPredictions(
            np.min(shares, axis=0),
            np.max(shares, axis=0),
            min(map(len, samples)),
            None if self._has_levels else float(self._column(samples[0]).mean()),
            self._steps,
        )

    def _column(self, outputs: Floats2D) -> Floats:
        if self._has_levels:
            return outputs.argmax(axis=1).astype(float)
        return outputs[:, self._model.positive or 0]


def _shares(counts: Floats, *, has_levels: bool) -> Floats:
    shares: Floats = (counts if has_levels else counts.cumsum()) / (counts.sum() or 1)
    return shares


def _open_ended(sample: Floats) -> Bins:
    """Fits differ in how far their predictions reach, so none is out of range."""
    bins = sample_bins(sample)
    edges = np.where(bins.edges < sample.max(), bins.edges, np.inf)
    edges[:, :FIRST_INNER] = -np.inf
    return replace(bins, edges=edges)
