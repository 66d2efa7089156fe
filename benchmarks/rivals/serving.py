"""Trains the peers' models on a matrix, saves them, and times their predictors."""

import json
import sys
import time
from pathlib import Path

import daal4py
import numpy as np
import onnxmltools
import onnxruntime
import skl2onnx
import sklearn.ensemble
import sklearnex.ensemble
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType


def rows_per_second(predict, rows):
    times = []
    for _ in range(7):
        started = time.perf_counter()
        predict(rows)
        times.append(time.perf_counter() - started)
    return len(rows) / min(times)


def runtime(model, path):
    path.write_bytes(model.SerializeToString())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda rows: session.run(None, {"X": rows})


folder = Path(sys.argv[1])
x, y, new = (np.load(folder / "matrices.npz")[f"arr_{i}"] for i in range(3))
x, new = x.astype(np.float32), new.astype(np.float32)
forest = sklearn.ensemble.RandomForestClassifier(random_state=0).fit(x, y)
intel = sklearnex.ensemble.RandomForestClassifier(random_state=0).fit(x, y)
booster = xgboost.XGBClassifier(n_estimators=300, n_jobs=1).fit(x, y)
inputs = [("X", FloatTensorType([None, x.shape[1]]))]
as_onnx = {
    "forest": skl2onnx.to_onnx(forest, x[:1], options={"zipmap": False}),
    "booster": onnxmltools.convert_xgboost(booster, initial_types=inputs),
}
runs = {name: runtime(m, folder / f"{name}.onnx") for name, m in as_onnx.items()}
predictors = {
    "forest": {
        "scikit-learn": forest.predict_proba,
        "scikit-learn-intelex": intel.predict_proba,
        "ONNX Runtime": runs["forest"],
    },
    "booster": {
        "XGBoost": booster.get_booster().inplace_predict,
        "oneDAL": daal4py.mb.convert_model(booster).predict_proba,
        "ONNX Runtime": runs["booster"],
    },
}
rates = {
    name: {peer: rows_per_second(predict, new) for peer, predict in peers.items()}
    for name, peers in predictors.items()
}
print(json.dumps(rates))
