"""A datetime column's month, day, weekday, hour and day of the year, as features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ml.arrays import Floats2D, Ints
from app.ml.data.batch import NUMERIC
from app.ml.data.documents import DocumentsByFeature
from app.ml.features.base import ColumnTransform, FittedTransform
from app.ml.kernels.calendar import (
    DAY,
    DAY_OF_YEAR,
    HOUR,
    MONTH,
    WEEKDAY,
    WHOLE,
    calendar_parts,
)
from app.ml.onnx_graph import DOUBLE, INT64, Name, OnnxDocumentsByFeature, OnnxGraph
from app.tabular.fields import Field

LEVELS_OF_PART = {
    MONTH: 12,
    DAY: NUMERIC,
    WEEKDAY: 7,
    HOUR: NUMERIC,
    DAY_OF_YEAR: NUMERIC,
}

_HOUR = 3_600_000_000  # in microseconds
_DAY = 24 * _HOUR
# The calendar, weekdays included, repeats after 400 years.
_DAYS_IN_ERA = 146_097


@dataclass(frozen=True, eq=False)
class Calendar(ColumnTransform):
    name = "calendar"

    sources: Ints  # for each feature of the result: the feature that it comes from
    parts: Ints  # and which part of that it is; WHOLE for those that are passed on

    @classmethod
    def fit(cls, fields: Sequence[Field], values: Floats2D) -> FittedTransform | None:
        """A part is left out if it never varies, or says no more than the date."""
        features = [(j, WHOLE) for j in range(values.shape[1])]
        parts = np.array(list(LEVELS_OF_PART))
        for j, field in enumerate(fields):
            if field.type == "datetime":
                times = pc.unique(pa.array(values[:, j], from_pandas=True)).drop_null()
                found = calendar_parts(
                    times.to_numpy()[:, None], np.zeros_like(parts), parts
                )
                is_useful = (found != found[:1]).any(axis=0)
                if len(times) and np.ptp(times.to_numpy()) <= 366 * _DAY:
                    is_useful[parts == DAY_OF_YEAR] = False
                features += [(j, part) for part in parts[is_useful]]
        levels = [LEVELS_OF_PART[part] for _, part in features if part != WHOLE]
        if not levels:
            return None
        return FittedTransform(cls(*np.array(features).T.copy()), np.array(levels))

    @property
    def outputs(self) -> Ints:
        return np.flatnonzero(self.parts != WHOLE)

    @property
    def days_of_year(self) -> list[int]:
        return [j for j, part in enumerate(self.parts) if part == DAY_OF_YEAR]

    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        return calendar_parts(values, self.sources, self.parts)

    def transform_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name:
        added = [
            _part_onnx(graph, graph.columns(values, [self.sources[j]]), self.parts[j])
            for j in self.outputs
        ]
        return graph.hstack(values, *added)


def _part_onnx(graph: OnnxGraph, column: Name, part: int) -> Name:
    """All parts but the hour are looked up by the day's place in its 400 years."""
    op = graph.op
    missing = op("IsNaN", column)
    moment = op("Cast", op("Where", missing, 0.0, column), to=INT64)
    if part == HOUR:
        value = op("Div", op("Cast", op("Mod", moment, _DAY), to=DOUBLE), float(_HOUR))
    else:
        days = np.arange(_DAYS_IN_ERA, dtype=np.float64)[:, None] * _DAY
        table = calendar_parts(days, np.zeros(1, np.int64), np.array([part]))[:, 0]
        day = op("Div", op("Mod", moment, _DAYS_IN_ERA * _DAY), _DAY)
        value = op("Cast", op("Gather", table.astype(np.int16), day), to=DOUBLE)
    return op("Where", missing, np.nan, value)
