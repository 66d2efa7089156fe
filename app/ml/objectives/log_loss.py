"""Cross-entropy for any number of classes, with the softmax link."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from app.ml.arrays import Floats, Floats2D
from app.ml.kernels.boosting.losses import LOG_LOSS
from app.ml.kernels.combining import SMALLEST_PROBABILITY, softmax
from app.ml.objectives.base import EncodedTargets, Objective
from app.ml.onnx_graph import Name, OnnxGraph


@dataclass(frozen=True)
class Softmax:
    """Probabilities from raw scores. With `from_probabilities`, temperature scaling."""

    name: ClassVar[str] = "softmax"

    inverse_temperature: float = 1.0
    from_probabilities: bool = False

    def inverse(self, raw: Floats2D) -> Floats2D:
        return softmax(raw, self.inverse_temperature, self.from_probabilities)

    def inverse_onnx(self, graph: OnnxGraph, raw: Name) -> Name:
        if self.from_probabilities:
            raw = graph.op("Log", graph.op("Max", raw, SMALLEST_PROBABILITY))
        scaled = graph.op("Mul", raw, float(self.inverse_temperature))
        return graph.op("Softmax", scaled, axis=1)


class CrossEntropy(Objective):
    """Two classes have one raw score: the log odds of the second."""

    name = "log_loss"
    task = "classification"
    default_metric = "log_loss"
    link = Softmax()
    compiled_as = LOG_LOSS

    def encode(self, targets: Floats, weights: Floats, classes: int) -> EncodedTargets:
        return EncodedTargets.of_classes(targets, classes)

    def baseline(self, targets: Floats, weights: Floats) -> Floats:
        logs: Floats = np.log(np.bincount(targets.astype(np.int64), weights))
        return np.diff(logs) if len(logs) == 2 else logs - logs.mean()

    def gradients(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        if raw.shape[1] == 1:
            probabilities, truth = special.expit(raw), targets[:, None]
        else:
            probabilities = special.softmax(raw, axis=1)
            truth = targets[:, None] == np.arange(raw.shape[1])
        return probabilities - truth, probabilities * (1 - probabilities)
