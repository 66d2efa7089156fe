"""A text column's alphabet and terms, which turn its texts into `Documents`.

Like cut points, they are found once for a job: they owe nothing to targets, and each
fit weighs only the terms that its own rows have. Terms are kept as hashes.
"""

import string
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.ml.arrays import Floats, Floats2D, Int32s, Ints
from app.ml.data.documents import Documents, DocumentsByFeature
from app.ml.kernels.hashing import HASH_BITS, PRIME
from app.ml.kernels.text import GRAMS, PAIRS, WORDS, hash_terms
from app.tabular.fields import Field
from app.tabular.profiling.words import UNSPACED
from app.tabular.rows.texts import Texts

FEWEST_ROWS_OF_TERM = 2
# A fit stores a term's weights for up to so many classes, so more get fewer terms.
MOST_WEIGHTS_OF_TERM, _MOST_WEIGHTS, _MOST_TERMS = 12, 300_000, 80_000
# The commonest terms are kept. A rare word says more than a common pair or run does.
_WORD_PRIORITY = 100
# Runs of characters help with abbreviations and typos, but swamp a long text's words.
_LONGEST_WITH_GRAMS, _MANY_UNSPACED = 100, 0.3
_MOST_FITTED_CHARACTERS = 8_000_000
_CHARACTERS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    feature: int
    characters: Int32s  # code points, ascending; any other character separates words
    symbols: Int32s  # for each of those; see `kernels.text`
    kinds: int  # of terms, as there too
    hashes: Int32s  # of the terms, ascending

    @classmethod
    def fit(
        cls, feature: int, texts: Sequence[str], rows: Ints, outputs: int
    ) -> Vocabulary:
        """From distinct texts, and the number of rows that have each."""
        lengths = np.array([len(text) for text in texts] or [0])
        step = int(lengths.sum()) // _MOST_FITTED_CHARACTERS + 1
        texts, rows = texts[::step], rows[::step]
        counts = np.bincount(_code_points("".join(texts)))
        seen = [chr(code) for code in np.flatnonzero(counts).tolist()]
        unspaced = sum(counts[ord(c)] for c in seen if UNSPACED.match(c))
        is_short = np.median(lengths) <= _LONGEST_WITH_GRAMS
        kinds = GRAMS if is_short or unspaced > _MANY_UNSPACED * counts.sum() else PAIRS
        bare = cls(feature, *_alphabet(seen), kinds, np.empty(0, np.int32))
        text, hashes = bare.all_hashed(texts)
        distinct, which = np.unique(hashes, return_inverse=True)
        frequency = np.bincount(which, rows[text])
        is_word = np.isin(distinct, replace(bare, kinds=WORDS).all_hashed(texts)[1])
        claims = np.where(is_word, _WORD_PRIORITY, 1) * frequency
        claims[frequency < FEWEST_ROWS_OF_TERM] = 0
        most = min(_MOST_WEIGHTS // min(outputs, MOST_WEIGHTS_OF_TERM), _MOST_TERMS)
        kept = np.argsort(-claims, kind="stable")[: min(most, np.count_nonzero(claims))]
        return replace(bare, hashes=distinct[np.sort(kept)])

    def all_hashed(self, texts: Sequence[str]) -> tuple[Ints, Int32s]:
        """As `hashed`, but all at once."""
        text, hashes = map(np.concatenate, zip(*self.hashed(texts), strict=True))
        return text, hashes

    def documents(self, keys: Floats, texts: Sequence[str]) -> Documents:
        """`keys` ascend, and `texts` has the text of each."""
        sizes, terms, known = np.zeros(len(keys) + 1, np.int64), [], self._searchable
        for text, hashes in self.hashed(texts):
            places = known.searchsorted(hashes)
            is_known = known[places] == hashes
            sizes[1:] += np.bincount(text[is_known], minlength=len(keys))
            terms.append(places[is_known].astype(np.int32))
        return Documents(keys, sizes.cumsum(), np.concatenate(terms), len(self.hashes))

    def hashed(self, texts: Sequence[str]) -> Iterator[tuple[Ints, Int32s]]:
        """A block at a time, each distinct pair of a text's place and a term's hash."""
        starts = np.cumsum([0, *(len(text) + 2 for text in texts)])
        first = 0
        while True:
            end = max(
                starts.searchsorted(starts[first] + _CHARACTERS_AT_ONCE) - 1, first + 1
            )
            codes = _code_points("".join([f" {text} " for text in texts[first:end]]))
            symbols = self._symbol_table.take(codes, mode="clip")
            pairs = np.empty(4 * len(symbols), np.int64)
            own = starts[first : end + 1] - starts[first]
            pairs = pairs[: hash_terms(symbols, own, self.kinds, pairs)]
            pairs.sort()
            pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])[: len(pairs)]]
            yield (pairs >> HASH_BITS) + first, (pairs & PRIME).astype(np.int32)
            if (first := int(end)) >= len(texts):
                return

    @cached_property
    def _symbol_table(self) -> Int32s:
        table = np.zeros(self.characters[-1] + 2, np.int32)
        table[self.characters] = self.symbols
        return table

    @cached_property
    def _searchable(self) -> Int32s:
        """The hashes, then a number above any hash."""
        return np.append(self.hashes, np.int32(PRIME))


def fit_vocabularies(
    fields: Sequence[Field], values: Floats2D, texts: Texts, outputs: int
) -> tuple[Vocabulary, ...]:
    """One for each field whose words are read."""
    found = []
    for feature, field in enumerate(fields):
        if field.reads_words:
            cells = values[:, feature]
            keys, rows = np.unique(cells[~np.isnan(cells)], return_counts=True)
            own = texts_of(keys, field, texts)
            found.append(Vocabulary.fit(feature, own, rows, outputs))
    return tuple(found)


def read_documents(
    vocabularies: Sequence[Vocabulary],
    fields: Sequence[Field],
    values: Floats2D,
    texts: Texts,
) -> DocumentsByFeature:
    found = {}
    for vocabulary in vocabularies:
        cells = values[:, vocabulary.feature]
        keys = cells[~np.isnan(cells)]
        keys = np.unique(keys) if len(keys) > 1 else keys
        own = texts_of(keys, fields[vocabulary.feature], texts)
        found[vocabulary.feature] = vocabulary.documents(keys, own)
    return found


def texts_of(keys: Floats, field: Field, texts: Texts) -> list[str]:
    levels = field.categories
    return [levels[int(key)] if key >= 0 else texts[key] for key in keys.tolist()]


def _code_points(text: str) -> Int32s:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def _alphabet(seen: Sequence[str]) -> tuple[Int32s, Int32s]:
    """Characters and their symbols. Other cases and widths of a letter share its own.

    Models store this, since Unicode's tables change from one Python to the next.
    """
    characters = {*seen, *string.ascii_letters, *string.digits}
    characters |= {
        form for c in seen for form in (c.lower(), c.upper()) if not form[1:]
    }
    numbers: dict[str, int] = {}
    pairs = []
    for character in sorted(characters):
        folded = unicodedata.normalize("NFKC", character).casefold()
        kind = unicodedata.category(character)
        is_letter = kind[0] in "LMN"
        if is_letter or kind[0] == "S" or folded in "!?":
            stands_alone = not is_letter or bool(UNSPACED.match(character))
            number = numbers.setdefault(folded, len(numbers) + 1)
            pairs.append((ord(character), 2 * number + stands_alone))
    code_points, symbols = np.array(pairs, np.int32).T.copy()
    return code_points, symbols
