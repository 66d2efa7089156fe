"""Prints the median seconds that shap's TreeExplainer takes for one row of a forest."""

import statistics
import sys
import time

import numpy as np
import shap
from sklearn.ensemble import RandomForestClassifier

x, y = (np.load(sys.argv[1])[f"arr_{i}"] for i in range(2))
explainer = shap.TreeExplainer(RandomForestClassifier(n_jobs=-1).fit(x, y))
times = []
for position in range(5):
    started = time.perf_counter()
    explainer.shap_values(x[position : position + 1], check_additivity=False)
    times.append(time.perf_counter() - started)
print(statistics.median(times))
