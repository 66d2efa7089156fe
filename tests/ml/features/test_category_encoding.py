"""The category encoder beside plain counting, on seeded random input."""

import pickle
from collections import Counter

import numpy as np
import pytest

from app.ml.data.batch import NUMERIC, Batch
from app.ml.data.binning import MOST_LEVELS
from app.ml.features import pipeline
from app.ml.features.fitting import fit_transforms
from tests.support.samples import sample_of

seeds = pytest.mark.parametrize("seed", range(12))
both_inputs = pytest.mark.parametrize("inputs", ["codes", "values"])


def random_sample(seed, rows=300):
    """A number, then categories with few, many and skewed levels; all with gaps."""
    rng = np.random.default_rng(seed)
    levels = [3, int(rng.integers(10, 600)), 50]
    columns = [rng.integers(n, size=rows) for n in levels[:2]]
    values = np.column_stack(
        [rng.normal(size=rows), *columns, rng.zipf(1.5, rows) % 50]
    )
    values[rng.random(values.shape) < rng.choice([0, 0.1], 4)] = np.nan
    return sample_of(values, rng.normal(size=rows), 0, [NUMERIC, *levels])


def keys(column):
    return np.nan_to_num(column, nan=-9).tolist()


@seeds
def test_levels_are_numbered_by_their_count_in_the_training_rows_alone(seed):
    whole = random_sample(seed)
    train, values = whole.at(np.arange(200)), whole.batch().values
    encoded = fit_transforms(train, "values").pipeline.transform(values, {})
    np.testing.assert_array_equal(encoded[:, 0], values[:, 0])
    for old, new in zip(values.T[1:], encoded.T[1:], strict=True):
        counts = Counter(keys(old[:200]))
        assert (np.isnan(new) == [key not in counts for key in keys(old)]).all()
        by_number = dict(zip(new[:200], keys(old[:200]), strict=True))
        ordered = [counts[by_number[number]] for number in range(len(counts))]
        assert ordered == sorted(counts.values(), reverse=True)


@seeds
@both_inputs
def test_renumbering_the_levels_changes_nothing(seed, inputs):
    sample = random_sample(seed)
    levels, values = sample.table.batch.binning.levels, sample.batch().values.copy()
    for j in range(1, 4):
        known = ~np.isnan(values[:, j])
        values[known, j] = levels[j] - 1 - values[known, j]
    other = sample_of(values, sample.targets, 0, levels)
    ours, theirs = (fit_transforms(s, inputs).sample.batch() for s in (sample, other))
    np.testing.assert_array_equal(ours.values, theirs.values)


@seeds
@both_inputs
def test_training_rows_are_encoded_as_requests_are(seed, inputs, monkeypatch):
    monkeypatch.setattr(pipeline, "_CELLS_AT_ONCE", 100)
    train = random_sample(seed).at(np.arange(0, 300, 2))
    features = fit_transforms(train, inputs)
    request = features.pipeline.batch(train.batch().values)
    for batch in (
        features.sample.batch(),
        pickle.loads(pickle.dumps(features.sample.batch())),
    ):
        np.testing.assert_array_equal(batch.values, request.values)
        np.testing.assert_array_equal(batch.codes, request.codes)


@seeds
@both_inputs
def test_leave_one_out_knows_just_the_levels_that_a_fit_without_the_row_would(
    seed, inputs
):
    sample = random_sample(seed)
    values, features = sample.batch().values, fit_transforms(sample, inputs)
    singles = [list(Counter(keys(column)).values()).count(1) for column in values.T]
    settled = np.abs(np.subtract(singles, 30)) > 1  # One row cannot switch pooling.
    found = np.isnan(features.leave_one_out.transform(values, {}))
    for row in range(0, 300, 10):
        others = sample.at(np.delete(np.arange(300), row))
        expected = fit_transforms(others, inputs).pipeline.transform(values[[row]], {})
        assert (found[row] == np.isnan(expected[0]))[settled].all()


@pytest.mark.parametrize(("singles", "levels"), [(29, 34), (30, 5)])
def test_trees_pool_levels_of_one_row_once_there_are_enough(singles, levels):
    column = np.append(np.arange(50) % 5, 5 + np.arange(singles))
    sample = sample_of(column[:, None], column, 0, [99])
    for inputs, expected in (("codes", levels), ("values", 5 + singles)):
        binning = fit_transforms(sample, inputs).pipeline.binning
        assert binning.levels.tolist() == [expected]


def test_trees_keep_the_commonest_levels_that_their_codes_can_hold():
    column = np.append(np.arange(15_000) % 5000, 4999)
    features = fit_transforms(sample_of(column[:, None], column, 0, [5000]), "codes")
    encoded = features.pipeline.transform(np.arange(5000.0)[:, None], {})[:, 0]
    assert encoded[4999] == 0
    assert np.count_nonzero(~np.isnan(encoded)) == MOST_LEVELS


def test_a_table_of_numbers_is_left_as_it_is():
    sample = sample_of(np.eye(4), np.arange(4), 0)
    assert fit_transforms(sample, "codes").sample is sample


def test_equal_pipelines_encode_a_batch_once_and_others_do_not_share_it():
    sample = random_sample(0)
    first, second, other = (
        fit_transforms(sample.at(np.arange(rows)), "codes").pipeline
        for rows in (200, 200, 100)
    )
    batch = Batch(sample.batch().values, sample.batch().binning)
    assert first.lazy_batch(batch).codes is second.lazy_batch(batch).codes
    np.testing.assert_array_equal(
        other.lazy_batch(batch).codes, other.batch(batch.values).codes
    )


def test_imputed_levels_are_a_proportional_sample_of_the_rare_rows():
    column = np.repeat([0, 1, 2, 3], [900, 10, 20, 10])
    sample = sample_of(np.column_stack([column, column]), column, 0, [4, NUMERIC])
    pipeline = fit_transforms(sample, "codes").pipeline
    imputed = pipeline.apply(
        Batch(np.array([[0.0, 7], [-1, 8]]), sample.batch().binning)
    )
    copies = imputed.batch.values[2:]
    assert sorted(Counter(copies[:, 0]).values()) == [4, 4, 8]
    assert (copies[:, 0] > 0).all()
    assert (copies[:, 1] == 8).all()
    np.testing.assert_array_equal(
        imputed.batch.codes, pipeline.binning.encode(imputed.batch.values)
    )
    assert imputed.averaged(imputed.batch.values).tolist() == [[0, 7], [1.75, 8]]
