"""What a target column asks for: the task, its classes, and the options about them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from app.errors import InvalidInputError, Location, Notice
from app.limits import MAX_CLASSES
from app.ml.data.source import DataSource, count_values
from app.ml.metrics.registry import METRICS
from app.ml.objectives.registry import OBJECTIVES
from app.ml.recipe.identifiers import is_numeric_code
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.whole_numbers import is_plural, task_by_name, task_by_shape
from app.ml.task import Task
from app.spec.base import suggest
from app.spec.node import Node
from app.spec.search import TuneSpec
from app.spec.values import Label, label_text
from app.tabular.columns import Column

# More numbers than this are classes only if the request or the column's name says so.
_MOST_INFERRED_CLASSES = 20
_USUALLY_POSITIVE = ("true", "1", "yes")
_BINARY_CODES = {-1, 0, 1, 2}

# The rows of each class, or None for regression; and any warning.
type Found = tuple[Counter[Label] | None, list[Notice]]


class _Hint(NamedTuple):
    """A field that suits only one task, and the error code for a wrong one."""

    task: Task
    field: str
    code: str
    loc: Location

    def refuse(self, conflict: str) -> NoReturn:
        subject = self.field[0].upper() + self.field[1:]
        detail = f"{subject} is for {self.task}, but {conflict}."
        raise InvalidInputError(self.code, detail, self.loc)


def find_task(target: Column, options: TrainingOptions, source: DataSource) -> Found:
    """The request decides, then the column's type, its name and its distribution."""
    if target.distinct < 2:
        held = "only one value" if target.distinct else "no values"
        _refuse(target, "one_class", f"has {held}, so there is nothing to learn")
    if target.type == "datetime":
        _refuse(
            target, "invalid_target", "holds dates; predict a number of days instead"
        )
    hint = _agreed_hint(options)
    if hint is not None and options.task is None:
        return _as_hinted(target, hint, source), []
    task = options.task
    if task == "regression" and target.holds_strings:
        fault = "holds text, and 'task' is 'regression', which needs numbers"
        _refuse(target, "invalid_target", fault)
    if task == "regression":
        return None, []
    if task is None and target.type in ("integer", "number"):
        return _infer(target, source)
    return _count_classes(target, source), []


def _agreed_hint(options: TrainingOptions) -> _Hint | None:
    """The first field that implies a task, once all agree with it and with `task`."""
    hints = list(_hints(options))
    if not hints:
        return None
    first = hints[0]
    for hint in hints:
        if options.task not in (None, hint.task):
            hint.refuse(f"'task' is '{options.task}'")
        if options.task is None and hint.task != first.task:
            hint.refuse(f"{first.field} is for {first.task}, so no 'task' suits both")
    return first


def _hints(options: TrainingOptions) -> Iterator[_Hint]:
    if objective := options.objective:
        field = f"the objective '{objective}'"
        yield _Hint("regression", field, "invalid_option", ("objective",))
    if metric := options.metric:
        field = f"the metric '{metric}'"
        yield _Hint(METRICS[metric].task, field, "invalid_metric", ("metric",))
    for name in ("class_weight", "positive_class", "threshold"):
        if getattr(options, name) is not None:
            yield _Hint("classification", f"'{name}'", "invalid_option", (name,))
    if options.spec is not None:
        yield from _spec_hints(options.spec, ("spec",))


def _spec_hints(spec: Node, loc: Location) -> Iterator[_Hint]:
    losses = [(getattr(spec, "loss", None), (*loc, "loss"))]
    if isinstance(spec, TuneSpec):
        for path, dimension in (spec.space or {}).items():
            if path.split(".")[-1] == "loss":
                losses += [(c, (*loc, "space", path)) for c in dimension.choices or ()]
    for loss, where in losses:
        if isinstance(loss, str) and loss in OBJECTIVES:
            task = OBJECTIVES[loss].task
            yield _Hint(task, f"the loss '{loss}'", "invalid_spec", where)
    if getattr(spec, "temperature", 1) != 1:
        where = (*loc, "temperature")
        yield _Hint("classification", "'temperature'", "invalid_spec", where)
    for steps, member in spec.members():
        yield from _spec_hints(member, loc + steps)


def _as_hinted(
    target: Column, hint: _Hint, source: DataSource
) -> Counter[Label] | None:
    holds = f"the target '{target.name}' holds"
    if hint.task == "regression":
        if target.holds_strings:
            hint.refuse(f"{holds} text, so its 'task' is 'classification'")
        return None
    counts = _count_classes(target, source)
    fractions = any(isinstance(label, float) for label in counts)
    if fractions and len(counts) > _MOST_INFERRED_CLASSES:
        hint.refuse(f"{holds} fractions; set 'task' if they really are classes")
    return counts


def _infer(target: Column, source: DataSource) -> Found:
    """For a column of numbers, of which the request says nothing."""
    named = task_by_name(target.name)
    many = target.distinct > _MOST_INFERRED_CLASSES
    if target.distinct == 2:
        counts = _count_classes(target, source)
        return counts, [] if counts.keys() <= _BINARY_CODES else _taken(target, counts)
    if named == "regression" or (many and named is None):
        return None, []
    if target.distinct > MAX_CLASSES:
        return None, []
    counts = _count_classes(target, source)
    whole = {value: rows for value, rows in counts.items() if isinstance(value, int)}
    if len(whole) < len(counts):
        return None, []
    shaped = task_by_shape(whole)
    # Several libraries call any target its label.
    may_be_either = target.name.lower() in ("label", "labels")
    if many and (shaped == "regression" or (may_be_either and shaped is None)):
        return None, _taken(target, None)
    if named == "classification":
        if many and shaped is None and not is_numeric_code(target):
            _ask(target)
        return counts, _taken(target, counts) if shaped == "regression" else []
    if is_plural(target.name):
        if shaped == "classification":
            _ask(target)
        return None, []
    if shaped is None:
        _ask(target)
    classes = counts if shaped == "classification" else None
    return classes, _taken(target, classes)


def _taken(target: Column, classes: Counter[Label] | None) -> list[Notice]:
    taken, other = (
        ("classes", "'regression' to predict a quantity")
        if classes
        else ("a quantity", "'classification' if they are codes for classes")
    )
    message = (
        f"Column '{target.name}' holds {target.distinct:,} different numbers, which "
        f"are taken as {taken}. Set 'task' to {other}."
    )
    return [Notice(code="task_inferred", message=message, column=target.name)]


def _ask(target: Column) -> NoReturn:
    detail = (
        f"The target '{target.name}' holds {target.distinct:,} whole numbers from "
        f"{target.min} to {target.max}, which could be quantities or codes for "
        "classes. Set 'task' to 'regression' or 'classification'."
    )
    raise InvalidInputError("ambiguous_task", detail, ("task",))


def _refuse(target: Column, code: str, fault: str) -> NoReturn:
    raise InvalidInputError(code, f"The target '{target.name}' {fault}.", ("target",))


def _count_classes(target: Column, source: DataSource) -> Counter[Label]:
    if target.distinct > MAX_CLASSES:
        fault = (
            f"has {target.distinct:,} values, and the limit is {MAX_CLASSES:,} classes"
        )
        if not target.holds_strings:
            fault += "; for a quantity, 'task' must be 'regression'"
        _refuse(target, "too_many_classes", fault)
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


def class_finder(classes: Sequence[Label]) -> Callable[[Label, Location], Label]:
    """Finds the class that a request means. A JSON key is text, whatever its type."""
    exact = {label: label for label in classes}
    spelt = {label_text(c): c for c in classes if not isinstance(c, str)}

    def find(wanted: Label, loc: Location) -> Label:
        text = label_text(wanted)
        if text in exact:
            return text
        if text.lower() in spelt:
            return spelt[text.lower()]
        with suppress(ValueError, KeyError):
            return exact[float(text)]
        hint = suggest(text, map(label_text, classes))
        detail = f"There is no class '{text}'. {hint}"
        raise InvalidInputError("unknown_class", detail, loc)

    return find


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
