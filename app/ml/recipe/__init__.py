"""Checking a job against its dataset, and settling all that it leaves open.

This runs in the API when a job is posted, so it loads no training library.
"""

from app.ml.recipe.resolving import Recipe, resolve

__all__ = ["Recipe", "resolve"]
