"""Each fast kernel beside a slow, obvious twin, on seeded random input."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from app.ml.data.batch import NUMERIC
from app.ml.kernels import adam, tree_layout
from app.ml.kernels.combining import weighted_median
from app.ml.kernels.moments import moments
from app.ml.kernels.neighbours import find_nearest
from app.ml.kernels.tree_traversal import FIRST_VALUE, OUTPUT, ROOT
from tests.ml.samples import fitted, sample_of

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
    return sample_of(values, targets, int(classes), levels, rng.uniform(0.1, 2, rows))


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


@seeds
def test_moments_are_numpys(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(rng.normal(size=4), size=(50, 4)) * 10.0 ** rng.integers(
        -9, 99, 4
    )
    values[rng.random(values.shape) < 0.2] = np.nan
    weights = rng.random(50)
    means, deviations, gaps = moments(values, weights)
    for j, column in enumerate(values.T):
        known = ~np.isnan(column)
        mean = np.average(column[known], weights=weights[known])
        variance = np.average((column[known] - mean) ** 2, weights=weights[known])
        assert (means[j], deviations[j]) == pytest.approx((mean, variance**0.5))
        assert gaps[j] == (~known).sum()


@seeds
def test_whole_weights_give_the_median_of_repeats(seed):
    rng = np.random.default_rng(seed)
    outputs, counts = rng.normal(size=(20, 6)), rng.integers(1, 4, 6)
    expected = np.median(np.repeat(outputs, counts, axis=1), axis=1)
    np.testing.assert_allclose(weighted_median(outputs, counts * 1.0)[:, 0], expected)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_nets_first_step_goes_down_the_true_slope(classes):
    rng, outputs, alpha = (
        np.random.default_rng(classes),
        classes if classes > 2 else 1,
        0.5,
    )
    numbers, slots = rng.normal(size=(30, 3)), rng.integers(-1, 2, (30, 1))
    inputs = np.hstack([numbers, slots == 0, slots == 1])
    targets, weights = rng.integers(classes or 9, size=30), rng.uniform(0.5, 2, 30)

    def loss(flat):
        first, second = flat[:36].reshape(6, 6), flat[36:].reshape(7, outputs)
        raw = np.maximum(inputs @ first[:-1] + first[-1], 0) @ second[:-1] + second[-1]
        losses = (raw[:, 0] - targets) ** 2 / 2
        if classes:
            raw = np.hstack([0 * raw, raw]) if classes == 2 else raw
            losses = np.log(np.exp(raw).sum(axis=1)) - raw[np.arange(30), targets]
        penalty = alpha / 2 * ((first[:-1] ** 2).sum() + (second[:-1] ** 2).sum())
        return (weights @ losses + penalty) / weights.sum()

    start = rng.normal(scale=0.5, size=36 + 7 * outputs)
    slopes = np.array(
        [loss(start + h) - loss(start - h) for h in np.eye(len(start)) * 1e-6]
    )
    state = np.zeros((adam.STATE_ROWS, len(start)), np.float32)
    state[adam.CURRENT] = start
    rows = (numbers.astype("f4"), slots, targets.astype("f4"), weights.astype("f4"))
    sizes, order = np.array([5, 6, outputs]), np.arange(30)
    total = adam.adam_epoch(state, sizes, *rows, order, 30, classes > 0, alpha, 0.01, 0)
    assert total / 30 == pytest.approx(loss(start), rel=1e-5)
    np.testing.assert_allclose(state[adam._GRADIENT], slopes / 2e-6, atol=1e-5)
    steep = abs(slopes) > 1e-9
    moved = (start - state[adam.CURRENT])[steep]
    np.testing.assert_allclose(moved, 0.01 * np.sign(slopes[steep]), atol=1e-4)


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


@seeds
def test_the_nearest_points_are_those_that_sorting_finds(seed):
    rng = np.random.default_rng(seed)
    points, (width, kinds) = rng.choice([3, 16, 31, 300]), rng.integers(0, 5, 2)
    numbers = rng.integers(4, size=(points + 9, width)) * 1.0
    slots = rng.integers(-1, 3, (points + 9, kinds))
    slots[9:] = slots[9:].clip(0)  # A training row's level always has a slot.
    inputs = np.hstack([numbers, *(slots == slot for slot in range(3))])
    expected = ((inputs[:9, None] - inputs[9:]) ** 2).sum(axis=2)
    stored = numbers[9:].T.copy(), slots[9:].T.copy()
    nearest, distances = find_nearest(numbers[:9], slots[:9], *stored, 3)
    assert (nearest == expected.argsort(axis=1, kind="stable")[:, :3]).all()
    assert (distances == np.sort(expected, axis=1)[:, :3]).all()
    assert (find_nearest(numbers[:1], slots[:1], *stored, 3)[0] == nearest[:1]).all()
