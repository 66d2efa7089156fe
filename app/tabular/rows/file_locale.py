"""What `1,234` and `01/02/2024` mean in a file that is sent to be scored."""

from collections.abc import Sequence
from contextlib import suppress

from app.tabular.columns import Spelling
from app.tabular.fields import Field
from app.tabular.inference.column_types import TypeEvidence
from app.tabular.inference.locale_inference import InferredLocale, infer_spelling
from app.tabular.parsing.cells import Cells, RawColumn
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.numbers import Mark
from app.tabular.readers.source import RawTable


class FileLocale:
    """Resolves a file's ambiguous cells as an upload would: from its other cells.

    The training file's spelling decides only if those are ambiguous too. The whole
    file is scanned for this once, at the first ambiguous cell.
    """

    def __init__(
        self, fields: Sequence[Field], table: RawTable, indices: list[int]
    ) -> None:
        self._fields, self._table, self._indices = fields, table, indices
        self._spellings: list[Spelling] | None = None
        options = table.options
        self.is_plain = (
            options.delimiter == "," and options.decimal != "," and not options.missing
        ) and options.thousands != "."

    def cells(self, index: int, column: RawColumn) -> tuple[Cells, Spelling]:
        field = self._fields[index]
        cells = Cells(column, [*field.spelling.missing, *self._table.options.missing])
        if cells.native or not self._is_ambiguous(field, cells):
            return cells, field.spelling
        if self._spellings is None:
            self._spellings = self._infer_spellings()
        return cells, self._spellings[index]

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
        options = self._table.options
        columns = [TypeEvidence() for _ in self._table.header]
        for batch in self._table.batches():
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
