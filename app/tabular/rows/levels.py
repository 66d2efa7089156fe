"""Which of a category's levels a text stands for, if it is not written just as one."""

import math
import re
from collections.abc import Callable
from functools import cached_property

from app.tabular.fields import Field
from app.tabular.parsing.missing import MISSING_WORDS
from app.tabular.parsing.text import fold_case
from app.tabular.rows.findings import Findings

UNSEEN = -1.0

# Of a number, or of the seconds in a time of day.
_DECIMALS = re.compile(r"(-?(0|[1-9][0-9]{0,17})|[0-9]{2}(:[0-9]{2}){2})\.[0-9]+")


class NearLevels:
    """Its indexes are made when first needed, since most requests have exact levels."""

    def __init__(self, field: Field) -> None:
        self._field = field

    def code_of(self, text: str, findings: Findings) -> float:
        """The level's index, NaN for a word such as `NA`, or else `UNSEEN`."""
        field = self._field
        code = self._by_canonical.get(_canonical(text), UNSEEN)
        if code != UNSEEN or field.type == "text":
            return code
        if field.spelling.ignore_case:
            code = self._by_folded.get(fold_case(text), UNSEEN)
            if code != UNSEEN:
                findings.other_case(field, text, field.categories[int(code)])
                return code
        return math.nan if text.lower() in MISSING_WORDS else UNSEEN

    @cached_property
    def _by_canonical(self) -> dict[str, float]:
        return self._index(_canonical)

    @cached_property
    def _by_folded(self) -> dict[str, float]:
        return self._index(fold_case)

    def _index(self, key_of: Callable[[str], str]) -> dict[str, float]:
        """A key that two levels share stands for neither."""
        codes: dict[str, float] = {}
        for code, key in enumerate(map(key_of, self._field.categories)):
            codes[key] = UNSEEN if key in codes else code
        return codes


def _canonical(category: str) -> str:
    """Undo what file formats do to a level: 3.0 is 3, TRUE is true, '=x is =x."""
    if _DECIMALS.fullmatch(category):
        return category.rstrip("0").rstrip(".")
    if category.lower() in ("true", "false"):
        return category.lower()
    return re.sub(r"^'+(?=[-=+@])", "", category)
