"""Describing a typed table's columns, in memory that does not grow with its rows."""
