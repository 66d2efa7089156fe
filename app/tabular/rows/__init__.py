"""Rows to be scored: from a request or file to a model's input matrix."""
