"""Parquet and Arrow files, whose columns come with types."""
