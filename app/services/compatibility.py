"""What the callers of one version would notice if another answered them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from app.db.models import ModelRecord
from app.errors import CoveyError, Notice, UnavailableError
from app.ml.plan.model import Model
from app.ml.recipe.summary import Summary
from app.serving.scoring import load_model
from app.spec.values import Label, label_text
from app.storage.store import Store
from app.tabular.fields import Field
from app.tabular.parsing.numbers import singular
from app.tabular.parsing.text import quote

_LISTED = 10
# Types that take the same values.
_KINDS = {"integer": "number", "text": "category"}


@dataclass(frozen=True)
class Differences:
    # Clauses about the new version, each of which follows "it".
    breaking: list[str]
    # What breaks only those callers who use a certain option.
    warnings: list[Notice]


def compare(store: Store, old: ModelRecord, new: ModelRecord) -> Differences:
    """Reads both models' files, since only those have the features' types."""
    breaking = [*_answers(old.summary, new.summary), *_inputs(old.summary, new.summary)]
    warnings = list(_places(old.summary, new.summary))
    new_model = load_model(store, new.artifact)
    try:
        old_model = load_model(store, old.artifact)
    except UnavailableError:
        raise
    except CoveyError:  # Moving the alias is the remedy for a damaged file.
        message = (
            f"The file of version {old.version} cannot be read, so the types of its "
            "features were not compared."
        )
        warnings.append(Notice(code="not_compared", message=message))
        return Differences(breaking, warnings)

    if _has_intervals(old_model) and not _has_intervals(new_model):
        message = "This version was not validated, so it refuses '?interval='."
        warnings.append(Notice(code="intervals_lost", message=message))
    known = {field.name: field for field in old_model.fields}
    misread = [
        f"reads {quote(field.name)} {change}"
        for field in new_model.fields
        if field.name in known and (change := _reading(known[field.name], field))
    ]
    if rest := misread[_LISTED:]:
        misread[_LISTED:] = [f"reads {len(rest):,} more features differently"]
    return Differences(breaking + misread, warnings)


def _answers(old: Summary, new: Summary) -> Iterator[str]:
    if new.target != old.target:
        yield f"predicts {quote(new.target)}, not {quote(old.target)}"
    if new.task != old.task:
        yield f"is a {new.task}, not a {old.task}"
        return
    # The order counts too: probabilities and quantile values are sent by place.
    before, after = _labels(old.classes or ()), _labels(new.classes or ())
    if after != before:
        if gained := [label for label in after if label not in before]:
            yield f"adds the classes {_listed(gained)}"
        if lost := [label for label in before if label not in after]:
            yield f"lacks the classes {_listed(lost)}"
        if not gained and not lost:
            yield f"orders the classes as {_listed(after)}, not {_listed(before)}"
    elif old.positive_class is not None and new.positive_class != old.positive_class:
        was, now = _labels([old.positive_class, new.positive_class])
        yield f"has the positive class {now}, not {was}"
    if old.quantiles and new.quantiles != old.quantiles:
        levels = f"the quantiles {new.quantiles}" if new.quantiles else "no quantiles"
        yield f"predicts {levels}, where callers expect {old.quantiles}"
    if new.exposure != old.exposure:
        was, now = (quote(s.exposure) if s.exposure else "none" for s in (old, new))
        yield f"changes the exposure from {was} to {now}"


def _inputs(old: Summary, new: Summary) -> Iterator[str]:
    sent = set(old.inputs)
    if unsent := [quote(name) for name in new.features if name not in sent]:
        yield f"needs features that callers do not send: {_listed(unsent)}"


def _places(old: Summary, new: Summary) -> Iterator[Notice]:
    if new.inputs != old.inputs:
        yield Notice(
            code="features_moved",
            message="This version's 'features' differ in number or order. Callers who "
            "send values without names, as in a 2-D tensor, must change with them.",
        )


def _reading(old: Field, new: Field) -> str | None:
    """How `new` would refuse or misread the values that were right for `old`."""
    if _KINDS.get(new.type, new.type) != _KINDS.get(old.type, old.type):
        return f"as {new.type}, not {old.type}"
    was, now = old.spelling, new.spelling
    if was.unit and singular(now.unit) != singular(was.unit):
        unit = f"in {quote(now.unit)}" if now.unit else "without a unit"
        return f"{unit}, not in {quote(was.unit)}"
    if was.duration and not now.duration:
        return "as a plain number, not a duration"
    if was.day_first is not None and now.day_first != was.day_first:
        return f"without taking the {'day' if was.day_first else 'month'} to be first"
    return None


def _has_intervals(model: Model) -> bool:
    return model.diagnostics is not None and model.diagnostics.conformal is not None


def _labels(labels: Sequence[Label | None]) -> list[str]:
    """As JSON tells them apart: `1` equals `1.0`, but neither `true` nor `'1'`."""
    return [
        repr(label)
        if isinstance(label, str | None)
        else label_text(label).removesuffix(".0")
        for label in labels
    ]


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _LISTED:,} more" if items[_LISTED:] else ""
    return ", ".join(item[:100] for item in items[:_LISTED]) + more
