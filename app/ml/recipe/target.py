"""What a target column asks for: the task, its classes, and the options about them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from app.errors import InvalidInputError, Location, Notice
from app.limits import MAX_CLASSES
from app.ml.data.source import DataSource, count_values
from app.ml.task import Task
from app.spec.base import suggest
from app.spec.values import Label, label_text
from app.tabular.columns import Column

_MOST_INFERRED_CLASSES = 20
_USUALLY_POSITIVE = ("true", "1", "yes")


def find_task(
    target: Column, task: Task | None, source: DataSource
) -> tuple[Counter[Label] | None, list[Notice]]:
    """The rows of each class, or None for regression."""
    numeric = target.type in ("integer", "number")
    if target.distinct < 2:
        held = "only one value" if target.distinct else "no values"
        _refuse(target, "one_class", f"has {held}, so there is nothing to learn")
    if target.type == "datetime":
        _refuse(
            target, "invalid_target", "holds dates; predict a number of days instead"
        )
    if task == "regression" and target.type == "category":
        _refuse(target, "invalid_target", "holds text, and regression needs numbers")
    many = target.distinct > _MOST_INFERRED_CLASSES
    if task == "regression" or (task is None and numeric and many):
        return None, []
    if target.distinct > MAX_CLASSES:
        fault = (
            f"has {target.distinct:,} values, and the limit is {MAX_CLASSES:,} classes"
        )
        _refuse(target, "too_many_classes", fault)
    counts = _count_classes(target, source)
    if task is not None or not numeric:
        return counts, []
    if any(isinstance(label, float) for label in counts):
        return None, []
    message = (
        f"Column '{target.name}' holds {len(counts)} whole numbers, which are taken as "
        "classes. Set 'task' to 'regression' to predict it as a quantity."
    )
    return counts, [Notice(code="task_inferred", message=message, column=target.name)]


def _refuse(target: Column, code: str, fault: str) -> None:
    raise InvalidInputError(code, f"The target '{target.name}' {fault}.", ("target",))


def _count_classes(target: Column, source: DataSource) -> Counter[Label]:
    counts: Counter[Label] = Counter()
    if len(target.top) == target.distinct:
        counts.update({top.value: top.count for top in target.top})
    else:
        for batch in source.batches([target.name]):
            counts.update(count_values(batch[0]))
    whole = (isinstance(v, float) and v.is_integer() and abs(v) < 2**53 for v in counts)
    if all(whole):
        return Counter({int(label): count for label, count in counts.items()})
    return counts


def find_class(wanted: Label, classes: Sequence[Label], loc: Location) -> Label:
    """The class that a request means: a JSON key is text, whatever the label's type."""
    text = label_text(wanted)
    for label in classes:
        if isinstance(label, str):
            if label == text:
                return label
        elif label_text(label) == text.lower():
            return label
        else:
            with suppress(ValueError):
                if label == float(text):
                    return label
    hint = suggest(text, map(label_text, classes))
    raise InvalidInputError("unknown_class", f"There is no class '{text}'. {hint}", loc)


def default_positive(counts: Counter[Label]) -> Label:
    for label in counts:
        if label_text(label).lower() in _USUALLY_POSITIVE:
            return label
    return min(sorted(counts, reverse=True), key=counts.__getitem__)


def rare_classes(target: Column, counts: Counter[Label], folds: int) -> list[Notice]:
    rare = [f"'{label_text(c)}' ({n})" for c, n in sorted(counts.items()) if n < folds]
    if not rare:
        return []
    more = f" and {len(rare) - 20} more" if len(rare) > 20 else ""
    message = (
        f"These classes have fewer than {folds} rows, too few to learn or to measure "
        f"well: {', '.join(rare[:20])}{more}."
    )
    return [Notice(code="rare_class", message=message, column=target.name)]
