"""Fitting, scoring and evaluating models: no HTTP, database or files."""
