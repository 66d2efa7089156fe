"""Folds and holdouts, on seeded random samples."""

import numpy as np
import pytest

from app.ml.data.splits import at_most, folds, holdout, shared_fold
from tests.support.samples import sample_of

seeds = pytest.mark.parametrize("seed", range(8))


def random_sample(seed, *roles, rows=203):
    rng = np.random.default_rng(seed)
    columns = {
        "groups": rng.zipf(1.6, rows) % 40,
        "times": rng.integers(30, size=rows) * 1.0,
    }
    labels = rng.choice(3, rows, p=[0.7, 0.25, 0.05])
    return sample_of(
        np.zeros((rows, 1)), labels, 3, **{r: columns[r] for r in roles}
    ), rng


@seeds
def test_folds_score_every_row_once_and_share_each_class_evenly(seed):
    sample, rng = random_sample(seed)
    splits = folds(sample, 5, rng)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(203))
    assert all(
        len(np.union1d(*split)) == sum(map(len, split)) == 203 for split in splits
    )
    counts = [np.bincount(sample.labels[test], minlength=3) for _, test in splits]
    assert np.ptp(counts, axis=0).max() <= 1


@seeds
def test_a_holdout_takes_its_share_of_each_class(seed):
    sample, rng = random_sample(seed)
    held = np.bincount(sample.labels[holdout(sample, 0.3, rng).test], minlength=3)
    assert held == pytest.approx(0.3 * np.bincount(sample.labels), abs=1)


@seeds
@pytest.mark.parametrize("roles", [["groups"], ["times"], ["groups", "times"]])
def test_no_group_is_divided_and_no_fit_sees_the_future(seed, roles):
    sample, rng = random_sample(seed, *roles)
    splits = [*folds(sample, 4, rng), holdout(sample, 0.25, rng)]
    assert len(splits) == 5
    for train, test in splits:
        if "groups" in roles:
            assert not set(sample.table.groups[train]) & set(sample.table.groups[test])
        if "times" in roles:
            assert sample.times[train].max() < sample.times[test].min()


@pytest.mark.parametrize("role", ["groups", "times"])
def test_one_group_or_one_time_cannot_be_split(role):
    sample = sample_of(np.zeros((9, 1)), np.arange(9), 0, **{role: np.zeros(9, int)})
    rng = np.random.default_rng(0)
    assert folds(sample, 3, rng) == []
    assert holdout(sample, 0.3, rng) is None


def test_shared_folds_repeat_and_later_numbers_reshuffle():
    sample, _ = random_sample(0)
    tests = [shared_fold(sample, 3, number).test.tolist() for number in [0, 1, 2, 3, 0]]
    assert sorted(tests[0] + tests[1] + tests[2]) == list(range(203))
    assert tests[4] == tests[0] != tests[3]


def test_at_most_keeps_the_order_and_repeats_nothing():
    positions, rng = np.arange(0, 100, 2), np.random.default_rng(0)
    assert at_most(50, positions, rng) is positions
    some = at_most(20, positions, rng).tolist()
    assert some == sorted(set(some) & set(positions))
    assert len(some) == 20
