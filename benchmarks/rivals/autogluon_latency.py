"""Fits AutoGluon on a Parquet file, and prints its median seconds for one row."""

import statistics
import sys
import tempfile
import time

import pandas
from autogluon.tabular import TabularPredictor

path, target, kind, seconds = sys.argv[1:]
frame = pandas.read_parquet(path)
with tempfile.TemporaryDirectory() as folder:
    predictor = TabularPredictor(
        target,
        problem_type=kind,
        eval_metric="rmse" if kind == "regression" else "log_loss",
        path=folder,
        verbosity=0,
    )
    predictor.fit(frame, time_limit=int(seconds), presets="medium_quality")
    predictor.persist()
    times = []
    for position in range(50):
        row = frame.iloc[[position]].drop(columns=target)
        started = time.perf_counter()
        predictor.predict(row)
        times.append(time.perf_counter() - started)
print(statistics.median(times))
