"""Fitted models as trees of plain arrays, and the one predictor over them."""
