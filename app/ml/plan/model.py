"""A whole trained model: from a request's values to its labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D
from app.ml.data.batch import Batch
from app.ml.data.documents import DocumentsByFeature
from app.ml.features.pipeline import FeaturePipeline
from app.ml.features.vocabulary import Vocabulary, read_documents
from app.ml.kernels.combining import likeliest_or_positive
from app.ml.metrics.decisions import decision_rule
from app.ml.metrics.scored import Scored, output_count
from app.ml.plan.clipping import UNBOUNDED, Limits, clipped
from app.ml.plan.diagnostics import TrainingDiagnostics
from app.ml.plan.node import Plan
from app.ml.plan.wrappers import Transformed
from app.spec.values import Label
from app.tabular.earlier import NO_EARLIER_FILE, EarlierFile
from app.tabular.fields import Field
from app.tabular.rows.reader import RowReader
from app.tabular.rows.texts import NO_TEXTS, Texts

# Bounds the memory that members' outputs and hidden layers take.
_ROWS_AT_ONCE = 16_384
_COST_OF_A_TEXT = 20


@dataclass(frozen=True, eq=False)
class Model:
    fields: tuple[Field, ...]
    pipeline: FeaturePipeline  # the column transforms; per-fit ones are in `plan`
    plan: Plan
    classes: tuple[Label, ...] | None
    positive_class: Label | None
    threshold: float | None
    diagnostics: TrainingDiagnostics | None = None
    bounds: Limits = UNBOUNDED
    vocabularies: tuple[Vocabulary, ...] = ()
    tweedie_power: float | None = None  # under a log link
    quantiles: tuple[float, ...] = ()
    has_exposure: bool = False  # as the last of `fields`
    training_file: EarlierFile = NO_EARLIER_FILE

    @property
    def features(self) -> tuple[Field, ...]:
        return self.fields[:-1] if self.has_exposure else self.fields

    @property
    def output_count(self) -> int:
        return output_count(len(self.classes or ()), self.quantiles)

    @cached_property
    def reader(self) -> RowReader:
        return RowReader(self.fields)

    @cached_property
    def cost(self) -> float:
        """Roughly how many microseconds one row takes."""
        reading = 0.01 * len(self.pipeline.binning.levels)
        return self.plan.cost + reading + _COST_OF_A_TEXT * len(self.vocabularies)

    @cached_property
    def positive(self) -> int | None:
        """The positive class's place in `classes`."""
        if self.classes is None or self.positive_class is None:
            return None
        return self.classes.index(self.positive_class)

    def batch(self, values: Floats2D, texts: Texts) -> Batch:
        """`reader`'s rows as `plan` reads them."""
        return self.pipeline.batch(values, self._documents(values, texts))

    def predict(self, values: Floats2D, texts: Texts = NO_TEXTS) -> Floats2D:
        """The plan's outputs for `reader`'s rows, within the model's bounds."""
        if values.shape[1] != len(self.fields):
            raise ValueError(f"Expected {len(self.fields)} columns: {values.shape}")
        if len(values) > _ROWS_AT_ONCE:
            starts = range(0, len(values), _ROWS_AT_ONCE)
            parts = [self.predict(values[i : i + _ROWS_AT_ONCE], texts) for i in starts]
            return np.concatenate(parts)
        pipeline, plan = self._flattened
        batch = pipeline.batch(values, self._documents(values, texts))
        if pipeline.imputer is None:
            return clipped(plan.predict(batch), self.bounds)
        imputed = pipeline.imputer.impute(batch)
        return clipped(imputed.averaged(plan.predict(imputed.batch)), self.bounds)

    def decide(self, outputs: Floats2D) -> list[Any]:
        """The label or number that each row of `predict`'s outputs stands for."""
        if self.classes is None:
            decided: NDArray[Any] = outputs[:, 0]
        else:
            decided = self._labels.take(likeliest_or_positive(outputs, *self._rule))
        labels: list[Any] = decided.tolist()
        return labels

    def quantile_values(self, outputs: Floats2D) -> Floats2D:
        """Of shape (rows, quantiles), from `predict`'s outputs."""
        first = outputs.shape[1] - len(self.quantiles)
        return np.ascontiguousarray(outputs[:, first:])

    def scored(self, targets: Floats, outputs: Floats2D, weights: Floats) -> Scored:
        return Scored(
            targets,
            outputs,
            weights,
            self.positive,
            self.threshold,
            tweedie_power=self.tweedie_power,
            quantiles=self.quantiles,
        )

    def check_exposure(self, values: Floats2D, first_row: int = 0) -> None:
        """Refuse `reader`'s rows if an exposure is missing or negative."""
        if not self.has_exposure or (is_valid := values[:, -1] >= 0).all():
            return
        place, name = int(is_valid.argmin()), self.fields[-1].name
        value, row = values[place, -1], first_row + place
        raise InvalidInputError(
            "invalid_exposure",
            f"Column '{name}' is {'missing' if np.isnan(value) else f'{value:g}'} in "
            f"row {row}. It is the model's exposure, so it must be 0 or more.",
            ("rows", row, name),
        )

    def _documents(self, values: Floats2D, texts: Texts) -> DocumentsByFeature:
        return read_documents(self.vocabularies, self.fields, values, texts)

    @cached_property
    def _flattened(self) -> tuple[FeaturePipeline, Plan]:
        """If one pipeline serves the whole plan, rows are binned only after it."""
        if not isinstance(plan := self.plan, Transformed):
            return self.pipeline, plan
        return self.pipeline.then(plan.pipeline), plan.member

    @cached_property
    def _rule(self) -> tuple[int, Floats]:
        return decision_rule(self.positive, self.threshold)

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return np.array(self.classes, dtype=object)
