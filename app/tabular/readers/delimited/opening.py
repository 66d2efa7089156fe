"""Opens a delimited text: finds its dialect and its header."""

import re

from app.tabular.earlier import EarlierFile
from app.tabular.faults import Faults
from app.tabular.options import ReadOptions
from app.tabular.readers.content import FileContent
from app.tabular.readers.delimited.body import Body, TableHead, unescape_formula
from app.tabular.readers.delimited.lines import (
    decode_lines,
    first_lines,
    leading_comments,
)
from app.tabular.readers.delimited.sniffing import sniff
from app.tabular.readers.delimited.splitting import split_rows
from app.tabular.readers.encoding import bad_encoding_error
from app.tabular.readers.layout.header import find_table_start
from app.tabular.readers.layout.rows import commonest
from app.tabular.readers.source import RawTable, check_width

_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[\r\n]')


def open_delimited(
    content: FileContent, options: ReadOptions, earlier: EarlierFile
) -> RawTable:
    faults, skipped = Faults(), options.skip_rows or 0
    written, is_whole_file = first_lines(content, skipped)
    if written and (declared := _SEP_LINE.match(written[0].decode("latin-1"))):
        skipped = skipped or 1
        options = options.model_copy(
            update={"delimiter": options.delimiter or declared[1]}
        )
    lines = decode_lines(written[skipped:], skipped + 1, faults)
    comments = leading_comments(written[skipped:])
    sample = lines[comments:] if len(lines) > comments + 1 else lines
    dialect = sniff(sample, options, earlier, is_whole_file=is_whole_file)
    rows = list(split_rows(lines, dialect, skipped + 1))
    check_width(max((len(row.cells) for row in rows), default=0))
    if rows and "\0" in "".join(rows[0].cells):
        where = f"Line {rows[0].line}, with zero bytes,"
        raise bad_encoding_error(content.encoding, where)

    found = {
        "encoding": content.encoding,
        "delimiter": dialect.delimiter,
        "unquoted_missing": dialect.unquoted_missing,
    }
    start = find_table_start(rows, options.model_copy(update=found), earlier, faults)
    names = list(map(unescape_formula, start.names))
    header, data = rows[start.first : start.body], rows[start.body :]
    # Separators at the end of only the header, or of only the rows, are no columns.
    cells = commonest(len(row.cells) for row in data) or len(names)
    if not any(map(str.strip, names[cells:])):
        del names[cells:]
    head = TableHead(
        names,
        written[header[0].line - 1].strip() if start.has_names_above_values else b"",
        header[-1].line + header[-1].lines if header else data[0].line,
        max(cells, len(names)),
        start.options,
        start.notices,
        faults,
    )
    body = Body(content, head, dialect, options, earlier)
    if not all(map(body.checks.has_closed_quotes, header)):
        faults.check()
    return body.table
