"""A whole model as an ONNX file: raw columns in, and labels and probabilities out."""

import json
from typing import BinaryIO

import numpy as np
from onnx import helper

from app.ml.export.features import read_features
from app.ml.export.graph import Graph
from app.ml.export.plans import outputs_of
from app.ml.onnx_graph import DOUBLE, INT64, Name
from app.ml.plan.model import Model


def write_onnx(model: Model, file: BinaryIO, about: dict[str, str]) -> None:
    """`about` joins the file's metadata."""
    graph = Graph(file, [field.name for field in model.fields])
    outputs, width = outputs_of(model.plan, read_features(graph, model))
    if model.classes is None:
        for name, bound in zip(("Max", "Min"), model.bounds, strict=True):
            if bound is not None:
                outputs = graph.op(name, outputs, bound)
        graph.output("prediction", graph.columns(outputs, 0), DOUBLE, ["rows"])
        if count := len(model.quantiles):
            values = graph.columns(outputs, np.arange(width - count, width))
            graph.output("quantile_values", values, DOUBLE, ["rows", count])
            about = about | {"quantiles": json.dumps(model.quantiles)}
        return graph.finish(about)
    is_text = isinstance(model.classes[0], str)
    classes = np.array(model.classes, object if is_text else None)
    labels = graph.op("Gather", classes, _choice(graph, model, outputs))
    kind = helper.np_dtype_to_tensor_dtype(classes.dtype)
    graph.output("prediction", labels, kind, ["rows"])
    graph.output("probabilities", outputs, DOUBLE, ["rows", width])
    names = ("classes", "positive_class", "threshold")
    return graph.finish(about | {n: json.dumps(getattr(model, n)) for n in names})


def _choice(graph: Graph, model: Model, probabilities: Name) -> Name:
    if model.positive is None or model.threshold is None:
        return graph.op("ArgMax", probabilities, axis=1, keepdims=0)
    test = "GreaterOrEqual" if model.positive else "Less"
    positive = graph.columns(probabilities, model.positive)
    return graph.op("Cast", graph.op(test, positive, float(model.threshold)), to=INT64)
