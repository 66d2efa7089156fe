"""Fits AutoGluon on a Parquet file, and prints its seconds for one row.

First as it is once fitted, when it reads its members from disk; then held in memory.
"""

import statistics
import sys
import tempfile
import time

import pandas
from autogluon.tabular import TabularPredictor


def median_seconds(predictor, rows):
    times = []
    for position in range(20):
        started = time.perf_counter()
        predictor.predict(rows.iloc[[position]])
        times.append(time.perf_counter() - started)
    return statistics.median(times)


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
    as_fitted = median_seconds(predictor, frame.drop(columns=target))
    predictor.persist()
    print(as_fitted, median_seconds(predictor, frame.drop(columns=target)))
