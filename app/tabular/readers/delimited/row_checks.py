"""Accounts for every line: it is in a row, or else a notice or a fault says why not."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import Notice
from app.tabular.readers.delimited.dialect import Dialect
from app.tabular.readers.delimited.quoting import USUALLY_QUOTED, are_separate_rows
from app.tabular.readers.delimited.splitting import DelimitedRow
from app.tabular.readers.source import RawTable

EMPTY_ROWS = Notice(
    code="skipped_empty_rows",
    message="Left out rows that hold nothing but separators. To keep such a row as one "
    'of missing values, write its first cell as "".',
)
_REPEATED_HEADER = Notice(
    code="skipped_lines", message="Left out lines that repeat the header."
)
_QUOTE_REMEDY = (
    'Close the quote, and write one inside a cell as "". If the file does not quote '
    'its cells, set the `quote` option to "none".'
)
_RAGGED_REMEDY = (
    "Mend such a line, or set the `delimiter`, `quote`, `skip_rows` or `skip_footer` "
    "option."
)


@dataclass(frozen=True)
class RowChecks:
    table: RawTable
    header_line: bytes  # Empty unless copies of the header are to be left out.
    trusts_quotes: bool

    def sound_rows(
        self,
        rows: Sequence[DelimitedRow],
        lines: Sequence[str],
        first_line: int,
        dialect: Dialect,
    ) -> list[DelimitedRow]:
        """Those of the rows that belong to the table. `lines` is their text."""
        sound, delimiter = [], dialect.delimiter
        for row in rows:
            index = row.line - first_line
            if row.after_gap and delimiter != " " and delimiter in lines[index - 1]:
                self.table.notify(EMPTY_ROWS)
            if self.header_line and lines[index].strip().encode() == self.header_line:
                self.table.notify(_REPEATED_HEADER)
            elif (
                self.has_closed_quotes(row)
                and not self._joins_rows(row, lines[index : index + row.lines], dialect)
                and self._has_width(row, delimiter)
            ):
                sound.append(row)
        return sound

    def has_closed_quotes(self, row: DelimitedRow) -> bool:
        if row.flaw not in ("unclosed", "unfinished"):
            return True
        description = (
            f"Line {row.line} opens a quote that is not closed at the end of its cell."
        )
        self.table.faults.add("unclosed_quote", description, _QUOTE_REMEDY)
        return False

    def _joins_rows(
        self, row: DelimitedRow, lines: Sequence[str], dialect: Dialect
    ) -> bool:
        # Among commas, two lines of one cell can look like rows by chance.
        fewest = 3 if dialect.delimiter in USUALLY_QUOTED else 2
        if row.lines < fewest or self.trusts_quotes or not dialect.quote:
            return False
        if not are_separate_rows(lines, dialect, len(row.cells)):
            return False
        description = (
            f"Line {row.line} opens a quote that runs to line "
            f"{row.line + row.lines - 1}, over what look like rows. If they are one "
            "cell, set the `quote` option to that mark."
        )
        self.table.faults.add("unclosed_quote", description, _QUOTE_REMEDY)
        return True

    def _has_width(self, row: DelimitedRow, delimiter: str) -> bool:
        count, width = len(row.cells), len(self.table.header)
        if count == width or row.extent <= width < count:
            return True
        description = (
            f"Line {row.line} has {count} cell{'s' * (count > 1)}, but the table's "
            f"rows have {width}, separated by {delimiter!r}."
        )
        self.table.faults.add("ragged_row", description, _RAGGED_REMEDY)
        return False
