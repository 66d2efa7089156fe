"""Finds the labels of a stored table that differ only in case, and makes them one."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from app.tabular.inference.letter_case import (
    LetterCase,
    are_case_sensitive_codes,
    fold_labels,
    judge_variants,
)
from app.tabular.parsing.cells import count_labels
from app.tabular.parsing.hashing import Hashes, hash_strings
from app.tabular.profiling.counting import LabelCounts, sorted_distinct
from app.tabular.profiling.profiler import Profiler
from app.tabular.stored import StoredTable

# More labels than this would take too much memory. They are ids, and stay as they are.
_MOST_LABELS = 8_000_000
_MOST_VARIANTS = 1_000_000
_FEW_LABELS = 1000
_CASE_BITS = np.uint64(20)


def judge_columns(
    table: StoredTable, profiler: Profiler, case_sensitive: Collection[str]
) -> dict[str, LetterCase]:
    """By name, the categories in which case means nothing."""

    def read(name: str) -> Iterator[pa.Array]:
        return (batch[0] for batch in table.batches([name]))

    cases = {}
    for index, column in enumerate(table.columns):
        if column.type != "category" or column.name in case_sensitive:
            continue
        labels = profiler.labels(index)
        if are_case_sensitive_codes(labels.sample()):
            continue
        if labels.is_exact:
            case = judge_variants(*labels.totals())
        elif labels.have_one_case:
            case = LetterCase(is_ignored=True)
        else:
            case = judge_batches(partial(read, column.name))
        if case.is_ignored:
            cases[column.name] = case
    return cases


def judge_batches(read: Callable[[], Iterable[pa.Array]]) -> LetterCase:
    """Of one column's dictionary arrays, which are read again if it has variants."""
    keys = _keys(read())
    if keys is None:
        return LetterCase()
    folded = keys >> _CASE_BITS
    shared = folded[1:][folded[1:] == folded[:-1]]
    if not shared.size:
        return LetterCase(is_ignored=True)
    wanted = folded if len(keys) <= _FEW_LABELS else shared
    variants = LabelCounts(_MOST_VARIANTS)
    for labels, counts in map(count_labels, read()):
        hashes = hash_strings(fold_labels(labels)) >> _CASE_BITS
        chosen = wanted.take(np.searchsorted(wanted, hashes), mode="clip") == hashes
        variants.add(labels.filter(chosen), counts[chosen])
    return judge_variants(*variants.totals()) if variants.is_exact else LetterCase()


def _keys(batches: Iterable[pa.Array]) -> Hashes | None:
    """Sorted hashes of the labels, whose upper bits are the same in any case."""
    parts, size = [np.empty(0, np.uint64)], 0
    for labels, _ in map(count_labels, batches):
        upper = (hash_strings(fold_labels(labels)) >> _CASE_BITS) << _CASE_BITS
        lower = hash_strings(labels) >> (np.uint64(64) - _CASE_BITS)
        parts.append(upper | lower)
        if (size := size + len(labels)) > _MOST_LABELS // 4:
            parts, size = [sorted_distinct(parts)], 0
            if len(parts[0]) > _MOST_LABELS:
                return None
    keys = sorted_distinct(parts)
    return keys if len(keys) <= _MOST_LABELS else None


def respelt_batches(
    table: StoredTable, cases: Mapping[str, LetterCase]
) -> Iterator[pa.RecordBatch]:
    for batch in table.batches():
        columns = [
            cases[name].respell(column) if name in cases else column
            for name, column in zip(batch.schema.names, batch.columns, strict=True)
        ]
        yield pa.record_batch(columns, names=batch.schema.names)
