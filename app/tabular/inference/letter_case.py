"""Whether labels that differ only in case are one label.

Typing a word in another case keeps it readable: `yes`, `Yes`, `YES`. Where case carries
meaning, the labels are symbols (`b` and `B`, `Aa` and `AA`, `mW` and `MW`), or have
capitals at random (`x7Kq`).
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Notice
from app.tabular.parsing.cells import relabelled
from app.tabular.parsing.text import fold_case, quote

# A capital that follows a small letter, and starts no word as it does in `PayPal`.
_ODD_CAPITAL = re.compile(r"[a-z][0-9]*[A-Z](?![a-z]{2})")
_JOINED_WORDS = re.compile(r"[A-Za-z][a-z]*([A-Z][a-z]{2,})+(\W.*)?")
_FEWEST_IDS = 20
_SHORT_WORDS = {"no", "ok", "ja", "si", "sí", "on", "up"}
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
_RARE = 0.2

type Spellings = Mapping[str, int]  # Of one label, each with its number of rows.


@dataclass(frozen=True)
class LetterCase:
    """What case means in one column."""

    is_ignored: bool = False
    respelt: dict[str, str] = field(default_factory=dict)  # To the commonest spelling.

    def respell(self, labels: pa.Array) -> pa.Array:
        """Of a dictionary array."""
        if not self.respelt:
            return labels
        values = [self.respelt.get(x, x) for x in labels.dictionary.to_pylist()]
        return relabelled(labels, pa.array(values, pa.string()))

    def notices(self, name: str) -> Iterator[Notice]:
        if not self.respelt:
            return
        examples = sorted(self.respelt.items())[:3]
        listed = ", ".join(f"{quote(a)} as {quote(b)}" for a, b in examples)
        more = len(self.respelt) - len(examples)
        message = (
            f"Column {quote(name)} has labels that differ only in case. Each is stored "
            f"in its commonest spelling: {listed}{f' and {more:,} more' * bool(more)}. "
            "To keep them apart, list the column in the `case_sensitive` option."
        )
        yield Notice(code="merged_case", message=message, column=name)


def judge_variants(labels: pa.Array, counts: np.ndarray) -> LetterCase:
    """From distinct labels, and how many rows have each.

    Of many labels, those that have no variant may be left out.
    """
    folded = fold_labels(labels).dictionary_encode()
    if len(folded.dictionary) == len(labels):
        return LetterCase(is_ignored=True)
    keys = folded.indices.to_numpy()
    groups: dict[int, dict[str, int]] = defaultdict(dict)
    shared = np.flatnonzero(np.bincount(keys)[keys] > 1)
    for row, label in zip(shared, labels.take(shared).to_pylist(), strict=True):
        groups[keys[row]][label] = int(counts[row])
    are_initials = _are_initials(folded.dictionary)
    slips = [group for group in groups.values() if are_initials or _is_one_label(group)]
    if 2 * len(slips) <= len(groups):
        return LetterCase()
    respelt: dict[str, str] = {}
    for group in slips:
        commonest = max(sorted(group, reverse=True), key=group.__getitem__)
        respelt |= {label: commonest for label in group if label != commonest}
    return LetterCase(is_ignored=True, respelt=respelt)


def are_case_sensitive_codes(sample: Sequence[str]) -> bool:
    """Whether many labels have odd capitals: ids in base 62, or symbols like `mW`."""
    odd = list(filter(_ODD_CAPITAL.search, sample))
    if len(sample) < _FEWEST_IDS:  # So few may be names, such as iOS and PhD.
        odd = [label for label in odd if len(label) <= 2]
    return 4 * len(odd) > len(sample)


def fold_labels(labels: pa.Array) -> pa.Array:
    """`fold_case` each of them."""
    others = pc.invert(pc.string_is_ascii(labels))
    folded = pc.ascii_lower(labels)
    if not others.true_count:
        return folded
    rest = pa.array(map(fold_case, labels.filter(others).to_pylist()), pa.string())
    return pc.replace_with_mask(folded, others, rest)


def _are_initials(folded: pa.Array) -> bool:
    """Such as y and n, perhaps with one more for "unknown"."""
    return len(folded) <= 3 and any(p <= set(folded.to_pylist()) for p in _INITIALS)


def _is_one_label(spellings: Spellings) -> bool:
    folded = fold_case(next(iter(spellings)))
    letters = list(filter(str.isalpha, folded))
    if folded in _SHORT_WORDS:
        return True
    is_rare = min(spellings.values()) <= _RARE * sum(spellings.values())
    if len(letters) > 2 and len(set(letters)) > 1:
        # One odd spelling may be a name's own, as in McDonald or PhD, unless it stands
        # about as often as another, as MBps does beside Mbps. Two are AaBb and AABb.
        odd = [label for label in spellings if not _is_readable(label)]
        if len(odd) == 1:
            return is_rare or bool(_JOINED_WORDS.fullmatch(odd[0]))
        return not odd
    # A short code, such as NY or A1, that is now and then typed in the other case.
    is_uniform = all(label.isupper() or label.islower() for label in spellings)
    return len(folded) > 1 and is_uniform and is_rare


def _is_readable(label: str) -> bool:
    """Whether each word is in small letters, in capitals, or starts with a capital."""
    return not _ODD_CAPITAL.search(label) and all(
        w.isupper() or w[1:] == w[1:].lower() for w in re.findall(r"[^\W\d_]+", label)
    )
