"""Any plan as ONNX operators: each node here mirrors its own `predict`."""

from typing import NamedTuple

import numpy as np

from app.ml.export.features import OnnxBatch
from app.ml.export.forests import forest_outputs
from app.ml.export.graph import Graph
from app.ml.export.network import neighbours_outputs, net_outputs
from app.ml.onnx_graph import DOUBLE, INT64, Name
from app.ml.plan.combining import Blend, Constant, Median, Quantiles, Stack, passed_on
from app.ml.plan.exposure import Exposed
from app.ml.plan.forest import Forest
from app.ml.plan.network import Neighbours, Net
from app.ml.plan.node import Plan
from app.ml.plan.trend import Trended
from app.ml.plan.wrappers import Linked, Transformed


class Outputs(NamedTuple):
    name: Name
    width: int


def outputs_of(plan: Plan, features: OnnxBatch, exact: bool = False) -> Outputs:
    """`exact` says that a tree may split on these outputs, so their last bit counts."""
    match plan:
        case Constant():
            return Outputs(features.repeated(plan.outputs), len(plan.outputs))
        case Forest():
            return Outputs(forest_outputs(plan, features, exact), len(plan.bias))
        case Net():
            return Outputs(net_outputs(plan, features), len(plan.biases[-1]))
        case Neighbours():
            return Outputs(neighbours_outputs(plan, features), max(plan.classes, 1))
        case Transformed():
            imputed = features.transformed(plan.pipeline)
            outputs, width = outputs_of(plan.member, imputed.batch, exact)
            return Outputs(imputed.averaged(outputs, width), width)
        case Linked():
            raw, width = outputs_of(plan.member, features)
            return Outputs(plan.link.inverse_onnx(features.graph, raw), width)
        case Trended():
            outputs, width = outputs_of(plan.member, features, exact)
            restored = plan.trend.restored_onnx(
                features.graph, outputs, features.values
            )
            return Outputs(restored, width)
        case Exposed():
            return _exposed(plan, features, outputs_of(plan.member, features, exact))
        case Quantiles():
            members = [outputs_of(member, features, exact) for member in plan.members]
            return _quantiles(plan, features.graph, members)
        case Blend():
            members = [outputs_of(member, features, exact) for member in plan.members]
            return _blend(plan, features.graph, members)
        case Median():
            members = [outputs_of(member, features, exact) for member in plan.members]
            return _median(plan, features.graph, members)
        case Stack():
            return outputs_of(plan.final, _stacked(plan, features), exact)
    raise TypeError(f"{type(plan).__name__} has no ONNX form.")


def _exposed(plan: Exposed, features: OnnxBatch, rates: Outputs) -> Outputs:
    """A graph cannot refuse a row, so a negative exposure gives NaN, as a gap does."""
    op, exposure = (
        features.graph.op,
        features.graph.columns(features.values, [plan.feature]),
    )
    exposure = op("Where", op("Less", exposure, 0.0), np.nan, exposure)
    return Outputs(op("Mul", rates.name, exposure), rates.width)


def _quantiles(plan: Quantiles, graph: Graph, members: list[Outputs]) -> Outputs:
    levels = graph.hstack(*(member.name for member in members))
    ordered, _ = graph.ops(2, "TopK", levels, [len(members)], largest=0)
    places = [plan.central, *range(len(members))]
    return Outputs(graph.columns(ordered, places), len(places))


def _blend(plan: Blend, graph: Graph, members: list[Outputs]) -> Outputs:
    total = None
    for (outputs, width), weight in zip(members, plan.weights, strict=True):
        if plan.hard:
            won = graph.op(
                "Equal", graph.op("ArgMax", outputs, axis=1), np.arange(width)
            )
            outputs = graph.op("Cast", won, to=DOUBLE)
        share = graph.op("Mul", outputs, weight)
        total = share if total is None else graph.op("Add", total, share)
    assert total is not None
    return Outputs(total, members[0].width)


def _median(plan: Median, graph: Graph, members: list[Outputs]) -> Outputs:
    op, total = graph.op, plan.weights.sum()
    outputs = graph.hstack(*(member.name for member in members))
    ordered, order = graph.ops(2, "TopK", outputs, [len(plan.weights)], largest=0)
    reached = op("CumSum", op("Gather", plan.weights, order), 1)
    halves = []
    for test, share in (("Less", 0.5 - 1e-12), ("LessOrEqual", 0.5 + 1e-12)):
        short = op("Cast", op(test, reached, total * share), to=INT64)
        middle = op("GatherElements", ordered, op("ReduceSum", short, [1]), axis=1)
        halves.append(op("Div", middle, 2.0))
    return Outputs(op("Add", *halves), 1)


def _stacked(plan: Stack, features: OnnxBatch) -> OnnxBatch:
    graph, columns = features.graph, []
    for member in plan.members:
        outputs, width = outputs_of(member, features, exact=True)
        outputs = graph.op("Log", outputs) if plan.takes_logs else outputs
        columns.append(graph.columns(outputs, [1]) if width == 2 else outputs)
    if len(plan.passthrough):
        columns.append(graph.columns(features.values, plan.passthrough))
    first = len(plan.binning.levels) - len(plan.passthrough)
    documents = passed_on(features.documents, plan.passthrough, first)
    return OnnxBatch(graph, graph.hstack(*columns), plan.binning, documents)
