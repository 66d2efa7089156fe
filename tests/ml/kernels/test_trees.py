"""The grower and the predictor beside slow, obvious versions, on random input."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from app.ml.data.batch import NUMERIC
from app.ml.features.fitting import fit_transforms
from app.ml.kernels import tree_layout
from app.ml.kernels.tree_traversal import FIRST_VALUE, OUTPUT, ROOT
from tests.support.samples import fitted, sample_of

seeds = pytest.mark.parametrize("seed", range(25))


def random_sample(seed, categories):
    rng = np.random.default_rng(seed)
    rows, width = rng.integers(20, 400), rng.integers(1, 24)
    spans = rng.choice([2, 5, 90, 2000], width)
    values = rng.integers(spans, size=(rows, width)).astype(float)
    values[rng.random(values.shape) < rng.choice([0, 0.2], width)] = np.nan
    levels = np.where(categories & (rng.random(width) < 0.5), spans, NUMERIC)
    classes = rng.choice([0, 2, 5])
    targets = rng.integers(classes, size=rows) if classes else rng.normal(size=rows)
    sample = sample_of(values, targets, int(classes), levels, rng.uniform(0.1, 2, rows))
    return fit_transforms(sample, "codes").sample


def impurity(sample, outputs):
    classes = sample.table.classes
    truth = np.eye(classes)[sample.labels] if classes else sample.targets[:, None]
    return sample.weights @ ((truth - outputs) ** 2).sum(axis=1)


def impurity_of_split(sample, left):
    classes = sample.table.classes
    truth = np.eye(classes)[sample.labels] if classes else sample.targets[:, None]
    means = np.empty_like(truth)
    for side in (left, ~left):
        if side.any():
            means[side] = np.average(truth[side], 0, sample.weights[side])
    return impurity(sample, means)


@seeds
def test_a_stump_makes_the_best_of_all_splits(seed):
    assert_best_stump(random_sample(seed, categories=False))


def assert_best_stump(sample):
    best = min(
        impurity_of_split(sample, (column <= cut) | (np.isnan(column) & gaps_left))
        for column in sample.batch().values.T
        for cut in np.unique(column)
        for gaps_left in (False, True)
    )
    stump = fitted({"type": "tree", "max_depth": 1}, sample)
    assert impurity(sample, stump.predict(sample.batch())) == pytest.approx(best)


@seeds
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_full_tree_parts_all_rows_that_differ(seed, splitter):
    sample = random_sample(seed, categories=True)
    _, firsts = np.unique(sample.batch().codes, axis=0, return_index=True)
    sample = sample.at(np.sort(firsts))
    tree = fitted({"type": "tree", "splitter": splitter, "max_features": 0.5}, sample)
    assert impurity(sample, tree.predict(sample.batch())) == pytest.approx(0, abs=1e-20)


def leaf_of(words, at, codes):
    while jump := words[at] >> tree_layout.JUMP_SHIFT & tree_layout.FIELD_MASK:
        word = words[at]
        code, missing = (
            codes[word & tree_layout.FEATURE_MASK],
            word >> tree_layout.MISSING_SHIFT & 1,
        )
        if word >> tree_layout.SET_SHIFT & 1:
            right = words[at + jump + 2 + code // 64] >> code % 64 & 1
        else:
            right = (code - missing) % 2**64 > word >> tree_layout.TEST_SHIFT
        at += jump + right
    return (words[at] >> tree_layout.TEST_SHIFT) - tree_layout.CODES


@seeds
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_no_leaf_is_smaller_than_asked(seed, splitter):
    sample = random_sample(seed, categories=True)
    spec = {"type": "tree", "min_samples_leaf": 7, "splitter": splitter}
    outputs = fitted(spec, sample).predict(sample.batch())
    assert np.unique(outputs, axis=0, return_counts=True)[1].min() >= 7


@seeds
@pytest.mark.parametrize("name", ["random_forest", "gradient_boosting"])
def test_the_predictor_follows_the_stored_layout(seed, name):
    sample = random_sample(seed, categories=True)
    depth = [2, 5, 30][seed % 3]
    plan = fitted({"type": name, "n_estimators": 9, "max_depth": depth}, sample)
    forest, batch = getattr(plan, "member", plan), sample.batch()
    words, width = forest.words.tolist(), forest.values.shape[1]
    expected = np.tile(forest.bias, (len(sample), 1))
    for row, codes in enumerate(batch.codes.tolist()):
        for tree, weight in zip(forest.index.tolist(), forest.weights, strict=True):
            leaf = leaf_of(words, tree[ROOT], codes)
            if width == 1:
                value = forest.values[tree[FIRST_VALUE] + leaf, 0]
                expected[row, tree[OUTPUT]] += weight * value
            elif leaf < width:
                expected[row, leaf] += weight
            else:
                expected[row] += (
                    weight * forest.values[tree[FIRST_VALUE] + leaf - width]
                )
    np.testing.assert_allclose(forest.predict(batch), expected, atol=1e-12)


def tiny_sample(seed):
    """Few enough rows for a split to be sought in vector lanes, however wide."""
    rng = np.random.default_rng(seed)
    rows, width = rng.integers(2, 13), rng.integers(9, 49)
    values = rng.integers(rng.choice([1, 2, 5, 90], width), size=(rows, width)) * 1.0
    values[rng.random(values.shape) < rng.choice([0, 0.3], width)] = np.nan
    classes = rng.choice([0, 2, 5])
    targets = rng.integers(classes, size=rows) if classes else rng.normal(size=rows)
    weights = rng.uniform(0.1, 2, rows) if seed % 2 else None
    return sample_of(values, targets, int(classes), weights=weights)


@pytest.mark.parametrize("seed", range(80))
def test_a_tiny_node_makes_the_best_of_all_splits(seed):
    assert_best_stump(tiny_sample(seed))


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("width", [3, 16, 17, 48, 49, 70])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_every_feature_is_found_at_any_width(splitter, width, classes):
    rng = np.random.default_rng(width)
    for telling in {0, width // 2, width - 1}:
        values = rng.integers(2, size=(200, width))
        targets = values[:, telling] * (classes - 1 if classes else 3.5)
        sample = sample_of(values, targets, classes)
        stump = fitted({"type": "tree", "splitter": splitter, "max_depth": 1}, sample)
        assert stump.words[0] & tree_layout.FEATURE_MASK == telling


@pytest.mark.parametrize("name", ["random_forest", "extra_trees"])
@pytest.mark.parametrize("width", [5, 20, 60])
def test_features_that_tell_alike_are_chosen_alike(name, width):
    values = np.repeat([[0], [0], [1], [1]], width, axis=1)
    sample = sample_of(values, [0, 0, 1, 1], 0)
    spec = {"type": name, "n_estimators": 1000, "bootstrap": False}
    forest = fitted(spec, sample)
    roots = forest.words[forest.index[:, ROOT]] & tree_layout.FEATURE_MASK
    assert stats.chisquare(np.bincount(roots, minlength=width)).pvalue > 1e-4


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("width", [8, 30, 70])
def test_a_tree_uses_only_the_features_that_it_is_given(splitter, width):
    rng = np.random.default_rng(width)
    sample = sample_of(rng.normal(size=(300, width)), rng.integers(3, size=300), 3)
    given = np.array([1, width - 3, width - 1])
    spec = {"type": "tree", "splitter": splitter, "max_features": 2}
    words = fitted(spec, replace(sample, features=given)).words
    splits = words[words >> tree_layout.JUMP_SHIFT & tree_layout.FIELD_MASK > 0]
    assert set(splits & tree_layout.FEATURE_MASK) == set(given)


def test_random_cuts_count_more_rows_than_sixteen_bits_hold():
    rng = np.random.default_rng(0)
    values = (rng.random((140_000, 6)) < 0.02) * 1
    sample = sample_of(values, values[:, 4] & (rng.random(140_000) < 0.5), 2)
    stump = fitted({"type": "tree", "splitter": "random", "max_depth": 1}, sample)
    assert stump.words[0] & tree_layout.FEATURE_MASK == 4
