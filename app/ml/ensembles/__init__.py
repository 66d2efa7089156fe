"""Fitting the specs that have members."""
