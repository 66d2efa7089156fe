"""Nets and neighbours as ONNX operators."""

from functools import partial
from typing import Any

import numpy as np

from app.ml.arrays import Ints
from app.ml.export.features import OnnxBatch
from app.ml.export.graph import Graph
from app.ml.kernels.network import LARGEST_SCALED
from app.ml.onnx_graph import DOUBLE, INT64, Name
from app.ml.plan.network import Neighbours, Net, Scaling


def net_outputs(net: Net, features: OnnxBatch) -> Name:
    op, scaling, weights = features.graph.op, net.scaling, net.weights[0]
    dense = len(scaling.numeric) + len(scaling.products) + len(scaling.gaps)
    if dense:
        signal = op("Gemm", _numbers(scaling, features), weights[:dense], net.biases[0])
    else:
        signal = features.repeated(net.biases[0])
    if len(scaling.categorical):
        # Slot -1 finds the last row, which adds nothing.
        table = np.vstack([weights[dense:], np.zeros(weights.shape[1])])
        rows = op("Gather", table, _slots(scaling, features))
        signal = op("Add", signal, op("ReduceSum", rows, [1], keepdims=0))
    for weights, bias in zip(net.weights[1:], net.biases[1:], strict=True):
        signal = op("Gemm", op("Relu", signal), weights, bias)
    return signal


def neighbours_outputs(plan: Neighbours, features: OnnxBatch) -> Name:
    graph, op = features.graph, features.graph.op
    squares, nearest = _nearest(plan, features)
    votes = op("Gather", plan.weights, nearest)
    if plan.by_distance:
        exact = op("Equal", squares, 0.0)
        nearness = op("Div", 1.0, op("Sqrt", op("Where", exact, 1.0, squares)))
        is_exact = op("Cast", exact, to=DOUBLE)
        votes = op(
            "Mul", votes, op("Where", graph.columns(exact, [0]), is_exact, nearness)
        )
    votes = op("Unsqueeze", votes, [2])
    votes = op("Div", votes, op("Unsqueeze", graph.sum_in_order(votes, axis=1), [1]))
    targets = op("Gather", plan.targets[:, None], nearest)
    if plan.classes:
        classes = np.arange(plan.classes, dtype=np.float64)
        targets = op("Cast", op("Equal", targets, classes), to=DOUBLE)
    return graph.sum_in_order(op("Mul", votes, targets), axis=1)


def _nearest(plan: Neighbours, features: OnnxBatch) -> list[Name]:
    """Squared distances and points. Rows take turns, each measuring every point."""
    graph, scaling = features.graph, plan.scaling
    slot_gaps = partial(_slot_gaps, plan.first_rare_slots)
    forms: list[tuple[Any, Any, Any]] = [
        (_numbers, _square_gaps, plan.numbers),
        (_slots, slot_gaps, plan.slots),
    ]
    forms = [form for form in forms if len(form[2])]
    scanned = [read(scaling, features) for read, _, _ in forms]
    # Scan needs a row, so a table of none gets one of zeros for the while.
    rows = graph.op("Shape", scanned[0], end=1)
    lacking = graph.op("Sub", graph.op("Max", rows, [1]), rows)
    padding = graph.op("Concat", [0, 0], lacking, [0], axis=0)
    scanned = [graph.op("Pad", matrix, padding) for matrix in scanned]
    stored = [graph.constant(points) for _, _, points in forms]
    with graph.body() as body:
        terms = []
        for (read, gaps, points), name in zip(forms, stored, strict=True):
            kind = DOUBLE if read is _numbers else INT64
            row = graph.input(graph.name(), kind, [len(points)])
            terms.append(gaps(graph, graph.op("Unsqueeze", row, [1]), name))
        squares = graph.sum_in_order(graph.op("Concat", *terms, axis=0), axis=0)
        least, nearest = graph.ops(2, "TopK", squares, [plan.count], largest=0)
        graph.output("", least, DOUBLE, [plan.count])
        graph.output("", nearest, INT64, [plan.count])
    found = graph.ops(2, "Scan", *scanned, body=body, num_scan_inputs=len(scanned))
    return [graph.op("Slice", matrix, [0], rows) for matrix in found]


def _square_gaps(graph: Graph, row: Name, points: Name) -> Name:
    gaps = graph.op("Sub", points, row)
    return graph.op("Mul", gaps, gaps)


def _slot_gaps(first_rare: Ints, graph: Graph, row: Name, points: Name) -> Name:
    is_rare = graph.op("GreaterOrEqual", points, first_rare[:, None])
    near = graph.op("And", graph.op("Less", row, 0), is_rare)
    apart = graph.op("Where", near, 1.0, 2.0)
    return graph.op("Where", graph.op("Equal", points, row), 0.0, apart)


def _numbers(scaling: Scaling, features: OnnxBatch) -> Name:
    graph, op = features.graph, features.graph.op
    raw = graph.columns(features.values, scaling.numeric)
    scaled = op("Div", op("Sub", raw, scaling.means), scaling.scales)
    filled = op("Where", op("IsNaN", raw), 0.0, scaled)
    inputs = op("Clip", filled, -LARGEST_SCALED, LARGEST_SCALED)
    width, products = len(scaling.numeric), scaling.products
    while len(products):  # A degree at a time.
        ready = int(np.logical_and.accumulate(products.max(axis=1) < width).sum())
        factors = (graph.columns(inputs, side) for side in products[:ready].T)
        inputs = graph.hstack(inputs, op("Mul", *factors))
        width, products = width + ready, products[ready:]
    if len(scaling.gaps):
        gaps = op("IsNaN", graph.columns(features.values, scaling.gaps))
        inputs = graph.hstack(inputs, op("Cast", gaps, to=DOUBLE))
    return inputs


def _slots(scaling: Scaling, features: OnnxBatch) -> Name:
    graph, starts = features.graph, scaling.slot_starts[:-1]
    places = features.by_level(
        graph.columns(features.values, scaling.categorical),
        np.diff(scaling.slot_starts) - 1,
        first=starts + 1,
        missing=starts,
        other=len(scaling.slots),
    )
    slots = np.append(scaling.slots, -1)
    return graph.op("Gather", slots, graph.op("Cast", places, to=INT64))
