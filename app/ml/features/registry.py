"""Every feature transform, in the order in which they are applied."""

from app.ml.features.arithmetic import Arithmetic
from app.ml.features.base import ColumnTransform, PerFitTransform
from app.ml.features.calendar import Calendar
from app.ml.features.category_encoding import CategoryEncoder
from app.ml.features.group_ratios import GroupRatios
from app.ml.features.target_statistics import TargetStatistics
from app.ml.features.text_scores import TextScores

COLUMN_TRANSFORMS: list[type[ColumnTransform]] = [Calendar]
PER_FIT_TRANSFORMS: list[type[PerFitTransform]] = [
    TextScores,
    Arithmetic,
    GroupRatios,
    TargetStatistics,
    CategoryEncoder,
]
