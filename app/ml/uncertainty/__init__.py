"""Conformal prediction intervals, and bootstrap estimates."""
