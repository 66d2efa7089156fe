"""Telling free text, and labels that are made of words, from other strings."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from app.tabular.parsing.hashing import hash_strings

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han: scripts written without spaces.
UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af]"
)
SAMPLED_VALUES = 200

_SEPARATOR = re.compile(r"[\s,;|]")  # Lists of tags count as words; URLs do not.
_WORD = re.compile(
    r"[^\W\d_]|[\u2600-\u27bf\U0001f300-\U0001faff]"
)  # a letter or emoji
_MOST_CHARACTERS = 200  # of a value, which are enough to tell
_UNSPACED_PER_WORD = 2
# Mean numbers of words. People's names lie between the first two.
_PHRASE, _SHORT_TEXT, _SENTENCE = 1.5, 2.5, 6
# Fewer labels than this are each learnt well enough on their own.
FEWEST_VALUES = 20


class Strings(NamedTuple):
    """What is known of a column of strings."""

    sample: Sequence[str]  # of its distinct values
    distinct: int
    known: int  # rows with a value

    @property
    def kind(self) -> Literal["text", "phrases", "labels"]:
        """Phrases, such as job titles, are categories whose words also say much."""
        words = sum(map(_count_words, self.sample)) / max(len(self.sample), 1)
        are_many = self.distinct >= FEWEST_VALUES
        are_new = not are_repeated(self.distinct, self.known)
        if words >= _SENTENCE and (are_many or are_new):
            return "text"
        if words >= _SHORT_TEXT and are_many and are_new:
            return "text"
        return "phrases" if words >= _PHRASE and are_many else "labels"


def are_repeated(distinct: int, rows: int) -> bool:
    return 2 * distinct <= rows


def spread_sample(values: pa.Array) -> list[str]:
    """Up to `SAMPLED_VALUES` of these distinct values, whatever their order."""
    if len(values) > SAMPLED_VALUES:
        hashes = hash_strings(values)
        limit = np.partition(hashes, SAMPLED_VALUES)[SAMPLED_VALUES]
        values = values.filter(hashes < limit)
    sample: list[str] = values.to_pylist()
    return sample


def _count_words(value: str) -> float:
    spaced, characters = UNSPACED.subn(" ", value[:_MOST_CHARACTERS])
    words = sum(1 for part in _SEPARATOR.split(spaced) if _WORD.search(part))
    return words + characters / _UNSPACED_PER_WORD
