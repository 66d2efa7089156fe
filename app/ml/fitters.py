"""Importing this registers every spec type's fitting function, with its library."""

from app.ml.ensembles import adaboost, bagging, stacking, voting
from app.ml.learners import gradient_boosting, linear, mlp, tree, xgboost

__all__ = [
    "adaboost",
    "bagging",
    "gradient_boosting",
    "linear",
    "mlp",
    "stacking",
    "tree",
    "voting",
    "xgboost",
]
