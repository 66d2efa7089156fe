"""Fitting the specs that have no members."""
