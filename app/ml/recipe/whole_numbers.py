"""Whether whole numbers are quantities or class codes, by name and by distribution."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from app.ml.task import Task
from app.tabular.parsing.text import words_of

_CLASS_WORDS = """
    action activity brand breed cat category choice class cluster code color colour
    country cultivar department diagnosis digit emotion ethnicity gender genre group id
    intent kind label language letter mode occupation postcode race reason region
    segment sentiment sex site species state status subtype topic type variety zip
    zipcode zone
"""
_QUANTITY_WORDS = """
    age amount bedroom children claim cnt cost count days demand distance dose duration
    freq frequency goals grade height hours income length minutes months pct percent
    points price qty quality quantity rank rate rating rooms sales satisfaction score
    size sold star sum total units visit weeks weight width year
"""
_TASK_OF_WORD: dict[str, Task] = {
    **dict.fromkeys(_CLASS_WORDS.split(), "classification"),
    **dict.fromkeys(_QUANTITY_WORDS.split(), "regression"),
}
_COUNT_PREFIXES = ("#", "n", "nb", "nbr", "num", "number", "count", "total")
_NUMBERING = ("number", "num", "no", "idx", "encoded")
_PREPOSITIONS = ("of", "per", "in", "by", "for", "at")

# Shares are even if the largest is at most this many times the smallest.
_EVEN_RATIO = 2.0
# A histogram has a single peak if filling its dips adds at most this share to it.
_MOST_DIPS = 0.05
# A value with this many times the rows of its neighbours is no smooth peak.
_SPIKE_RATIO = 6.0
# A count tails off: its highest value is in at most this share of the rows.
_THIN_TAIL = 0.05
# In no order, 4 classes form a single peak one time in 3, and 5 one time in 7.5.
_FEWEST_FOR_A_PEAK = 5


def task_by_name(name: str) -> Task | None:
    """What the name's main noun says: `class_size` is a size, `size_class` a class."""
    words = words_of(name)
    if len(words) > 1 and words[0] in _COUNT_PREFIXES:
        return "regression"
    end = next((i for i, w in enumerate(words) if i and w in _PREPOSITIONS), None)
    nouns = [word for word in words[:end] if word not in _NUMBERING]
    for back, word in enumerate(reversed(nouns)):
        if word.startswith("num") and (word.endswith("s") or word[3:] in _TASK_OF_WORD):
            return "regression"
        for form in (word, word.removesuffix("s"), word.removesuffix("es")):
            if form in _TASK_OF_WORD:
                # `brand_value` is no brand, but `sales_eur` is sales.
                task = _TASK_OF_WORD[form]
                return None if back and task == "classification" else task
    return None


def is_plural(name: str) -> bool:
    """Whether the name may be that of things counted, such as `strikes`."""
    last = "".join(words_of(name)[-1:])
    if last in ("targets", "outcomes", "outputs", "results", "responses"):
        return False
    return len(last) > 3 and last[-1] == "s" and last[-2] not in "aisu"


def task_by_shape(counts: Mapping[int, int]) -> Task | None:
    """What the rows of three or more values suggest, or None if it could be either."""
    values = np.array(sorted(counts), float)
    rows = np.array([counts[value] for value in sorted(counts)], float)
    # On this scale, chance moves a bar by about 0.5 whatever its height.
    bars = np.sqrt(rows)
    few = len(values) < _FEWEST_FOR_A_PEAK
    in_a_run = np.median(np.diff(values)) == 1
    numbered = in_a_run and values[0] in (0, 1)
    even = _is_even(rows)

    if np.median(rows) < 2:  # Classes would repeat.
        return "regression"
    if numbered and even:
        return "classification"
    if few and numbered and _tails_off(rows):
        # Codes from 1 are often given to the commonest class first.
        return "regression" if values[0] == 0 else None
    if few:
        return "classification"
    if not even and _has_one_peak(bars) and not _has_spike(bars):
        return "regression"
    if values.tolist() == [1, 2, 3, 4, 5] and _has_one_peak(bars.max() - bars):
        return None  # Ratings are often shaped like a J or a U.
    if numbered:
        return "classification"
    # Nobody numbers classes from 14 to 18, but 10, 20, ... are codes or doses.
    return "regression" if in_a_run else None


def _is_even(rows: NDArray[np.float64]) -> bool:
    """Nearly equal, or within chance of it by Pearson's chi-squared test."""
    freedom, chi_squared = len(rows) - 1, len(rows) * rows.var() / rows.mean()
    by_chance = chi_squared <= freedom + 4 * np.sqrt(2 * freedom)
    return bool(by_chance or rows.max() <= _EVEN_RATIO * rows.min())


def _tails_off(rows: NDArray[np.float64]) -> bool:
    return bool(np.all(np.diff(rows) <= 0) and rows[-1] <= _THIN_TAIL * rows.sum())


def _has_one_peak(bars: NDArray[np.float64]) -> bool:
    rising, falling = np.maximum.accumulate(bars), np.maximum.accumulate(bars[::-1])
    dips = np.minimum(rising, falling[::-1]) - bars
    return bool(np.maximum(dips - 0.5, 0).sum() <= _MOST_DIPS * bars.sum())


def _has_spike(bars: NDArray[np.float64]) -> bool:
    """A spike at the lowest value is none, since many counts are mostly 0."""
    top = int(bars.argmax())
    beside = bars[top - 1 : top + 2 : 2]
    return top > 0 and bool(bars[top] > np.sqrt(_SPIKE_RATIO) * beside.max())
