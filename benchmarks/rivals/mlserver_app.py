"""Trains a model, and serves it on MLServer with adaptive batching."""

import json
import os
import sys
from pathlib import Path

import joblib
import numpy as np
import sklearn.ensemble
import xgboost

matrices, name, *ports = sys.argv[1:]
x, y = (np.load(matrices)[f"arr_{i}"] for i in range(2))
folder = Path(matrices).with_name(f"mlserver-{name}")
folder.mkdir()
forest = sklearn.ensemble.RandomForestClassifier(random_state=0)
model = (
    forest if name == "forest" else xgboost.XGBClassifier(n_estimators=300, n_jobs=1)
)
joblib.dump(model.fit(x, y), folder / "model.joblib")
files = {
    "settings.json": {
        "host": "127.0.0.1",
        **dict(zip(("http_port", "grpc_port"), map(int, ports), strict=True)),
        "metrics_endpoint": None,
        "parallel_workers": 0,
        "debug": False,
    },
    "model-settings.json": {
        "name": "model",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "./model.joblib"},
        "max_batch_size": 32,
        "max_batch_time": 0.005,
    },
}
for file, settings in files.items():
    (folder / file).write_text(json.dumps(settings))
os.chdir(folder)
os.execv(Path(sys.executable).with_name("mlserver"), ["mlserver", "start", "."])
