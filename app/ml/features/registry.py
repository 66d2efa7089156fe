"""Every feature transform, in the order in which they are applied."""

from app.ml.features.base import ColumnTransform, PerFitTransform
from app.ml.features.calendar import Calendar
from app.ml.features.category_encoding import CategoryEncoder

COLUMN_TRANSFORMS: list[type[ColumnTransform]] = [Calendar]
PER_FIT_TRANSFORMS: list[type[PerFitTransform]] = [CategoryEncoder]
