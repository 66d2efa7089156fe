"""Datasets and model artifacts, as write-once folders in an object store."""
