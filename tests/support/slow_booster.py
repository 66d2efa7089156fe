"""Gradient boosting written to be obvious: in floats, trying every cut on the rows."""

from dataclasses import dataclass

import numpy as np

from app.ml.kernels.tree_layout import MISSING_CODE


@dataclass
class Leaf:
    rows: np.ndarray
    depth: int = 0
    low: float = -np.inf
    high: float = np.inf


@dataclass
class SlowBooster:
    codes: np.ndarray
    is_set: list
    monotone: list
    objective: object
    largest_step: float
    learning_rate: float
    max_depth: int
    max_leaf_nodes: int
    min_samples_split: int
    min_samples_leaf: int
    l2_regularization: float

    def scores(self, targets, weights, rounds):
        """The training rows' raw scores, of shape (rows, scores)."""
        self.min_hessian = 0.01 * np.sort(weights)[len(weights) // 2]
        raw = np.tile(self.objective.baseline(targets, weights), (len(targets), 1))
        for _ in range(rounds):
            gradients, hessians = self.objective.gradients(targets, raw)
            hessians *= raw.shape[1] / max(raw.shape[1] - 1, 1)
            for k in range(raw.shape[1]):
                self.g, self.h = gradients[:, k] * weights, hessians[:, k] * weights
                for leaf in self.grow():
                    step, rows = self.value(leaf.rows, leaf), leaf.rows
                    if level := self.objective.leaf_quantile:
                        step = np.quantile(
                            targets[rows] - raw[rows, k],
                            level,
                            weights=weights[rows],
                            method="inverted_cdf",
                        )
                    step = np.clip(step, -self.largest_step, self.largest_step)
                    raw[rows, k] += self.learning_rate * step
        return raw

    def grow(self):
        root = Leaf(np.arange(len(self.codes)))
        leaves = [(*self.best_split(root), root)]
        while len(leaves) < self.max_leaf_nodes:
            leaves.sort(key=lambda each: each[0])
            if leaves[-1][0] <= 0:
                break
            _, children, _ = leaves.pop()
            leaves += [(*self.best_split(child), child) for child in children]
        return [leaf for _, _, leaf in leaves]

    def value(self, rows, bounds):
        step = -self.g[rows].sum() / (self.h[rows].sum() + self.l2_regularization)
        return min(max(step, bounds.low), bounds.high)

    def loss(self, rows, bounds):
        step, curve = self.value(rows, bounds), self.h[rows].sum()
        return step * (2 * self.g[rows].sum() + (curve + self.l2_regularization) * step)

    def best_split(self, leaf):
        best = (0.0, None)
        if leaf.depth >= self.max_depth or len(leaf.rows) < self.min_samples_split:
            return best
        for feature, sign in enumerate(self.monotone):
            column = self.codes[leaf.rows, feature]
            for goes_left in self.cuts(column, leaf.rows, self.is_set[feature]):
                sides = leaf.rows[goes_left], leaf.rows[~goes_left]
                if not all(map(self.is_enough, sides)):
                    continue
                left, right = (self.value(rows, leaf) for rows in sides)
                gain = self.loss(leaf.rows, leaf)
                gain -= sum(self.loss(rows, leaf) for rows in sides)
                if self.is_set[feature]:
                    levels = len(set(column))
                    chance = (levels - 2) * (self.g**2).sum() / self.h.sum()
                    gain = max(gain - chance, gain / (levels - 1))
                if gain > max(best[0], 1e-11) and sign * (right - left) >= 0:
                    best = gain, self.children(leaf, sides, sign, (left + right) / 2)
        return best

    def is_enough(self, rows):
        is_curved = self.h[rows].sum() >= self.min_hessian
        return len(rows) >= self.min_samples_leaf and is_curved

    def cuts(self, column, rows, is_set):
        codes = np.unique(column)
        if not is_set:
            for code in codes[:-1]:
                yield column <= code
                yield (column <= code) & (column != MISSING_CODE)
            return
        g, h = self.g[rows], self.h[rows]
        excess = g - h * g.sum() / h.sum()
        keys = [
            excess[column == code].sum() / (h[column == code].sum() + 10 * h.mean())
            for code in codes
        ]
        for count in range(1, len(codes)):
            yield np.isin(column, codes[np.argsort(keys)[:count]])

    @staticmethod
    def children(leaf, sides, sign, middle):
        left, right = (
            Leaf(rows, leaf.depth + 1, leaf.low, leaf.high) for rows in sides
        )
        if sign > 0:
            left.high = right.low = middle
        elif sign < 0:
            left.low = right.high = middle
        return left, right
