"""What the dates in a column show of its type and spelling."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from app.tabular.inference.number_evidence import Counts
from app.tabular.parsing.date_formats import DateFormat, Period
from app.tabular.parsing.dates import (
    EARLIEST,
    LATEST,
    NOT_A_DATE,
    Integers,
    ParsedDates,
    months_of,
)
from app.tabular.parsing.text import Mask

# Outside these years, 4711-05 is a part number.
_PERIOD_YEARS = 1600, 2200


@dataclass
class DateEvidence:
    """No conclusion depends on the order in which dates are added."""

    count: int = 0
    earliest: int = LATEST
    latest: int = EARLIEST
    short_years: set[int] = field(default_factory=set)
    # Dates that are valid in only one order, counted by whether that is day first.
    day_first_votes: Counter[bool] = field(default_factory=Counter)
    ambiguous_order: bool = False
    dotted: bool = False  # Some date is written as 31.01.2024.
    periods: Counter[Period] = field(default_factory=Counter)
    false_periods: bool = False  # Such as 2012-13, or 4711-05.
    seasons: int = 0  # Such as 2011-12, whose month is also the next year.
    months: set[int] = field(default_factory=set)  # Of the periods.

    def add_instants(self, instants: Integers) -> None:
        """Dates that came as such."""
        self.count += len(instants)
        self._add_range(instants)

    def add_text(self, scan: ParsedDates, wanted: Mask, counts: Counts) -> None:
        """Each of the wanted cells stands for so many rows."""
        found = scan.found & wanted
        self.count += int(counts.sum(where=found))
        self._add_range(scan.instants[found])
        self.short_years |= scan.short_years
        if scan.ambiguous_order:
            self.ambiguous_order = True
            for order, other in ((True, scan.month_first), (False, scan.day_first)):
                only = found & (other == NOT_A_DATE)
                self.day_first_votes[order] += int(counts.sum(where=only))
        for form, rows in scan.formats:
            self.dotted |= "dots" in form.spans
            if form.period:
                self._add_periods(form, scan.instants[rows], counts[rows])

    def _add_range(self, instants: Integers) -> None:
        self.earliest = int(instants.min(initial=self.earliest))
        self.latest = int(instants.max(initial=self.latest))

    def _add_periods(
        self, form: DateFormat, instants: Integers, counts: Counts
    ) -> None:
        assert form.period
        valid = instants != NOT_A_DATE
        (years, months), counts = months_of(instants[valid]), counts[valid]
        first, last = _PERIOD_YEARS
        self.false_periods |= not (
            valid.all() and ((first <= years) & (years <= last)).all()
        )
        self.periods[form.period] += int(counts.sum())
        self.months.update(np.unique(months).tolist())
        if form.period == "seasonal":
            self.seasons += int(counts.sum(where=months == (years + 1) % 100))

    @property
    def years(self) -> tuple[int, int]:
        """The first and the last."""
        years, _ = months_of(np.array([self.earliest, self.latest]))
        return int(years[0]), int(years[1])

    @property
    def day_first(self) -> bool | None:
        """The order that most of the column's unambiguous dates have."""
        votes = self.day_first_votes
        return votes[True] >= votes[False] if votes.total() else None

    @property
    def are_look_alikes(self) -> bool:
        """Whether they are seasons, part numbers or days that pass for periods."""
        if 2 * self.periods.total() <= self.count:
            return False
        if self.false_periods or self.seasons == self.count:
            return True
        if not self.periods["short"] + self.periods["spaced"]:
            return False
        # Codes such as SET-01 have one "month". Days run from 1 to about 31.
        numbers = self.short_years
        may_be_days = min(numbers) >= 1 and max(numbers) <= 31
        fill_a_month = max(numbers) >= 28 and len(numbers) > 12
        return len(self.months) < 2 or (
            may_be_days and (fill_a_month or self.periods["spaced"] > 0)
        )
