"""The calendar parts of datetimes, given as microseconds since 1970."""

import numpy as np

from app.ml.arrays import Floats2D, Ints
from app.ml.kernels.compiling import ix, kernel, step

WHOLE, MONTH, DAY, WEEKDAY, HOUR, DAY_OF_YEAR = range(6)

_MICROSECONDS_A_DAY = 86_400_000_000


@step
def _calendar_part(microseconds: float, part: int) -> float:
    """Months and weekdays count from 0 (January, Monday), and days from 1.

    The day of the year counts from 1 March, so that a date has one number in all years.
    """
    days, within_day = divmod(int(microseconds), _MICROSECONDS_A_DAY)
    if part == HOUR:
        return within_day / 3.6e9
    if part == WEEKDAY:
        return (days + 3) % 7
    # Years that start in March put the leap day last; 400 of them are 146,097 days.
    of_era = (days + 719_468) % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    of_year = of_era - (365 * year + year // 4 - year // 100)
    if part == DAY_OF_YEAR:
        return of_year
    since_march = (5 * of_year + 2) // 153
    if part == MONTH:
        return (since_march + 2) % 12
    return of_year - (153 * since_march + 2) // 5 + 1


@kernel
def calendar_parts(values: Floats2D, sources: Ints, parts: Ints) -> Floats2D:
    """Feature j is the calendar part `parts[j]` of column `sources[j]`."""
    features = np.empty((len(values), len(sources)))
    for row in range(len(values)):
        for j in range(len(sources)):
            value = values[row, ix(sources[j])]
            if parts[j] != WHOLE and not np.isnan(value):
                value = _calendar_part(value, parts[j])
            features[row, j] = value
    return features
