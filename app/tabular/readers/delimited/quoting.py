"""Working out how a text quotes its cells, if it does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.tabular.options import ReadOptions
from app.tabular.parsing.single_cells import is_value, is_word
from app.tabular.readers.delimited.dialect import Dialect
from app.tabular.readers.delimited.splitting import DelimitedRow, split_rows
from app.tabular.readers.layout.rows import commonest

# Files with these delimiters are seldom written without quoting.
USUALLY_QUOTED = ",; "

_DATABASE_ESCAPES = re.compile(r"(?:[^\\]++|\\[\\Ntnr0,;|\t\r\n])*+")
_LETTER = re.compile(r"[^\W\d_]")


def choose_quoting(
    lines: Sequence[str],
    dialect: Dialect,
    options: ReadOptions,
    apostrophes: bool = False,
) -> Dialect:
    """The way of quoting under which most lines make sound rows.

    `apostrophes` says whether they may be quotes.
    """
    candidates = list(_candidates(lines, dialect, options, apostrophes))
    if len(candidates) == 1:
        return candidates[0]
    return min(candidates, key=lambda candidate: count_bad_lines(lines, candidate))


def count_bad_lines(lines: Sequence[str], dialect: Dialect) -> float:
    """How many lines speak against a dialect."""
    rows = list(split_rows(lines, dialect, 0))
    width = commonest(len(row.cells) for row in rows)
    count = 0.0
    for row in rows:
        written = lines[row.line : row.line + row.lines]
        if row is rows[0] and len(row.cells) == width - 1:
            count += 0.5  # A header may have no cell above row labels.
        elif (
            row.flaw
            or len(row.cells) != width
            or are_separate_rows(written, dialect, width)
        ):
            count += row.lines
        elif dialect.quote != '"':
            count += any(map(_is_quoted, row.cells))
    return count


def are_separate_rows(lines: Sequence[str], dialect: Dialect, width: int) -> bool:
    """Whether lines that two quotes join into one row are each a row by themselves."""
    delimiter = dialect.delimiter
    if len(lines) < 2 or width < 2 or delimiter == " ":
        return False
    rows = [line.strip("\r\n").split(delimiter) for line in lines if line.strip()]
    if any(len(row) != width for row in rows):
        return False
    if delimiter == "\t":
        return True
    columns = [[cell.strip() for cell in cells] for cells in zip(*rows, strict=True)]
    of_values = [column for column in columns if any(map(is_value, column))]
    if of_values:
        return not any(is_word(cell) for column in of_values for cell in column)
    return width > 2 and not any(f"{delimiter} " in line for line in lines)


def may_join_rows(data: bytes, dialect: Dialect, width: int) -> bool:
    """Whether any two quotes in a regular block join lines that `are_separate_rows`."""
    if not dialect.quote or (quote := dialect.quote.encode()) not in data:
        return False
    # Several times as quick as `splitlines`.
    lines = data.split(b"\n" if b"\n" in data else b"\r")
    delimiter = dialect.delimiter.encode()
    odd = [n for n, line in enumerate(lines) if quote in line and line.count(quote) % 2]
    return any(
        lines[first].count(delimiter) == lines[last].count(delimiter) == width - 1
        and are_separate_rows(
            [each.decode() for each in lines[first : last + 1]], dialect, width
        )
        for first, last in zip(odd[::2], odd[1::2], strict=False)
    )


def without_unfinished_row(lines: Sequence[str], dialect: Dialect) -> Sequence[str]:
    """Of lines from within a file: all but a last row whose quote may yet be closed."""
    text = "".join(lines)
    if not dialect.quote or not (text.count(dialect.quote) % 2 or "\\" in text):
        return lines
    rows = list(split_rows(lines, dialect, 0))
    if not rows or rows[-1].flaw != "unfinished":
        return lines
    above, last = lines[: rows[-1].line], lines[rows[-1].line :]
    width = last[0].count(dialect.delimiter) + 1
    return lines if len(last) > 2 and are_separate_rows(last, dialect, width) else above


def quotes_all_text(
    lines: Sequence[str], rows: Sequence[DelimitedRow], dialect: Dialect
) -> bool:
    """Whether no word stands outside quotes, so that a bare `NA` cannot be one."""
    if dialect.quote != '"' or not rows:
        return False
    width = commonest(len(row.cells) for row in rows)
    table = [row for row in rows if len(row.cells) >= width - 1]
    last = table[-1]
    end = last.line if last.flaw == "unfinished" else last.line + last.lines
    text = "".join(lines[table[0].line : end])
    if '"' not in text:
        return False
    inner = r'[^"\\]++|\\.' if dialect.escapes_with_backslash else '[^"]++'
    outside = re.sub(f'"(?:{inner})*+"', "", text, flags=re.DOTALL)
    cells = re.split(rf"[{re.escape(dialect.delimiter)}\r\n]", outside)
    return not any(
        is_word(cell.strip()) and cell.lstrip("-") != "Inf"
        for cell in filter(_LETTER.search, cells)
    )


def _candidates(
    lines: Sequence[str], dialect: Dialect, options: ReadOptions, apostrophes: bool
) -> Iterator[Dialect]:
    """Those that the options and the text allow. In a tie the first wins."""
    text = "".join(lines)
    for quote in _quotes(lines, text, dialect, options, apostrophes):
        if options.escape:
            ways = [options.escape == "backslash"]
        elif "\\" not in text:
            ways = [False]
        elif quote:
            ways = [True, False] if f"\\{quote}" in text else [False]
        else:
            ways = [True, False] if _has_database_escapes(text, dialect) else [False]
        for way in ways:
            yield replace(dialect, quote=quote, escapes_with_backslash=way)


def _quotes(
    lines: Sequence[str],
    text: str,
    dialect: Dialect,
    options: ReadOptions,
    apostrophes: bool,
) -> list[str]:
    if options.quote:
        return [options.quote.replace("none", "")]
    found = ['"']
    if apostrophes and "'" in text:
        pattern = _quoted_cell(dialect, "'")
        if 2 * sum(bool(pattern.search(line)) for line in lines) > len(lines):
            found.insert(0, "'")
    is_quoted = '"' in text and _quoted_cell(dialect, '"').search(text)
    if not is_quoted and _has_database_escapes(text, dialect):
        return ["", *found]
    if dialect.delimiter in USUALLY_QUOTED:
        # There, a lone quote is more likely a mistake, or a file that was cut short.
        return [*found, ""] if text.count('"') > 1 and not is_quoted else found
    return [*found, ""] if '"' in text else found


def _quoted_cell(dialect: Dialect, quote: str) -> re.Pattern[str]:
    inside = rf"[^{re.escape(dialect.delimiter)}\r\n]"
    padding = "" if dialect.delimiter == " " else " *+"
    cell = rf"{padding}{quote}[^{quote}\r\n]*+{quote}{padding}"
    return re.compile(f"(?<!{inside}){cell}(?!{inside})")


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"'


def _has_database_escapes(text: str, dialect: Dialect) -> bool:
    """As MySQL and Postgres write them. A path such as `C:\\new` is no proof."""
    if "\\" not in text or dialect.delimiter == " ":
        return False
    marks = ("\\N", "\\\\", f"\\{dialect.delimiter}")
    return any(m in text for m in marks) and bool(_DATABASE_ESCAPES.fullmatch(text))
