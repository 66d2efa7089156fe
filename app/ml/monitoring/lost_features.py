"""Features that a model learnt from, and that a new table can no longer teach."""

from collections.abc import Sequence

import numpy as np

from app.errors import InvalidInputError, Notice
from app.ml.arrays import Ints
from app.ml.data.source import DataSource
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE, MISSING_CODE, OTHER_CODE
from app.ml.monitoring.bins import training_counts
from app.ml.plan.model import Model
from app.spec.suggestions import nearest_name
from app.tabular.columns import Column

_NAMES_LISTED, _NAMES_HINTED = 60, 10
# A loss that is likelier than this, in a fresh draw of rows, is only warned of.
_PLAUSIBLE_CHANCE = 0.01


def check_features_remain(
    model: Model | None, features: Sequence[str], source: DataSource
) -> list[Notice]:
    """Refuse those that are now absent, empty or constant. Give any warnings."""
    columns = {column.name: column for column in source.columns}
    absent = [name for name in features if name not in columns]
    lost, notices = {}, []
    counts = {}
    if model is not None and model.diagnostics is not None:
        names = (field.name for field in model.fields)
        counts = dict(zip(names, training_counts(model), strict=True))
    for name in features:
        if name not in columns or name not in counts or columns[name].distinct > 1:
            continue
        state = "constant" if columns[name].distinct else "empty"
        if not (others := _rows_with_other_values(counts[name], columns[name])):
            continue
        chance = _chance_of_none(others, int(counts[name].sum()), source.rows)
        if chance < _PLAUSIBLE_CHANCE:
            lost[name] = state
        else:
            message = (
                f"Column '{name}' is now {state}. That may be chance: it seldom "
                "varied when the earlier model was trained."
            )
            notices.append(Notice(code=f"{state}_column", message=message, column=name))
    if absent or lost:
        unused = columns.keys() - set(features)
        raise _refusal(dict.fromkeys(absent, "absent") | lost, sorted(unused))
    return notices


def _rows_with_other_values(counts: Ints, column: Column) -> int:
    """How many training rows were unlike a column with at most one value."""
    if counts[OTHER_CODE] and len(counts) == FIRST_LEVEL_CODE and column.holds_strings:
        return int(counts[OTHER_CODE])  # Free texts, which nearly all differ.
    if np.count_nonzero(counts) < 2:
        return 0
    values = np.delete(counts, MISSING_CODE)
    if not column.distinct:
        return int(values.sum())
    # One value and gaps still tell rows apart, as a tick in a form does.
    gaps = 0 if column.missing else counts[MISSING_CODE]
    return int(values.sum() - values.max() + gaps)


def _chance_of_none(marked: int, before: int, after: int) -> float:
    """That so many marked rows all fall among the `before`, and none `after`."""
    drawn = np.arange(marked)
    return float(np.exp(np.log((before - drawn) / (before + after - drawn)).sum()))


def _refusal(states: dict[str, str], unused: list[str]) -> InvalidInputError:
    listed: list[str] = []
    for name, state in list(states.items())[:_NAMES_LISTED]:
        is_hinted = state == "absent" and len(listed) < _NAMES_HINTED
        near = nearest_name(name, unused) if is_hinted else None
        hint = f"; is it '{near}'?" if near else ""
        listed.append(f"'{name}' ({state}{hint})")
    unlisted = len(states) - len(listed)
    more = f" and {unlisted:,} more" if unlisted else ""
    detail = (
        "The model learnt from columns that this dataset has lost: "
        f"{', '.join(listed)}{more}. Repair the data, or list them in 'exclude' to "
        "train without them."
    )
    code = "unknown_column" if "absent" in states.values() else "lost_features"
    return InvalidInputError(code, detail, ("dataset_id",))
