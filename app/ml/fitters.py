"""Importing this registers every spec type's fitting function, with its library."""

from app.ml.ensembles import adaboost, bagging, stacking, voting
from app.ml.learners import dense, gradient_boosting, net, tree, xgboost

__all__ = [
    "adaboost",
    "bagging",
    "dense",
    "gradient_boosting",
    "net",
    "stacking",
    "tree",
    "voting",
    "xgboost",
]
