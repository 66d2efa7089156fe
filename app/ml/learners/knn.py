"""Nearest neighbours: fitting only scales the training rows and keeps them."""

import numpy as np

from app.ml.learners.base import OneStepLearner, kept_positive
from app.ml.learners.scaled_inputs import fit_scaling, rare_slots
from app.ml.plan.network import Neighbours
from app.spec.learners import KnnSpec


class Knn(OneStepLearner[KnnSpec]):
    def fit(self) -> Neighbours:
        sample, values = self.sample, self.sample.batch().values
        scaling = fit_scaling(sample, values)
        numbers, slots = scaling.inputs(values)
        first_rare = [rare[0] for rare in rare_slots(sample.table, scaling)]
        return Neighbours(
            scaling,
            np.ascontiguousarray(numbers.T),
            np.ascontiguousarray(slots.T),
            kept_positive(sample.targets, sample),
            sample.weights,
            sample.table.classes,
            min(self.spec.n_neighbors, len(sample)),
            self.spec.weights == "distance",
            np.array(first_rare, np.int64),
        )
