"""Telling counters and ids from columns that have changed."""

import numpy as np
import pytest

from app.ml.monitoring.turnover import counts_on, levels_turn_over

SKEWED = np.random.default_rng(0).lognormal(size=1000)
DAYS = np.random.default_rng(0).uniform(0, 30, 1000)


@pytest.mark.parametrize("name", ["session_length", "time_on_site", "response_time"])
def test_a_name_does_not_hide_a_change_of_unit(name):
    assert not counts_on(name, SKEWED, SKEWED * 100)
    assert not counts_on(name, SKEWED.round(), SKEWED.round() * 100)


def test_fractions_count_on_only_if_their_order_or_name_says_so():
    assert counts_on("x", DAYS, np.sort(DAYS) + 30)
    assert counts_on("t", DAYS, DAYS + 30)
    assert not counts_on("x", DAYS, DAYS + 30)


def test_months_may_start_again():
    assert counts_on("month", np.array([10.0, 11, 12]), np.array([2.0, 1, 3]))


@pytest.mark.parametrize(
    ("name", "levels", "expected"),
    [("buyer", 500, True), ("store_id", 9, True), ("city", 9, False)],
)
def test_levels_turn_over_if_they_are_rare_or_named_as_ids(name, levels, expected):
    assert levels_turn_over(name, np.append([0, 0], np.full(levels, 10))) is expected
