"""Hints for a misspelt name, in time proportional to the names' total length."""

from collections.abc import Iterable
from difflib import get_close_matches
from heapq import nlargest
from itertools import pairwise

from app.limits import MAX_NAME_LENGTH

NAMES_LISTED = 20

# `difflib` can take cubic time, and a request may choose both names. So shared pairs
# of letters pick the few that it compares, and they alone judge a long name.
_SHORTLIST, _LONGEST_FOR_DIFFLIB = 5, 40


def nearest_name(wrong: str, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The name most like `wrong` in any case, if its similarity reaches `cutoff`."""
    pairs = _letter_pairs(wrong)

    def dice_similarity(name: str) -> float:
        others = _letter_pairs(name)
        return 2 * len(pairs & others) / (len(pairs) + len(others))

    likeliest = nlargest(_SHORTLIST, names, key=dice_similarity)
    if len(wrong) <= _LONGEST_FOR_DIFFLIB:
        folded = {name[:MAX_NAME_LENGTH].casefold(): name for name in likeliest}
        matches = get_close_matches(wrong.casefold(), folded, 1, cutoff)
        return folded[matches[0]] if matches else None
    return next((name for name in likeliest if dice_similarity(name) >= cutoff), None)


def suggest(wrong: str, names: Iterable[str]) -> str:
    """A sentence that offers the name nearest to `wrong`, or else lists the choices."""
    choices = list(names)
    if (nearest := nearest_name(wrong, choices)) is not None:
        return f"Did you mean '{nearest}'?"
    listed = ", ".join(choices[:NAMES_LISTED])
    more = ", ..." if len(choices) > NAMES_LISTED else "."
    return f"The choices are: {listed}{more}"


def _letter_pairs(name: str) -> set[tuple[str, str]]:
    return set(pairwise(f" {name.casefold()} "))
