"""Target leakage: finding columns that alone predict the target almost perfectly."""

from collections.abc import Sequence

import numpy as np

from app.errors import Notice
from app.ml.arrays import Ints
from app.ml.data.sample import Sample, Table
from app.ml.features.text_model import TfIdf, fit_text_model
from app.tabular.fields import Field

_ROWS = 2000
_FEWEST_ROWS = 30
_MOST_CLASSES = 20  # for texts, whose check takes a pass for each
# The share of the target's variation that a suspect column may leave unexplained.
_LEFT_OF_CLASSES, _LEFT_OF_NUMBERS = 0.03, 0.005


def find_target_leaks(
    table: Table, fields: Sequence[Field], rng: np.random.Generator
) -> list[Notice]:
    """Flag a column if, with the rows sorted by it, neighbours share their target."""
    # In random order, so that ties do not follow a file that is sorted by its target.
    rows = rng.choice(table.batch.size, min(_ROWS, table.batch.size), replace=False)
    targets = table.targets[rows]
    codes = table.batch.codes[rows, : len(fields)]
    for feature in table.batch.documents if table.classes <= _MOST_CLASSES else ():
        codes[:, feature] = _ranks_by_words(table, rows, feature)
    ordered = targets[np.argsort(codes.T.copy(), axis=1, kind="stable")]
    best = np.sort(targets)[None, :]
    if table.classes:
        changes, fewest = ((t[:, 1:] != t[:, :-1]).sum(axis=1) for t in (ordered, best))
        by_chance = len(rows) - (np.bincount(targets.astype(int)) ** 2).sum() / len(
            rows
        )
        has_power = by_chance - fewest >= _FEWEST_ROWS / 2
        suspects = has_power & (changes - fewest <= _LEFT_OF_CLASSES * by_chance)
    else:
        unit = np.abs(targets).max() or 1.0
        steps, least = ((np.diff(t / unit) ** 2).sum(axis=1) for t in (ordered, best))
        by_chance = 2 * len(rows) * (targets / unit).var()
        has_power = (len(rows) >= _FEWEST_ROWS) & (least < by_chance / 4)
        suspects = has_power & (steps - least < _LEFT_OF_NUMBERS * by_chance)
    return [_notice(fields[j].name) for j in np.flatnonzero(suspects).tolist()]


def _ranks_by_words(table: Table, rows: Ints, feature: int) -> Ints:
    """These rows' ranks by what a text alone predicts for them, out of fold."""
    in_order = np.sort(rows)
    sample = Sample(table, in_order, np.ones(len(rows)), np.array([feature]))
    texts = TfIdf.of(table.batch.documents[feature], sample.batch().values[:, feature])
    scores = fit_text_model(sample, [texts])[0].out_of_fold[
        in_order.searchsorted(rows), :-1
    ]
    if scores.shape[1] > 1:
        return np.asarray(scores.argmax(axis=1))
    return scores[:, 0].argsort(kind="stable").argsort()


def _notice(column: str) -> Notice:
    message = (
        f"Column '{column}' alone predicts the target almost perfectly. If it is not "
        "known before the target is, put it in 'exclude'."
    )
    return Notice(code="target_leak", message=message, column=column)
