"""What `1,234` and `01/02/2024` mean in a file that is sent to be scored."""

from collections.abc import Sequence
from contextlib import suppress

from app.tabular.columns import Spelling
from app.tabular.faults import until_refused
from app.tabular.fields import Field
from app.tabular.inference.evidence import TypeEvidence
from app.tabular.inference.locale_inference import InferredLocale, infer_spelling
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.numbers import Mark
from app.tabular.readers.source import RawBatch, RawTable


class FileLocale:
    """Resolves a file's ambiguous cells as an upload would: from its other cells.

    The training file's spelling decides only if those are ambiguous too. The whole
    file is scanned for this once, at the first ambiguous cell.
    """

    def __init__(
        self, fields: Sequence[Field], table: RawTable, indices: list[int]
    ) -> None:
        self._fields, self.table, self._indices = fields, table, indices
        self._spellings: list[Spelling] | None = None
        options = table.options
        self.is_plain = (
            options.delimiter == "," and options.decimal != "," and not options.missing
        ) and options.thousands != "."

    def cells(self, batch: RawBatch, index: int) -> tuple[Cells, Spelling]:
        """Of the field with this index."""
        field, options = self._fields[index], self.table.options
        spelling, column = field.spelling, batch.columns[self._indices[index]]
        cells = Cells(column, [*spelling.missing, *options.missing])
        if not cells.native and self._is_ambiguous(field, cells):
            self._spellings = self._spellings or self._infer_spellings()
            spelling = self._spellings[index]
        if options.latest_year:
            spelling = spelling.model_copy(update={"latest_year": options.latest_year})
        return cells, spelling

    def _is_ambiguous(self, field: Field, cells: Cells) -> bool:
        if field.type == "datetime":
            return cells.dates.ambiguous_order
        if field.type not in ("integer", "number"):
            return False
        if (
            self.is_plain
            and field.spelling.decimal == "."
            and not cells.numbers.formats
        ):
            return False
        return bool((cells.numbers.marks > Mark.COMMA).any())

    def _infer_spellings(self) -> list[Spelling]:
        options = self.table.options
        columns = [TypeEvidence() for _ in self.table.header]
        for batch in until_refused(self.table.batches(), self.table.faults):
            for evidence, column in zip(columns, batch.columns, strict=True):
                with suppress(BadCellError):
                    evidence.add(Cells(column, options.missing))
        locale = InferredLocale.of(columns, options)
        return [
            infer_spelling(columns[index], locale, options, field.spelling).model_copy(
                update={"unit": field.spelling.unit}
            )
            for field, index in zip(self._fields, self._indices, strict=True)
        ]
