"""Working out a text's dialect from its first lines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.parsing.single_cells import is_value
from app.tabular.readers.delimited.dialect import Dialect
from app.tabular.readers.delimited.quoting import (
    choose_quoting,
    quotes_all_text,
    without_unfinished_row,
)
from app.tabular.readers.delimited.spaces import choose_spacing, is_spaced_table
from app.tabular.readers.delimited.splitting import split_rows

_DELIMITERS = "\t;,|"  # In a tie the first wins: decimal commas can pass for columns.
_RARE_DELIMITERS = "\x01~^:"  # These must cut every line alike.
_MOST_TITLES = 5


def sniff(
    lines: Sequence[str],
    options: ReadOptions,
    earlier: EarlierFile,
    *,
    is_whole_file: bool,
) -> Dialect:
    """The dialect, as far as `options` leave it open."""
    sample = _Sample(lines, options, earlier, is_whole_file)
    dialect = sample.dialect(options.delimiter) if options.delimiter else sample.best()
    missing = options.unquoted_missing
    # Where a model's own file had `NA` as a word, it stays one.
    if missing is None and (earlier.options.unquoted_missing or not earlier.required):
        has_quotes = any('"' in line for line in lines)
        rows = list(split_rows(lines, dialect, 0)) if has_quotes else []
        missing = has_quotes and quotes_all_text(lines, rows, dialect)
    return replace(dialect, unquoted_missing=True) if missing else dialect


class _Sample:
    def __init__(
        self,
        lines: Sequence[str],
        options: ReadOptions,
        earlier: EarlierFile,
        is_whole_file: bool,
    ) -> None:
        self.is_whole_file = is_whole_file
        self.lines, self.options, self.earlier = lines, options, earlier
        self.text = "".join(lines)
        self.filled = [line.strip() for line in lines if line.strip()] or [""]

    def dialect(self, delimiter: str) -> Dialect:
        # An earlier file that does not say how it was quoted kept its apostrophes.
        is_first = not (self.earlier.required or self.earlier.columns)
        apostrophes = is_first or bool(self.earlier.options.quote)
        lines, standard = self.lines, Dialect(delimiter)
        if not self.is_whole_file:
            lines = without_unfinished_row(lines, standard) or lines
        if delimiter == " ":
            return choose_spacing(lines, self.options, apostrophes)
        return choose_quoting(lines, standard, self.options, apostrophes)

    def best(self) -> Dialect:
        present = [delimiter for delimiter in _DELIMITERS if delimiter in self.text]
        if self._is_one_column(present):
            return self._one_column()
        for known in self._earlier_dialects():
            if self._is_as_earlier(known):
                return known
        first, last = self.filled[0], self.filled[-1]
        if len(present) == 1 and present[0] in first and len(last.split()) == 1:
            return self.dialect(present[0])
        shares = {d: self._share_cut_alike(d) for d in map(self.dialect, present)}
        best = max(shares, key=shares.__getitem__, default=None)
        if best and shares[best] == 1 and not self._has_spaces_beside_tabs(best):
            return best
        spaced = self.dialect(" ")
        if is_spaced_table(self.lines, spaced) and (
            not best or self._fits_better(spaced, best)
        ):
            return spaced
        if best and shares[best]:
            return best
        return self._last_resort(present)

    def _is_one_column(self, present: list[str]) -> bool:
        header, *body = self.filled
        if self.earlier.required == (header,):
            return True
        # Numbers with commas in them.
        return present == [","] and "," not in header and all(map(is_value, body))

    def _one_column(self) -> Dialect:
        """With a delimiter that cuts no line, if there is one."""
        dialects = map(self.dialect, ",;\t|")
        uncut = (d for d in dialects if max(self._widths(d), default=1) == 1)
        return next(uncut, None) or self.dialect(",")

    def _earlier_dialects(self) -> Iterator[Dialect]:
        """With the earlier file's delimiter, and first with its quoting too."""
        known, given = self.earlier.options, self.options
        if not known.delimiter:
            return
        own = self.dialect(known.delimiter)
        if known.quote and not (given.quote or given.escape or own.column_starts):
            same = replace(
                own,
                quote=known.quote.replace("none", ""),
                escapes_with_backslash=known.escape == "backslash",
            )
            if same != own and self._is_no_worse(same, own):
                yield same
        yield own

    def _is_no_worse(self, dialect: Dialect, other: Dialect) -> bool:
        rows = list(split_rows(self.lines, dialect, 0))
        widths = [len(row.cells) for row in rows]
        return widths == self._widths(other) and not any(row.flaw for row in rows)

    def _is_as_earlier(self, dialect: Dialect) -> bool:
        """Whether it gives the earlier file's names, or else its width."""
        earlier = self.earlier
        if earlier.options.header is False:
            return self._widths(dialect)[-1:] == [len(earlier.columns)]
        names = set(earlier.required or earlier.columns)
        rows = split_rows(self.lines, dialect, 0)
        return bool(names) and any(names.issubset(row.filled) for row in rows)

    def _widths(self, dialect: Dialect) -> list[int]:
        return [len(row.cells) for row in split_rows(self.lines, dialect, 0)]

    def _share_cut_alike(self, dialect: Dialect) -> float:
        """Of the rows, those with the commonest width. 0 if they are too few."""
        widths = self._widths(dialect)
        counts = Counter(widths)
        alike = max((n for width, n in counts.items() if width > 1), default=0)
        titles = min(counts[1], _MOST_TITLES) if alike > 1 else 0
        if alike * 2 <= len(widths) - titles:
            return 0
        first_cut = next(n for n, width in enumerate(widths) if width > 1)
        is_one_column = widths[first_cut:].count(1) * 3 > len(widths)
        return 0 if is_one_column else alike / len(widths)

    def _fits_better(self, spaced: Dialect, other: Dialect) -> bool:
        if self._has_spaces_beside_tabs(other):
            return True
        share = self._share_cut_alike(other)
        is_padding = other.delimiter != "\t" and f"{other.delimiter} " in self.text
        return self._share_cut_alike(spaced) > share and not (share and is_padding)

    def _has_spaces_beside_tabs(self, dialect: Dialect) -> bool:
        """Whether what lies between two tabs is several numbers, lined up."""
        return dialect.delimiter == "\t" and any(
            "  " in cell.strip() and all(map(is_value, cell.split()))
            for cell in self.filled[-1].split("\t")
        )

    def _last_resort(self, present: list[str]) -> Dialect:
        is_values = is_value(self.filled[-1])
        rare = [d for d in _RARE_DELIMITERS if d in self.filled[0] and not is_values]
        for dialect in map(self.dialect, rare):
            if self._share_cut_alike(dialect) == 1:
                return dialect
        for delimiter in present:
            if self._widths(dialect := self.dialect(delimiter))[0] > 1:
                return dialect
        is_prose = self.text.count(",") == self.text.count(", ")
        return self._one_column() if is_prose else self.dialect(",")
