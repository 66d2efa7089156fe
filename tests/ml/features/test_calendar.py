"""Calendar parts beside Python's own."""

from datetime import datetime, timedelta

import numpy as np

from app.ml.features.calendar import Calendar
from app.tabular.fields import Field

FIELDS = [Field(name="when", type="datetime")]


def test_parts_are_those_of_the_datetime():
    hours = np.random.default_rng(0).integers(-17_000_000, 70_000_000, 500).tolist()
    times = [datetime(1970, 1, 1) + timedelta(hours=h) for h in hours]
    values = np.array(hours)[:, None] * 3.6e9
    found = Calendar.fit(FIELDS, values).transform.transform(values, {})
    expected = [[t.month - 1, t.day, t.weekday(), t.hour] for t in times]
    assert found[:, 1:5].tolist() == expected
    marches = [datetime(t.year - (t.month < 3), 3, 1) for t in times]
    days = [(t - march).days for t, march in zip(times, marches, strict=True)]
    assert found[:, 5].tolist() == days


def test_the_day_of_the_year_needs_more_than_a_year():
    days = np.arange(400.0)[:, None] * 86_400e6
    assert len(Calendar.fit(FIELDS, days).levels) == 4
    assert len(Calendar.fit(FIELDS, days[:365]).levels) == 3


def test_a_part_that_never_varies_is_left_out():
    days_of_january = np.arange(20.0)[:, None] * 86_400e6
    assert Calendar.fit(FIELDS, days_of_january).levels.tolist() == [-1, 7]
    assert Calendar.fit(FIELDS, days_of_january[:1]) is None
