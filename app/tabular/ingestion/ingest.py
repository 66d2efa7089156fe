"""From a user's file to a typed, profiled Parquet file, in bounded memory."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import IO

import pyarrow as pa

from app.errors import InvalidInputError
from app.spec.suggestions import nearest_name
from app.tabular.columns import Profile, Spelling
from app.tabular.earlier import NO_EARLIER_FILE, EarlierFile, digest_of_ends
from app.tabular.inference.locale_inference import InferredLocale
from app.tabular.ingestion.case_merging import judge_columns, respelt_batches
from app.tabular.ingestion.scanning import TableScanner
from app.tabular.options import MOST_MISSING_TEXTS, ReadOptions
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.text import normalize, quote
from app.tabular.parsing.values import read_values
from app.tabular.profiling.profiler import Profiler
from app.tabular.readers.formats import open_table
from app.tabular.readers.source import no_rows_error, unique_names
from app.tabular.stored import (
    StoredTable,
    incompressible,
    open_sink,
    parquet_writer,
    row_groups,
)

# The Parquet writer's metadata fragments the heap between freed batches, which keeps
# their memory resident until it is released.
_RELEASE_EVERY_BYTES = 64 << 20


def ingest(
    source: Path,
    filename: str,
    options: ReadOptions,
    destination: Path,
    *,
    max_bytes: int,
    like: Profile | None = None,
) -> Profile:
    """Read `source`, write it to `destination` as typed Parquet, and describe it."""
    earlier = EarlierFile.of(like) if like else NO_EARLIER_FILE
    table = open_table(source, filename, _inherit(options, like), max_bytes, earlier)
    scanner = TableScanner(table, like)
    _check_names(options, scanner.names)
    profiler = _write(scanner.first_pass(), destination)
    reading = scanner.conclude()
    if not scanner.first_pass_suffices(reading):
        profiler = _write(scanner.second_pass(reading), destination)
    if profiler is None:
        raise no_rows_error()
    as_read = _as_read(table.options, scanner.types.locale, like, scanner.names)
    spellings = [field.spelling for field in reading.fields.values()]
    profile = profiler.profile(spellings, scanner.types.chosen)
    profile = _merge_case(StoredTable(destination, profile), profiler, as_read)
    pa.default_memory_pool().release_unused()
    warnings = [*table.notices, *scanner.notices(reading), *profile.warnings]
    found = {
        "options": as_read,
        "warnings": warnings,
        "file_width": len(table.header),
        "file_digest": digest_of_ends(source),
    }
    return profile.model_copy(update=found)


def write_dataset(batches: Iterable[pa.RecordBatch], destination: Path) -> Profile:
    """Store and profile rows that already have their types."""

    def typed(batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = [
            read_values(cells, cells.native or "category", Spelling())
            for cells in map(Cells, batch.columns)
        ]
        return pa.record_batch(columns, names=unique_names(batch.schema.names))

    profiler = _write(map(typed, batches), destination)
    if profiler is None:
        raise no_rows_error()
    return profiler.profile()


def _write(
    batches: Iterable[pa.RecordBatch], destination: Path | IO[bytes]
) -> Profiler | None:
    """Store the rows, and give their profiler, unless there are none."""
    groups = row_groups(batches)
    if (first := next(groups, None)) is None:
        return None
    profiler, unreleased = Profiler(first.schema), 0
    with (
        open_sink(destination)
        if isinstance(destination, Path)
        else nullcontext(destination) as sink,
        parquet_writer(sink, first.schema, incompressible(first)) as writer,
        ThreadPoolExecutor(1) as pool,
    ):
        group: pa.Table | None = first
        del first
        while group is not None:
            # Arrow writes without the GIL, while this thread goes on in Python.
            written = pool.submit(writer.write_table, group)
            profiler.add(group)
            unreleased += group.nbytes
            if unreleased > _RELEASE_EVERY_BYTES:
                pa.default_memory_pool().release_unused()
                unreleased = 0
            group = next(groups, None)
            written.result()
    return profiler


def _merge_case(
    table: StoredTable, profiler: Profiler, options: ReadOptions
) -> Profile:
    """Store labels that differ only in case as one, where case means nothing."""
    cases = judge_columns(table, profiler, set(options.case_sensitive))
    profile = table.profile
    if any(case.respelt for case in cases.values()):
        with tempfile.TemporaryFile(dir=table.path.parent) as merged:
            rewritten = _write(respelt_batches(table, cases), merged)
            merged.seek(0)
            with table.path.open("wb") as file:
                shutil.copyfileobj(merged, file)
        assert rewritten is not None
        profile = rewritten.profile(
            [column.spelling for column in profile.columns],
            {column.name: column.type for column in profile.columns},
        )
    columns = [
        column.ignoring_case() if column.name in cases else column
        for column in profile.columns
    ]
    notices = [notice for name, case in cases.items() for notice in case.notices(name)]
    warnings = [*notices, *profile.warnings]
    return profile.model_copy(update={"columns": columns, "warnings": warnings})


def _inherit(options: ReadOptions, like: Profile | None) -> ReadOptions:
    """Take from an earlier dataset what a file of its kind cannot show by itself."""
    earlier = like.options if like else ReadOptions()
    update = {
        name: list(dict.fromkeys(getattr(options, name) + getattr(earlier, name)))
        for name in ("missing", "not_missing", "case_sensitive")
    }
    for name in ("missing", "not_missing"):
        if len(update[name]) > MOST_MISSING_TEXTS:
            detail = (
                f"With those of `like`, `{name}` has over {MOST_MISSING_TEXTS} texts."
            )
            raise InvalidInputError("invalid_request", detail, ("options", name))
    return options.model_copy(update=update)


def _check_names(options: ReadOptions, names: Sequence[str]) -> None:
    for option in ("types", "case_sensitive"):
        for name in sorted(set(map(normalize, getattr(options, option))) - set(names)):
            near = nearest_name(name, names)
            hint = f" Did you mean {quote(near)}?" if near else ""
            raise InvalidInputError(
                "unknown_column",
                f"`{option}` names {quote(name)}, but the file has no such "
                f"column.{hint}",
                ("options", option, name),
            )


def _as_read(
    options: ReadOptions,
    locale: InferredLocale,
    like: Profile | None,
    names: Sequence[str],
) -> ReadOptions:
    """The options as given, plus those inferred from the file."""
    decimal = locale.decimal if locale.decimal != options.thousands else None
    day_first = locale.day_first if options.day_first is None else options.day_first
    # A `category` that was asked for keeps a job from reading the column's words.
    kept_categories = {
        name: kind
        for name, kind in (like.options.types if like else {}).items()
        if kind == "category" and normalize(name) in names
    }
    return options.model_copy(
        update={
            "decimal": options.decimal or decimal,
            "day_first": day_first,
            "types": kept_categories | options.types,
            "case_sensitive": [n for n in options.case_sensitive if n in names],
        }
    )
