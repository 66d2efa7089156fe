"""Runs parts of a job on a Dask cluster. It needs the `cluster` extra."""
