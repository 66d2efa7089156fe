"""From a user's file to a typed, profiled Parquet file, in bounded memory."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from app.errors import InvalidInputError, Notice, closest_name
from app.tabular.columns import ColumnType, Profile, Spelling
from app.tabular.earlier import NO_EARLIER_FILE, EarlierFile
from app.tabular.fields import Field
from app.tabular.inference.column_types import TypeEvidence
from app.tabular.inference.locale_inference import (
    InferredLocale,
    infer_spelling,
    infer_type,
)
from app.tabular.inference.profiling import Profiler
from app.tabular.options import ReadOptions
from app.tabular.parsing.arrow_types import ARROW_TYPES
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.text import normalize, quote
from app.tabular.readers.formats import open_table
from app.tabular.readers.source import (
    RawBatch,
    RawTable,
    no_rows_error,
    renamed_notice,
    unique_names,
)
from app.tabular.stored import incompressible, parquet_writer, row_groups

# How to read each column of a file, by its index. Unnamed, empty columns are left out.
FieldsByIndex = dict[int, Field]

# The Parquet writer's metadata fragments the heap between freed batches, which keeps
# their memory resident until it is released.
_RELEASE_EVERY_BYTES = 64 << 20
_REMEDIES = {
    "types": "Mend the cell, list its text in the `missing` option if it stands for no "
    "value, or make the column a category in the `types` option.",
    "missing": "Mend the cell, or list its text in the `missing` option.",
    "decimal": 'Set the `decimal` option to "." or ",".',
    "day_first": "Set the `day_first` option to true or false, or write dates alike.",
}


def ingest(
    source: Path,
    filename: str,
    options: ReadOptions,
    destination: Path,
    *,
    max_bytes: int,
    like: Profile | None = None,
) -> Profile:
    """Read `source`, write it to `destination` as typed Parquet, and describe it.

    Each column is typed from all its rows. The first pass writes with the types that
    the first batch suggests. A second pass runs only if later rows change them.
    """
    earlier = NO_EARLIER_FILE
    if like is not None:
        names = tuple(column.name for column in like.columns)
        earlier = EarlierFile(options=like.options, columns=names)
    table = open_table(source, filename, _inherit(options, like), max_bytes, earlier)
    scanner = _TableScanner(table, like)
    profiler = _write(scanner.first_pass(), destination)
    fields = scanner.infer_fields()
    if not scanner.first_pass_matches(fields):
        profiler = _write(scanner.second_pass(fields), destination)
    if profiler is None:
        raise no_rows_error()
    pa.default_memory_pool().release_unused()
    spellings = [field.spelling for field in fields.values()]
    profile = profiler.profile(spellings, scanner.chosen_types)
    warnings = [*table.notices, *scanner.notices(fields), *profile.warnings]
    return profile.model_copy(
        update={"options": scanner.options(), "warnings": warnings}
    )


def write_dataset(batches: Iterable[pa.RecordBatch], destination: Path) -> Profile:
    """Store and profile rows that already have their types."""

    def typed(batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = [
            cells.read(cells.native or "category", Spelling())
            for cells in map(Cells, batch.columns)
        ]
        return pa.record_batch(columns, names=unique_names(batch.schema.names))

    profiler = _write(map(typed, batches), destination)
    if profiler is None:
        raise no_rows_error()
    return profiler.profile()


def _write(batches: Iterable[pa.RecordBatch], destination: Path) -> Profiler | None:
    """Store the rows, and give their profiler, unless there are none."""
    with closing(_prefetched(row_groups(batches))) as groups:
        group = next(groups, None)
        if group is None:
            return None
        profiler = Profiler(group.schema)
        with parquet_writer(destination, group.schema, incompressible(group)) as writer:
            unreleased = 0
            while group is not None:
                writer.write_table(group)
                profiler.add(group)
                unreleased += group.nbytes
                if unreleased > _RELEASE_EVERY_BYTES:
                    pa.default_memory_pool().release_unused()
                    unreleased = 0
                group = next(groups, None)
    return profiler


def _prefetched[T](items: Iterator[T]) -> Generator[T]:
    """The same items, made on another thread while those before them are in use."""
    with ThreadPoolExecutor(1) as pool:
        pending = deque(pool.submit(next, items, None) for _ in range(2))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item


def _inherit(options: ReadOptions, like: Profile | None) -> ReadOptions:
    """Take from an earlier dataset what a file of its kind cannot show by itself."""
    missing = [*options.missing, *(like.options.missing if like else ())]
    update: dict[str, object] = {
        "missing": list(dict.fromkeys(map(normalize, missing)))
    }
    if like is not None and options.header is None:
        update["header"] = like.options.header
    if like is not None and like.options.encoding not in ("utf-8", "utf-16", "cp1252"):
        update["encoding"] = options.encoding or like.options.encoding
    return options.model_copy(update=update)


class _TableScanner:
    """Makes the passes over one file, and infers its columns' types from them."""

    def __init__(self, table: RawTable, like: Profile | None) -> None:
        self.table = table
        self.names = unique_names(table.header)
        self.evidence = [TypeEvidence() for _ in self.names]
        self.earlier = {c.name: c for c in like.columns if c.distinct} if like else {}
        # Carried on, since a job reads the words of any other category.
        self.kept_categories = {
            name: kind
            for name, kind in (like.options.types if like else {}).items()
            if kind == "category" and normalize(name) in self.names
        }
        self.types = {
            normalize(name): kind for name, kind in table.options.types.items()
        }
        # The fields that the first pass writes. Empty once a cell did not fit them.
        self._written_fields: FieldsByIndex = {}
        for name in self.types.keys() - self.names:
            near = closest_name(name, self.names)
            hint = f" Did you mean {quote(near)}?" if near else ""
            raise InvalidInputError(
                "unknown_column",
                f"`types` names {quote(name)}, but the file has no such column.{hint}",
                ("options", "types", name),
            )

    @property
    def chosen_types(self) -> dict[str, ColumnType]:
        """By name, the types that `like` or `types` decide."""
        return {name: c.type for name, c in self.earlier.items()} | self.types

    def first_pass(self) -> Iterator[pa.RecordBatch]:
        """Gather evidence from every batch, and convert it with the first's types."""
        fields = None
        with closing(_prefetched(self.table.batches())) as batches:
            for batch in batches:
                columns = self._cells(batch)
                for evidence, cells in zip(self.evidence, columns, strict=True):
                    evidence.add(cells)
                if fields is None:
                    fields = self._written_fields = self.infer_fields()
                    self.table.plain.update(
                        (index, ARROW_TYPES[field.type])
                        for index, field in fields.items()
                        if field.spelling == Spelling()
                        and field.type == self.evidence[index].plain_numeric_type
                    )
                if self._written_fields:
                    try:
                        yield self._typed(columns, fields)
                    except BadCellError:
                        self._written_fields = {}

    def first_pass_matches(self, fields: FieldsByIndex) -> bool:
        """Whether the first pass wrote every row with these fields."""
        return self._written_fields == fields

    def second_pass(self, fields: FieldsByIndex) -> Iterator[pa.RecordBatch]:
        self.table.plain.clear()
        with closing(_prefetched(self.table.batches())) as batches:
            for batch in batches:
                try:
                    yield self._typed(self._cells(batch), fields)
                except BadCellError as error:
                    raise _cell_error(error, batch) from None

    def _cells(self, batch: RawBatch) -> list[Cells]:
        columns = []
        for name, column in zip(self.names, batch.columns, strict=True):
            try:
                columns.append(Cells(column, self.table.options.missing))
            except BadCellError as error:
                error.column = name
                raise _cell_error(error, batch) from None
        return columns

    def _typed(self, columns: list[Cells], fields: FieldsByIndex) -> pa.RecordBatch:
        arrays = []
        for index, field in fields.items():
            try:
                arrays.append(columns[index].read(field.type, field.spelling))
            except BadCellError as error:
                error.column = field.name
                raise
        return pa.record_batch(arrays, names=[field.name for field in fields.values()])

    def infer_fields(self) -> FieldsByIndex:
        """How to read the columns, on the evidence so far."""
        options = self.table.options
        locale = InferredLocale.of(self.evidence, options)
        fields = {}
        for index, (name, evidence) in enumerate(
            zip(self.names, self.evidence, strict=True)
        ):
            if not evidence.filled and not normalize(self.table.header[index]):
                continue
            earlier = self.earlier.get(name)
            known = earlier.spelling if earlier else None
            spelling = infer_spelling(evidence, locale, options, known)
            declared = self.table.types[index] if self.table.types else None
            kind = infer_type(evidence, spelling, declared)
            if earlier is not None and (earlier.type, kind) != ("integer", "number"):
                kind = earlier.type
            kind = self.types.get(name, kind)
            if kind not in ("integer", "number"):
                day_first = spelling.day_first if kind == "datetime" else None
                spelling = Spelling(day_first=day_first, missing=spelling.missing)
            fields[index] = Field(name=name, type=kind, spelling=spelling)
        return fields

    def options(self) -> ReadOptions:
        """The options as given, plus those inferred from the file."""
        options = self.table.options
        locale = InferredLocale.of(self.evidence, options)
        decimal = locale.decimal if locale.decimal != options.thousands else None
        day_first = locale.day_first if options.day_first is None else options.day_first
        return options.model_copy(
            update={
                "decimal": options.decimal or decimal,
                "day_first": day_first,
                "types": self.kept_categories | options.types,
            }
        )

    def notices(self, fields: FieldsByIndex) -> Iterator[Notice]:
        chosen = self.chosen_types
        for index, field in fields.items():
            written = normalize(self.table.header[index])
            if written and written != field.name:
                yield renamed_notice(written, field.name)
            yield from self.evidence[index].notices(
                field.name, field.type, chosen=field.name in chosen
            )


def _cell_error(error: BadCellError, batch: RawBatch) -> InvalidInputError:
    detail = error.describe(batch.locate(error.row))
    remedy = _REMEDIES.get(error.option or "", "")
    return InvalidInputError(error.code, f"{detail} {remedy}".strip())
