"""The passes over a file that find its columns' types and convert its rows."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pyarrow as pa

from app.errors import Notice
from app.tabular.columns import Profile, Spelling
from app.tabular.faults import until_refused
from app.tabular.fields import Field
from app.tabular.inference.evidence import TypeEvidence
from app.tabular.inference.missing_labels import find_machine_markers
from app.tabular.inference.number_evidence import NumberEvidence
from app.tabular.inference.table_types import Header, Reading, TableTypes, with_missing
from app.tabular.parsing.arrow_types import ARROW_TYPES
from app.tabular.parsing.cell_faults import CellFaults
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.dates import DEFAULT_LATEST_YEAR, full_year
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.plain_numbers import UNDECIDED, read_plain
from app.tabular.parsing.text import normalize
from app.tabular.parsing.values import read_values
from app.tabular.readers.source import RawBatch, RawTable, renamed_notice, unique_names

_WIDE = 200  # Columns, from which batches are too large to hold many of.
_PLAIN = Spelling()
_REMEDIES = {
    "types": "Mend the cell, list its text in the `missing` option if it stands for no "
    "value, or make the column a category in the `types` option.",
    "missing": "Mend the cell, or list its text in the `missing` option.",
    "decimal": 'Set the `decimal` option to "." or ",".',
    "day_first": "Set the `day_first` option to true or false, or write dates alike.",
    "latest_year": "Set the `latest_year` option to the last year that a two-digit "
    "year may stand for, such as 2030.",
}


class TableScanner:
    """The first pass gathers evidence, and converts with the first batch's types.

    A second is needed only if later rows change those, or if cells are refused.
    """

    def __init__(self, table: RawTable, like: Profile | None) -> None:
        self._table, options = table, table.options
        self.names = unique_names(table.header)
        self._is_text = table.is_delimited
        self._header = Header(
            self.names,
            is_named=[bool(normalize(name)) for name in table.header],
            types=table.types,
            has_nulls=table.has_nulls,
        )
        self.types = TableTypes(self._header, options, like)
        # How the first pass wrote its rows. None once a cell did not fit.
        self._written: Reading | None = None

    def first_pass(self) -> Iterator[pa.RecordBatch]:
        is_first = True
        if self._is_text:
            self._table.numeric_types.update(
                dict.fromkeys(self.types.may_be_plain(), UNDECIDED)
            )
        for batch in self._batches():
            columns = self._cells(batch)
            for evidence, cells in zip(self.types.evidence, columns, strict=True):
                evidence.add(cells)
                if self._is_text and cells.native == "number":
                    evidence.numbers.add_point()  # Or it would have come as text.
            if is_first:
                self._written, is_first = self._first_guess(), False
            if self._written is not None:
                arrays, errors = _convert(columns, self._written)
                if errors or self._has_lost_text(columns, self._written):
                    self._written = None
                else:
                    yield pa.RecordBatch.from_pydict(arrays)

    def conclude(self) -> Reading:
        """How to read the columns, once the first pass is over."""
        self._table.numeric_types.clear()
        evidence = self.types.evidence
        again = [
            n for n, each in enumerate(evidence) if each.numbers.needs_another_look
        ]
        for index in again:
            evidence[index] = TypeEvidence(numbers=NumberEvidence(leading_zeros=True))
        for batch in self._batches() if again else ():
            for index in again:
                evidence[index].add(
                    Cells(batch.columns[index], self._table.options.missing)
                )
        return self.types.infer()

    def first_pass_suffices(self, reading: Reading) -> bool:
        """Whether it wrote every row as `reading` would, and the file has no fault."""
        written = self._written
        if self._table.faults or written is None or reading.ambiguous_centuries:
            return False
        return written.fields.keys() == reading.fields.keys() and all(
            _read_alike(written.fields[index], field, self.types.evidence[index])
            for index, field in reading.fields.items()
        )

    def second_pass(self, reading: Reading) -> Iterator[pa.RecordBatch]:
        """Ends by refusing the file, if it has any fault."""
        faults = CellFaults()
        for batch in self._batches():
            arrays, errors = _convert(self._cells(batch), reading)
            faults.add(errors, batch.locate)
            if not faults and not self._table.faults:
                yield pa.RecordBatch.from_pydict(arrays)
        faults.refuse(self._table.faults, _REMEDIES)

    def notices(self, reading: Reading) -> Iterator[Notice]:
        for index, field in reading.fields.items():
            written = normalize(self._table.header[index])
            if written and written != field.name:
                yield renamed_notice(written, field.name)
            yield from self.types.notices(index, field)

    def _has_lost_text(self, columns: list[Cells], reading: Reading) -> bool:
        """Whether the reader, which runs ahead, gave a label `250.80` as 250.8."""
        return self._is_text and any(
            columns[index].native == "number" and field.holds_strings
            for index, field in reading.fields.items()
        )

    def _first_guess(self) -> Reading:
        reading, options = self.types.infer(), self._table.options
        # A column's first NULL may come late, and should not cost a second pass.
        markers = [] if self._header.has_nulls else find_machine_markers(options)
        for index, field in reading.fields.items():
            if field.holds_strings:
                reading.fields[index] = with_missing(field, markers)
            if self._is_text and _is_plain(field, self.types.evidence[index]):
                self._table.numeric_types[index] = ARROW_TYPES[field.type]
            else:
                self._table.numeric_types.pop(index, None)
        return reading

    def _batches(self) -> Iterator[RawBatch]:
        """The reader's faults are held back, until those of the cells are known."""
        with closing(prefetched(self._table.batches(), len(self.names))) as batches:
            yield from until_refused(batches, self._table.faults)

    def _cells(self, batch: RawBatch) -> list[Cells]:
        columns = []
        for index, column in enumerate(batch.columns):
            kind = self._table.numeric_types.get(index, UNDECIDED)
            if type(column) is tuple and kind != UNDECIDED:  # A reader's slow path.
                column = read_plain(column, kind) or column
            try:
                columns.append(Cells(column, self._table.options.missing))
            except BadCellError as error:
                error.column = self.names[index]
                raise error.refusal(batch.locate) from None
        return columns


def prefetched[T](items: Iterator[T], width: int) -> Generator[T]:
    """The same batches, made on another thread while those before them are in use."""
    ahead = 2 if width < _WIDE else 1
    with ThreadPoolExecutor(1) as pool:
        pending = deque(pool.submit(next, items, None) for _ in range(ahead))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item


def _convert(
    columns: list[Cells], reading: Reading
) -> tuple[dict[str, pa.Array], dict[int, BadCellError]]:
    """The columns that can be read, by name, and the others' errors, by index."""
    arrays, errors = {}, {}
    for index, field in reading.fields.items():
        is_known = index not in reading.ambiguous_centuries
        try:
            arrays[field.name] = read_values(
                columns[index], field.type, field.spelling, knows_century=is_known
            )
        except BadCellError as error:
            error.column = field.name
            errors[index] = error
    return arrays, errors


def _is_plain(field: Field, evidence: TypeEvidence) -> bool:
    """Whether all its cells so far are numbers such as 15 or 1.5."""
    numbers = evidence.numbers
    if numbers.units[None] != evidence.filled or field.spelling != _PLAIN:
        return False
    if numbers.leading_zeros:
        return False
    if numbers.fractions:
        return field.type == "number" and numbers.decimal == "."
    return field.type == "integer" and not numbers.marks


def _read_alike(one: Field, other: Field, evidence: TypeEvidence) -> bool:
    """Whether two fields give the same values for the cells that a column has."""
    if one == other:
        return True
    ours, theirs = one.spelling, other.spelling
    rest = {"missing", "latest_year"}
    return (
        one.type == other.type
        and ours.model_dump(exclude=rest) == theirs.model_dump(exclude=rest)
        and all((w in ours.missing) == (w in theirs.missing) for w in evidence.gaps)
        and all(
            full_year(year, ours.latest_year or DEFAULT_LATEST_YEAR)
            == full_year(year, theirs.latest_year or DEFAULT_LATEST_YEAR)
            for year in evidence.dates.short_years
        )
    )
