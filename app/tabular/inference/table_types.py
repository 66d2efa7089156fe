"""How to read each column of a file: from its cells, the options and `like`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from app.errors import Notice
from app.tabular.columns import ColumnType, Profile, Spelling
from app.tabular.fields import Field
from app.tabular.inference.century import infer_latest_year
from app.tabular.inference.column_types import holds_durations, infer_type
from app.tabular.inference.evidence import TypeEvidence
from app.tabular.inference.locale_inference import InferredLocale, infer_spelling
from app.tabular.inference.missing_labels import (
    find_missing_labels,
    missing_label_notices,
)
from app.tabular.inference.type_notices import type_notices
from app.tabular.options import ReadOptions
from app.tabular.parsing.text import normalize


@dataclass(frozen=True)
class Header:
    """What is known of a file's columns before its rows are read."""

    names: list[str]
    is_named: list[bool]
    types: Sequence[pa.DataType] | None  # In formats that declare them.
    has_nulls: bool  # Its format needs no word for a missing value.


@dataclass
class Reading:
    """How to read a file's columns, by index. Unnamed, empty ones are left out."""

    fields: dict[int, Field] = field(default_factory=dict)
    ambiguous_centuries: set[int] = field(default_factory=set)


class TableTypes:
    """Holds the evidence on each column, and draws the conclusions."""

    def __init__(
        self, header: Header, options: ReadOptions, like: Profile | None
    ) -> None:
        self.evidence = [TypeEvidence() for _ in header.names]
        for evidence, declared in zip(self.evidence, header.types or (), strict=False):
            evidence.has_duration = pa.types.is_duration(declared)
        self._header, self._options = header, options
        self._earlier = {c.name: c for c in like.columns if c.distinct} if like else {}
        warnings = like.warnings if like else []
        self._kept_gaps = {
            w.column for w in warnings if w.code == "label_may_be_missing"
        }
        # By name, the types that `like` or the `types` option decide.
        self._given = {normalize(name): kind for name, kind in options.types.items()}
        self.chosen = {name: c.type for name, c in self._earlier.items()} | self._given

    @property
    def locale(self) -> InferredLocale:
        return InferredLocale.of(self.evidence, self._options)

    def may_be_plain(self) -> list[int]:
        """The columns in which no option gives 15 or 1.5 another meaning."""
        options = self._options
        if options.missing or options.decimal == "," or options.thousands == ".":
            return []
        return [
            index
            for index, name in enumerate(self._header.names)
            if self.chosen.get(name, "number") in ("integer", "number")
            and (
                name not in self._earlier or self._earlier[name].spelling == Spelling()
            )
        ]

    def infer(self) -> Reading:
        """On the evidence so far."""
        locale, reading = self.locale, Reading()
        for index, evidence in enumerate(self.evidence):
            if evidence.filled or self._header.is_named[index]:
                found = reading.fields[index] = self._field(index, locale)
                is_short = found.type == "datetime" and evidence.dates.short_years
                if is_short and found.spelling.latest_year is None:
                    reading.ambiguous_centuries.add(index)
        if not self._header.has_nulls:
            self._add_missing_labels(reading.fields)
        return reading

    def _field(self, index: int, locale: InferredLocale) -> Field:
        name, evidence = self._header.names[index], self.evidence[index]
        earlier = self._earlier.get(name)
        known = earlier.spelling if earlier else None
        spelling = infer_spelling(evidence, locale, self._options, known)
        if not (known and known.unit):
            asks_for_numbers = self._given.get(name) in ("integer", "number")
            if holds_durations(name, evidence, asks_for_numbers):
                spelling = spelling.model_copy(update={"duration": True, "unit": None})
        declared = self._header.types[index] if self._header.types else None
        kind: ColumnType = infer_type(evidence, spelling, declared)
        if earlier is not None and (earlier.type, kind) != ("integer", "number"):
            kind = earlier.type
        kind = self._given.get(name, kind)
        if kind == "datetime":
            spelling = Spelling(
                day_first=spelling.day_first,
                latest_year=spelling.latest_year
                or infer_latest_year(name, evidence.dates),
                missing=spelling.missing,
            )
        elif kind not in ("integer", "number"):
            kept = set(self._options.not_missing) - set(self._options.missing)
            spelling = Spelling(
                missing=tuple(w for w in spelling.missing if w not in kept)
            )
        elif spelling.latest_year or spelling.day_first is not None:
            spelling = spelling.model_copy(
                update={"latest_year": None, "day_first": None}
            )
        return Field(name=name, type=kind, spelling=spelling)

    def _add_missing_labels(self, fields: dict[int, Field]) -> None:
        among_values = {
            word
            for index, each in fields.items()
            if not each.holds_strings
            for word in self.evidence[index].gaps
        }
        for index, each in fields.items():
            if each.holds_strings and self.evidence[index].gaps:
                proven = () if each.name in self._kept_gaps else among_values
                found = find_missing_labels(self.evidence[index], proven, self._options)
                fields[index] = with_missing(each, found)

    def notices(self, index: int, column: Field) -> Iterator[Notice]:
        evidence = self.evidence[index]
        yield from type_notices(column, evidence, chosen=column.name in self.chosen)
        if column.holds_strings and not self._header.has_nulls:
            missing = column.spelling.missing
            yield from missing_label_notices(
                column.name, evidence, missing, self._options
            )


def with_missing(column: Field, words: Sequence[str]) -> Field:
    missing = tuple(dict.fromkeys([*column.spelling.missing, *words]))
    spelling = column.spelling.model_copy(update={"missing": missing})
    return column.model_copy(update={"spelling": spelling})
