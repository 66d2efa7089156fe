"""What `1,234` and `01/02/2024` mean in a file that is sent to be scored."""

from collections.abc import Sequence
from contextlib import suppress

from app.tabular.columns import Spelling
from app.tabular.fields import Field
from app.tabular.inference.column_types import TypeEvidence
from app.tabular.inference.locale_inference import InferredLocale, infer_spelling
from app.tabular.parsing.cells import BadCellError, Cells, RawColumn
from app.tabular.parsing.numbers import Mark
from app.tabular.readers.source import RawTable


class FileLocale:
    """Settles a file's doubtful cells as an upload would: by its own proof first.

    Only where the file has none does the training file's spelling decide. The proof is
    looked for, in the whole file, when the first cell in doubt is met.
    """

    def __init__(
        self, fields: Sequence[Field], table: RawTable, places: list[int]
    ) -> None:
        self._fields, self._table, self._places = fields, table, places
        self._settled: list[Spelling] | None = None
        options = table.options
        self.is_plain = (
            options.delimiter == "," and options.decimal != "," and not options.missing
        ) and options.thousands != "."

    def cells(self, place: int, column: RawColumn) -> tuple[Cells, Spelling]:
        field = self._fields[place]
        cells = Cells(column, [*field.spelling.missing, *self._table.options.missing])
        if cells.native or not self._in_doubt(field, cells):
            return cells, field.spelling
        if self._settled is None:
            self._settled = self._settle()
        return cells, self._settled[place]

    def _in_doubt(self, field: Field, cells: Cells) -> bool:
        if field.type == "datetime":
            return cells.dates.ambiguous_order
        if field.type not in ("integer", "number"):
            return False
        if self.is_plain and field.spelling.decimal == "." and not cells.numbers.forms:
            return False
        return bool((cells.numbers.marks > Mark.COMMA).any())

    def _settle(self) -> list[Spelling]:
        options = self._table.options
        columns = [TypeEvidence() for _ in self._table.header]
        for batch in self._table.batches():
            for evidence, column in zip(columns, batch.columns, strict=True):
                with suppress(BadCellError):
                    evidence.add(Cells(column, options.missing))
        locale = InferredLocale.of(columns, options)
        return [
            infer_spelling(columns[place], locale, options, field.spelling).model_copy(
                update={"unit": field.spelling.unit}
            )
            for field, place in zip(self._fields, self._places, strict=True)
        ]
