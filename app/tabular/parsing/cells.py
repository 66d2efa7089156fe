"""One column of one batch, and what its cells give when parsed as each type."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tabular.parsing import text as texts
from app.tabular.parsing.arrow_types import (
    COLUMN_TYPES,
    as_text,
    from_python,
    to_supported_type,
)
from app.tabular.parsing.dates import (
    DEFAULT_LATEST_YEAR,
    ParsedDates,
    full_year,
    scan_dates,
)
from app.tabular.parsing.durations import ParsedDurations, scan_durations
from app.tabular.parsing.missing import MISSING_WORDS
from app.tabular.parsing.numbers import ParsedNumbers, scan_numbers
from app.tabular.parsing.text import Mask

# In pairs of false and true, as spreadsheets write them in their main languages.
_SPELT_OUT = (
    *("false", "true", "falsch", "wahr", "faux", "vrai", "onwaar", "waar"),
    *("falso", "verdadero", "falso", "vero", "falso", "verdadeiro"),
    *("falskt", "sant", "fałsz", "prawda"),
)
# These are read in a column that is known to be boolean, but do not make it so.
_SHORTHANDS = ("f", "t", "no", "yes", "n", "y", "0", "1", "0.0", "1.0")
_BOOLEAN_WORDS = tuple(
    case(word)
    for words in (_SPELT_OUT, _SHORTHANDS)
    for case in (str.lower, str.upper, str.title)
    for word in words
)

# An Arrow array of any type, or values as a JSON or CSV parser gives them.
type RawColumn = pa.Array | Sequence[Any]


class Cells:
    """A column of raw cells. Parses are cached, for type inference and for reading."""

    def __init__(self, column: RawColumn, missing: Sequence[str] = ()) -> None:
        array = column if isinstance(column, pa.Array) else from_python(column)
        self.array = to_supported_type(array)
        self.missing = missing
        self._given = column
        # The type that the values came with. None for text.
        self.native = COLUMN_TYPES.get(self.array.type)
        if self.native == "category":
            self.native = None
        elif missing and self.native in ("integer", "number"):
            declared = scan_numbers(pa.array(missing, pa.string())).values
            is_missing = np.isin(self.array.to_numpy(zero_copy_only=False), declared)
            self.array = pc.if_else(is_missing, None, self.array)

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def filled_values(self) -> NDArray[Any]:
        """Of numbers or dates that came as such: those that are not null."""
        array = self.array.drop_null() if self.array.null_count else self.array
        return np.asarray(array.to_numpy())

    @cached_property
    def is_finite(self) -> bool:
        """Whether all of `filled_values` are."""
        return bool(np.isfinite(self.filled_values).all())

    @cached_property
    def text(self) -> pa.Array:
        """Every cell as normalized text, or null."""
        if pa.types.is_dictionary(self.array.type):
            return self._normalize(self.array.dictionary).take(self.array.indices)
        return self._normalize(as_text(self.array))

    @cached_property
    def labels(self) -> pa.Array:
        """The same as `text`, dictionary-encoded."""
        encoded = self.array
        if not pa.types.is_dictionary(encoded.type):
            encoded = as_text(encoded).dictionary_encode()
        # Normalizing only the distinct values is faster, but may make some equal.
        return relabelled(encoded, self._normalize(encoded.dictionary))

    def distinct(self) -> tuple[Cells, NDArray[np.int64]]:
        """Cells that stand for all these, and how many each of them stands for."""
        if self._floats is not None:
            return self, np.ones(len(self), np.int64)
        values, counts = count_labels(self.labels)
        distinct = Cells(values)
        distinct.text = values
        return distinct, counts

    @cached_property
    def numbers(self) -> ParsedNumbers:
        return scan_numbers(self.text, self._floats)

    @cached_property
    def _floats(self) -> Mask | None:
        """The cells that came as numbers among texts, if there are any."""
        if not isinstance(self._given, list) or float not in map(type, self._given):
            return None
        return np.array([type(cell) is float for cell in self._given], np.bool_)

    @cached_property
    def boolean_codes(self) -> NDArray[np.int32]:
        """Odd for a cell that may mean true, even for false, and -1 for neither."""
        indices = pc.index_in(self.text, texts.as_array(_BOOLEAN_WORDS))
        return np.asarray(indices.fill_null(-1).to_numpy())

    @property
    def booleans(self) -> Mask:
        """The cells that say true or false spelled out in full."""
        return (self.boolean_codes >= 0) & (self.boolean_codes < 3 * len(_SPELT_OUT))

    @cached_property
    def dates(self) -> ParsedDates:
        return self._scan_dates(DEFAULT_LATEST_YEAR)

    def dates_up_to(self, latest_year: int | None) -> ParsedDates:
        """With two-digit years in the hundred years that end with this one."""
        if latest_year is None or all(
            full_year(year, latest_year) == full_year(year, DEFAULT_LATEST_YEAR)
            for year in self.dates.short_years
        ):
            return self.dates
        return self._scan_dates(latest_year)

    def _scan_dates(self, latest_year: int) -> ParsedDates:
        _, offsets = texts.buffers(self.text)
        # The shortest date is 1/2/24. Most words for "missing" are shorter, and
        # would keep the column off Arrow's fast path.
        wanted = texts.present(self.text) & (np.diff(offsets) > 5)
        return scan_dates(self.text, wanted, latest_year)

    @cached_property
    def durations(self) -> ParsedDurations:
        return scan_durations(self.text, texts.present(self.text))

    def words(self, read: Mask) -> Mask:
        """The cells that were not read, and do not stand for a missing value."""
        rest = texts.present(self.text) & ~read
        return rest & ~texts.is_in_words(self.text, MISSING_WORDS, rest)

    def _normalize(self, text: pa.Array) -> pa.Array:
        return texts.without(texts.normalize_array(text), self.missing)


def relabelled(labels: pa.Array, values: pa.Array) -> pa.Array:
    """A dictionary array with other values, which may repeat or be null."""
    if values.equals(labels.dictionary) and not values.null_count:
        return labels
    return values.dictionary_encode().take(labels.indices)


def count_labels(labels: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """The values that a dictionary array uses, and how often."""
    indices = labels.indices.drop_null() if labels.null_count else labels.indices
    counts = np.bincount(indices.to_numpy(), minlength=len(labels.dictionary))
    if counts.all():
        return labels.dictionary, counts
    return labels.dictionary.filter(counts > 0), counts[counts > 0]
